"""Word lists as TOML data, a folder a language."""
