"""What the other packages stand on: errors, tables, images, geometry, the store, parallel work."""
