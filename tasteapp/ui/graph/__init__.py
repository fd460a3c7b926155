"""The Graph view: one subject's relations, and the map of the whole library."""
