"""Studies with known truth: tissue, masses, readers and tracker files."""
