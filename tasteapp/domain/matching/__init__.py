"""Entity resolution of songs, files and listens."""
