"""Synchronisation with the Music Preference Service."""
