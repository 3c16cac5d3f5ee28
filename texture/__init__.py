"""Image texture: wavelet bands of patches, and the features of masses."""
