"""The constructor argument of `SongTable` and its subclasses."""

from dataclasses import dataclass

from PySide6.QtGui import QUndoStack

from tasteapp.player.player import Player
from tasteapp.ui.clients.cover_cache import CoverCache
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.navigator import Navigator
from tasteapp.ui.clients.opinion_controller import OpinionController
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.window.song_actions import SongAction


@dataclass(frozen=True)
class SongTableDependencies:
    """A view passes this to its tables without reading it, and takes its own collaborators separately."""

    library: LibraryModel
    opinion_controller: OpinionController
    navigator: Navigator
    messages: StatusMessages
    player: Player
    covers: CoverCache
    undo_stack: QUndoStack
    song_actions: dict[str, SongAction]
