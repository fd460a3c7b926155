"""A song table that shows an annotation, such as the reason for a suggestion, under each title."""

from tasteapp.ui.songs.annotation_delegate import AnnotationDelegate, SongAnnotation
from tasteapp.ui.songs.header import build_column_states
from tasteapp.ui.songs.table import SongTable
from tasteapp.ui.songs.table_dependencies import SongTableDependencies


class AnnotatedSongTable(SongTable):
    def __init__(self, dependencies: SongTableDependencies, *columns: str) -> None:
        super().__init__(dependencies)
        self.annotations: dict[int, str] = {}
        AnnotationDelegate(dependencies.covers, self, self._get_annotation)
        self.header.show_columns(build_column_states("Title", *columns))
        self.header.hide()

    def show_songs(self, annotations: dict[int, str]) -> None:
        """`annotations` maps song ids to text, in display order."""
        self.annotations = annotations
        rows = self._library.snapshot.catalogue.find_rows(list(annotations))
        self.show_rows(rows[rows >= 0])

    def _get_annotation(self, position: int) -> SongAnnotation:
        song_id = int(self.song_model.ids[position])
        artist = self.song_model.snapshot.catalogue.artist[self.song_model.rows[position]]
        return SongAnnotation(
            self.annotations.get(song_id, ""),
            is_current=song_id == self._player.current_song_id,
            title_suffix=artist or "",
        )
