"""Word lists: their file format, and the languages that are built from them."""
