"""Format-independent parsers for archives, text encodings, tables, cells and dates."""
