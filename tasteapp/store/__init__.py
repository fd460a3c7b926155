"""Persistence in the data directory. All of the desktop program's SQL is in this package."""
