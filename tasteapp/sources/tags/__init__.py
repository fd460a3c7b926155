"""Audio file discovery, and reading and writing tags."""
