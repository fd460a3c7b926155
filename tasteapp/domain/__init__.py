"""Value types and pure functions for songs, listens, opinions and names. Nothing here performs I/O."""
