"""Read-only queries on a `LibrarySession`, which the window runs in the worker process."""
