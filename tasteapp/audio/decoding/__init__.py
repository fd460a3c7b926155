"""Decoding audio and score files."""
