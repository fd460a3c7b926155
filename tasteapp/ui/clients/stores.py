"""Small tables that views need synchronously: loaded at start, and reloaded on the reader thread."""

from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from tasteapp.domain.playlists import Playlist
from tasteapp.store.database import Database, Topic
from tasteapp.store.music_directories import MusicDirectory, list_music_directories
from tasteapp.store.playlists import PlaylistHeader, list_playlist_headers, load_playlist
from tasteapp.ui.clients.task import Task
from tasteapp.ui.clients.task_runner import TaskRunner


class Store[Value](QObject):
    """Subclasses define `topics`, whose writes outdate `value`, and `load_value`."""

    changed = Signal()
    topics: frozenset[Topic]

    def __init__(self, db: Database, tasks: TaskRunner) -> None:
        super().__init__()
        self._tasks = tasks
        # The revisions of `topics` at the last load, or None to force one. Later used only on the reader thread.
        self._loaded_revisions: dict[Topic, int] | None = self._read_revisions(db)
        self.value = self.load_initial_value(db)

    def load_initial_value(self, db: Database) -> Value:
        """Runs on the GUI thread at start."""
        return self.load_value(db)

    def load_value(self, db: Database) -> Value:
        raise NotImplementedError

    def reload_if_outdated(self) -> Task[None]:
        """The task resolves once `value` includes every write that committed before this call."""

        def apply_result(value: Value | None) -> None:
            if value is not None:
                self.value = value
                self.changed.emit()
            task.resolve(None)

        task = Task[None]()
        self._tasks.submit_read(self._load_if_outdated).on_success(apply_result)
        return task

    def _load_if_outdated(self, db: Database) -> Value | None:
        revisions = self._read_revisions(db)  # before the value, so that a write in between causes another load
        if revisions == self._loaded_revisions:
            return None
        value = self.load_value(db)
        self._loaded_revisions = revisions
        return value

    def _read_revisions(self, db: Database) -> dict[Topic, int]:
        return {topic: revision for topic, revision in db.read_revisions().items() if topic in self.topics}


class DirectoryStore(Store[list[MusicDirectory]]):
    topics = frozenset({"folders"})

    def load_value(self, db: Database) -> list[MusicDirectory]:
        return list_music_directories(db)


class StoredPlaylists(NamedTuple):
    headers: list[PlaylistHeader]  # in sidebar order
    playlists_by_id: dict[int, Playlist] | None  # None until the first reload


class PlaylistStore(Store[StoredPlaylists]):
    """Loads only the headers at start, because the entries of 200 playlists of 1,000 songs take 70 ms."""

    topics = frozenset({"playlists"})

    def __init__(self, db: Database, tasks: TaskRunner) -> None:
        super().__init__(db, tasks)
        self._db = db
        self._loaded_revisions = None

    def load_initial_value(self, db: Database) -> StoredPlaylists:
        return StoredPlaylists(list_playlist_headers(db), None)

    def load_value(self, db: Database) -> StoredPlaylists:
        headers = list_playlist_headers(db)
        playlists_by_id = {header.id: playlist for header in headers if (playlist := load_playlist(db, header.id))}
        return StoredPlaylists(headers, playlists_by_id)

    def get_playlist(self, playlist_id: int) -> Playlist | None:
        """Until the first reload this queries the database, so that an edit never starts from missing entries."""
        if self.value.playlists_by_id is None:
            return load_playlist(self._db, playlist_id)
        return self.value.playlists_by_id.get(playlist_id)
