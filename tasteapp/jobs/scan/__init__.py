"""Scans music directories and updates the library's songs and files."""
