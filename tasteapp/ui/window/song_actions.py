"""The actions that features register for the context menu of selected songs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

from PySide6.QtWidgets import QMenu

from tasteapp.runtime.array_types import IntArray

MenuSection = Literal["play", "explore", "manage"]


@dataclass(frozen=True)
class SongAction:
    text: str
    callback: Callable[[list[int]], object]
    section: MenuSection
    min_songs: int = 1
    keys: str = ""  # the shortcut while a `SongTable` has focus

    def __call__(self, song_ids: IntArray | list[int]) -> None:
        self.callback(song_ids if isinstance(song_ids, list) else song_ids.tolist())


def add_song_actions(menu: QMenu, actions: Iterable[SongAction], song_ids: IntArray) -> None:
    """Add `actions` by section. The "manage" section is a submenu, because its actions modify or remove songs."""
    available_actions = [action for action in actions if len(song_ids) >= action.min_songs]
    for section in get_args(MenuSection):
        menu.addSeparator()
        target_menu = menu.addMenu("Manage") if section == "manage" else menu
        for action in available_actions:
            if action.section == section:
                target_menu.addAction(f"{action.text}\t{action.keys}".strip(), partial(action, song_ids))
