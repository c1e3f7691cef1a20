"""The accuracy benchmark. docs/accuracy.md has its results."""
