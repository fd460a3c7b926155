"""The user interface of the Music Preference Service client."""
