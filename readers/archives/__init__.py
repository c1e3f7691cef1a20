"""Compression and archives, read as streams. Each layer takes a `Source` and gives others."""
