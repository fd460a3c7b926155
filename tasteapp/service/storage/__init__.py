"""Persistence: the tables in SQLite or PostgreSQL, through one SQL dialect, and the fitted models in files."""
