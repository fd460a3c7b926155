"""Tags as lists of undecoded entries. mutagen re-encodes every entry on save, so it is not used for writing."""
