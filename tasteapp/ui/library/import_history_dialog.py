"""The dialog that lists import batches and undoes a selected batch."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from tasteapp.jobs.imports.importer import list_imports, undo_import
from tasteapp.runtime.formatting import format_count
from tasteapp.sources.formats.registry import get_format_title
from tasteapp.store.import_batches import ImportBatch
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.library.dialogs import BaseDialog, ConfirmationDialog
from tasteapp.ui.library.text_table import TextTable
from tasteapp.ui.widgets.empty_state import EmptyState
from tasteapp.ui.widgets.formatting import format_date


class ImportHistoryDialog(BaseDialog):
    def __init__(
        self,
        window: QWidget,
        library: LibraryModel,
        tasks: TaskRunner,
        messages: StatusMessages,
        on_import_requested: Callable[[], object],
    ) -> None:
        super().__init__(window, "Earlier imports")
        self._tasks = tasks
        self._messages = messages
        self._batches: list[ImportBatch] = []
        self.table = TextTable("Earlier imports", ("File", "Kind", "Songs", "Imported"))
        self._empty_state = EmptyState(
            "Nothing is imported yet", "Bring in a library or history from another player or service."
        )
        self._empty_state.hide()
        self.body.addWidget(self.table)
        self.body.addWidget(self._empty_state)
        self.add_button("Import…", partial(self.accept_and_run, on_import_requested))
        self._undo_button = self.add_button("Undo import…", self._confirm_undo)
        self._undo_button.setEnabled(False)
        self.add_button("Close", self.accept, primary=True)
        self.resize(720, 400)
        self._is_open = True
        self.finished.connect(lambda: setattr(self, "_is_open", False))
        library.topics_changed.connect(self._reload_batches)
        self._reload_batches()

    def _reload_batches(self, topics: object = None) -> None:
        self._tasks.submit_coalesced_query(ImportHistoryDialog, list_imports).on_success(self._show_batches)

    def _show_batches(self, batches: list[ImportBatch]) -> None:
        if not self._is_open:
            return
        self._batches = batches
        self.table.show_rows(
            [
                (batch.name, get_format_title(batch.format), f"{batch.songs:,}", format_date(batch.imported_at))
                for batch in batches
            ]
        )
        self.table.setVisible(bool(batches))
        self._empty_state.setVisible(not batches)
        self._undo_button.setEnabled(bool(batches))

    def _confirm_undo(self) -> None:
        batch = self._batches[self.table.currentIndex().row()]

        def on_undone(removed_count: int) -> None:
            self._messages.show_message(
                f"The import of {batch.name} is undone; {format_count(removed_count, 'song')} went with it"
            )

        text = (
            f"The listens, counts, ratings and playlists from {batch.name} are removed. "
            "All that you did here, and all from other imports, stays."
        )

        def start_undo_job() -> None:
            self._tasks.start_job("Undoing the import", undo_import, batch.id).on_success(on_undone)

        ConfirmationDialog(self, "Undo this import?", text, {"Undo import": start_undo_job}).open()
