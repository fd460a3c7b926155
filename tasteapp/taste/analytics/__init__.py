"""Statistics and geometry for the trend charts and the library map."""
