"""The daemon's optional reviewer: a model judges a few of the stored statements."""
