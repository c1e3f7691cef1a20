"""The daemon's optional reviewer: a language model judges a few of the stored statements."""
