"""A status banner that is shown while any music directory is offline."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from tasteapp.ui.clients.stores import DirectoryStore
from tasteapp.ui.widgets.buttons import create_button, create_tool_button
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.layouts import create_hbox


class OfflineNotice(QWidget):
    def __init__(
        self, directory_store: DirectoryStore, on_rescan: Callable[[], object], on_locate: Callable[[], object]
    ) -> None:
        super().__init__(visible=False)
        self._directory_store = directory_store
        self._offline_paths: list[str] = []
        self.message_label = create_label("", "warning", wrap=True)
        row = create_hbox(self, spacing=8, margins=(16, 4, 10, 4))
        row.addWidget(self.message_label, stretch=1)
        row.addWidget(create_button("Look again", on_rescan))
        row.addWidget(create_button("Locate…", on_locate))
        row.addWidget(create_tool_button("close", "Dismiss", self.hide))
        directory_store.changed.connect(self.refresh_notice)

    def refresh_notice(self) -> None:
        offline_paths = [
            music_directory.path for music_directory in self._directory_store.value if not music_directory.online
        ]
        if offline_paths != self._offline_paths:
            self._offline_paths = offline_paths
            verb = "is" if len(offline_paths) == 1 else "are"
            self.message_label.setText(
                f"{', '.join(offline_paths)} {verb} unplugged or moved. The songs keep their history."
            )
            self.setVisible(bool(offline_paths))
