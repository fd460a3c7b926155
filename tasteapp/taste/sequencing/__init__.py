"""Mixes and playlist order."""
