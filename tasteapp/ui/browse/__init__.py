"""Cover grids and pages for albums, artists, composers, works and genres, and the directory tree."""
