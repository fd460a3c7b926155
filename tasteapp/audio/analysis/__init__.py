"""Tempo, key, timbre and fingerprints."""
