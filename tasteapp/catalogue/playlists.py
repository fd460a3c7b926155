"""Resolves a playlist or a saved search to catalogue rows."""

from tasteapp.catalogue.search import search_songs
from tasteapp.catalogue.snapshot import Snapshot
from tasteapp.domain.playlists import Playlist
from tasteapp.runtime.array_types import IntArray


def get_playlist_rows(snapshot: Snapshot, playlist: Playlist, now: float) -> IntArray:
    """Return the catalogue rows in playback order. A saved search is evaluated on every call."""
    if playlist.search is not None:
        sort_order = snapshot.catalogue.default_sort_order
        return sort_order[search_songs(snapshot, playlist.search, now)[sort_order]]
    rows = snapshot.catalogue.find_rows(playlist.song_ids)
    return rows[rows >= 0]
