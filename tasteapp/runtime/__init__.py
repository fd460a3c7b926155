"""Primitives with no knowledge of music."""
