"""The Music Preference Service. Imports point down: `api`, `recommendation` and `fitting`, `storage`, `models`."""
