"""Mixes, playlists and saved searches."""
