"""The song table, with its model and delegates, and the Songs view."""
