"""The path and ReplayGain values of the song that is about to play."""

from tasteapp.store.database import Database
from tasteapp.store.files import PlayableFile, find_playable_file


class PlayableFiles:
    """An indexed lookup on the GUI thread: the player needs it synchronously, and the snapshot has no gain values.

    In WAL mode it does not wait for a writer. Preloading every file would slow the start of a large library.
    """

    def __init__(self, db: Database) -> None:
        self._db = db

    def find_file(self, song_id: int) -> PlayableFile | None:
        return find_playable_file(self._db, song_id)
