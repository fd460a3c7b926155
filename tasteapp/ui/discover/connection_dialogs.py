"""Dialogs that connect to the service, preview the uploaded data, and disconnect."""

import time

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtWidgets import QFormLayout, QLineEdit, QListView, QRadioButton, QWidget

from tasteapp.jobs.sync.synchroniser import SyncPreview, build_preview, connect_to_service, disconnect_from_service
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.discover.service_dialog import ServiceCallDialog
from tasteapp.ui.discover.sync_controller import SyncController
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.layouts import create_vbox
from tasteapp.worker.failures import Failure

_NEVER_SENT_TEXT = (
    "Never sent: hidden and left-out songs, audiobooks and podcasts, private listening, playlists, files, "
    "the times of single listens, and any note that you do not publish."
)


class UploadPreview(QWidget):
    """Lists every record that a sync uploads."""

    def __init__(self, tasks: TaskRunner) -> None:
        super().__init__()
        self.summary = create_label("Working out what would be sent…", wrap=True)
        self.line_model = QStringListModel(self)
        list_view = QListView(uniformItemSizes=True)
        list_view.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        list_view.setAccessibleName("What is sent")
        list_view.setLayoutMode(QListView.LayoutMode.Batched)
        list_view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        list_view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        list_view.setModel(self.line_model)
        column = create_vbox(self, spacing=8)
        column.addWidget(self.summary)
        column.addWidget(list_view, stretch=1)
        column.addWidget(create_label(_NEVER_SENT_TEXT, "muted", wrap=True))
        self.job = tasks.start_background_job("Preview", build_preview, time.time()).job
        self.job.finished.connect(self._show_preview)

    def _show_preview(self, result: object) -> None:
        if isinstance(result, SyncPreview):
            self.summary.setText(f"{result.summary} Changes follow by themselves.")
            self.line_model.setStringList(result.lines)
        elif isinstance(result, Failure):
            self.summary.setText(result.message)


class ConnectDialog(ServiceCallDialog[None]):
    def __init__(self, tasks: TaskRunner, sync_controller: SyncController, parent: QWidget) -> None:
        super().__init__(sync_controller, "Connect to a Music Preference Service", "Connect and send", parent)
        self.address = QLineEdit(placeholderText="https://music.example.org")
        self.token = QLineEdit(placeholderText="From whoever runs the service", echoMode=QLineEdit.EchoMode.Password)
        self.upload_preview = UploadPreview(tasks)
        form = QFormLayout()
        form.addRow("&Address", self.address)
        form.addRow("Personal &token", self.token)
        self.body.addLayout(form)
        self.body.addWidget(self.upload_preview, stretch=1)
        self.confirm_button.setEnabled(False)
        self.upload_preview.job.finished.connect(self._on_preview_finished)
        self.address.setFocus()
        self.resize(700, 560)

    def on_confirmed(self) -> None:
        self.call_service(connect_to_service, self.address.text(), self.token.text())

    def on_succeeded(self, result: None) -> None:
        self.sync_controller.reload_state()
        self.sync_controller.start_sync()

    def _on_preview_finished(self, result: object) -> None:
        self.confirm_button.setEnabled(isinstance(result, SyncPreview))


class DisconnectDialog(ServiceCallDialog[str]):
    def __init__(self, messages: StatusMessages, sync_controller: SyncController, parent: QWidget) -> None:
        super().__init__(sync_controller, "Disconnect from the service", "Disconnect", parent)
        self._messages = messages
        self.keep_option = QRadioButton("&Leave what I sent with the service")
        self.erase_option = QRadioButton("&Erase it all: my ratings, counts, reviews and votes, and my token")
        self.body.addWidget(
            create_label("Nothing more will be sent. Your library and its history stay as they are.", "muted")
        )
        for option in (self.keep_option, self.erase_option):
            self.body.addWidget(option)
            option.toggled.connect(lambda: self.confirm_button.setEnabled(True))
        # Both options are irreversible from this dialog, so neither is preselected.
        self.confirm_button.setEnabled(False)
        self.confirm_button.setAutoDefault(False)
        self.cancel_button.setDefault(True)
        self.cancel_button.setFocus()

    def on_confirmed(self) -> None:
        self.call_service(disconnect_from_service, self.erase_option.isChecked())

    def on_succeeded(self, result: str) -> None:
        self.sync_controller.reload_state()
        self._messages.show_message(result)


class SharedDataDialog(ServiceCallDialog[None]):
    def __init__(self, tasks: TaskRunner, sync_controller: SyncController, parent: QWidget) -> None:
        super().__init__(sync_controller, "What is shared", "Close", parent)
        self.upload_preview = UploadPreview(tasks)
        self.body.addWidget(self.upload_preview, stretch=1)
        self.cancel_button.hide()
        self.resize(700, 520)

    def on_confirmed(self) -> None:
        self.accept()
