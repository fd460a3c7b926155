"""Base class of dialogs that confirm with a service call. The dialog keeps its input until the call succeeds."""

from collections.abc import Callable
from pathlib import Path
from typing import Concatenate

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from tasteapp.ui.discover.sync_controller import SyncController
from tasteapp.ui.widgets.buttons import create_button
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox
from tasteapp.worker.failures import Failure


class ServiceCallDialog[Result](QDialog):
    def __init__(self, sync_controller: SyncController, title: str, confirm_text: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.sync_controller = sync_controller
        self._is_calling = False
        self.error_label = create_label("", "warning", wrap=True)
        self.confirm_button = create_button(confirm_text, self.on_confirmed, primary=True)
        self.cancel_button = create_button("Cancel", self.reject)
        self.body = create_vbox(spacing=10)
        self.body.addWidget(create_label(title, "heading"))
        buttons = create_hbox(spacing=8)
        buttons.addWidget(self.error_label, stretch=1)
        buttons.addWidget(self.cancel_button)
        buttons.addWidget(self.confirm_button)
        column = create_vbox(self, spacing=14, margins=(20, 18, 20, 16))
        column.addLayout(self.body, stretch=1)
        column.addLayout(buttons)
        self.confirm_button.setDefault(True)

    def on_confirmed(self) -> None:
        raise NotImplementedError

    def on_succeeded(self, result: Result) -> None:
        raise NotImplementedError

    def call_service[**Args](
        self, function: Callable[Concatenate[Path, Args], Result], /, *args: Args.args, **kwargs: Args.kwargs
    ) -> None:
        self._set_calling(True)
        self.error_label.clear()
        self.sync_controller.call_service(self, self._on_call_finished, function, *args, **kwargs)

    def reject(self) -> None:
        # A running call cannot be cancelled, so ignore Cancel and Escape until it returns.
        if not self._is_calling:
            super().reject()

    def _on_call_finished(self, result: Result | Failure) -> None:
        self._set_calling(False)
        if isinstance(result, Failure):
            self.error_label.setText(result.message)
        else:
            self.on_succeeded(result)
            self.accept()

    def _set_calling(self, is_calling: bool) -> None:
        self._is_calling = is_calling
        self.confirm_button.setEnabled(not is_calling)
        self.cancel_button.setEnabled(not is_calling)
