"""Searches the bytes of a data directory, to check that erased text is gone."""


def find_files_containing(data_directory, *words):
    """Return the relative paths of the files that contain any of the lowercase `words`, ignoring ASCII case."""
    return sorted(
        str(path.relative_to(data_directory))
        for path in data_directory.rglob("*")
        if path.is_file() and any(word.encode() in path.read_bytes().lower() for word in words)
    )
