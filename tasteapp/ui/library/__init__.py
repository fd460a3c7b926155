"""Music directories, imports, backups and audio analysis in the window."""
