"""Trains the default scorer. See docs/scorer.md."""
