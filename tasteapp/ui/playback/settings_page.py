"""The Playback settings page. Changes apply immediately."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QWidget

from tasteapp.player.engine.messages import AudioDevice
from tasteapp.player.player import Player
from tasteapp.player.tracks import ReplayGainMode
from tasteapp.ui.clients.settings_store import SettingsStore
from tasteapp.ui.playback.desktop_integration import NOTIFICATIONS_ENABLED, SHOWS_TRAY, DesktopIntegration
from tasteapp.ui.playback.player_binding import DEVICE, REPLAY_GAIN_MODE, LibraryTracks
from tasteapp.ui.widgets.labels import create_label

_REPLAY_GAIN_LABELS: dict[ReplayGainMode, str] = {
    "automatic": "By album within an album, otherwise by song",
    "track": "By song",
    "album": "By album",
    "off": "Off",
}


class PlaybackSettingsPage(QWidget):
    def __init__(
        self, settings: SettingsStore, player: Player, tracks: LibraryTracks, integration: DesktopIntegration
    ) -> None:
        super().__init__()
        self._settings = settings
        self._player = player
        self._tracks, self._integration = tracks, integration
        self._devices: list[AudioDevice] = []
        self.device, self.replay_gain_mode = QComboBox(), QComboBox()
        self.notifications_checkbox = QCheckBox("Announce each song when the window is in the background")
        self.tray_checkbox = QCheckBox("Show an icon in the system tray")
        self.device.setAccessibleName("Output")
        self.replay_gain_mode.setAccessibleName("Even out volume")
        form = QFormLayout(self, verticalSpacing=10)
        form.addRow("Output", self.device)
        form.addRow("Even out volume", self.replay_gain_mode)
        form.addRow("", create_label("From ReplayGain and R128 tags, without clipping", "muted"))
        form.addRow(self.notifications_checkbox)
        form.addRow(self.tray_checkbox)

        self.replay_gain_mode.addItems(list(_REPLAY_GAIN_LABELS.values()))
        self.replay_gain_mode.setCurrentText(_REPLAY_GAIN_LABELS[tracks.replay_gain_mode])
        self.notifications_checkbox.setChecked(integration.notifications_enabled)
        self.tray_checkbox.setChecked(settings.get_value(SHOWS_TRAY))
        self.device.activated.connect(self._on_device_selected)
        self.replay_gain_mode.activated.connect(self._on_replay_gain_selected)
        self.notifications_checkbox.toggled.connect(self._on_notifications_toggled)
        self.tray_checkbox.toggled.connect(self._on_tray_toggled)
        player.audio_client.devices_changed.connect(self._list_devices)
        player.audio_client.start_process()
        self._list_devices()

    def _list_devices(self) -> None:
        audio_client = self._player.audio_client
        self._devices = [AudioDevice("", "System default"), *audio_client.devices]
        names = [device.name for device in self._devices]
        ids = [device.id for device in self._devices]
        if audio_client.device.id not in ids:
            self._devices.append(audio_client.device)
            names.append(f"{audio_client.device.name} (not connected)")
        self.device.clear()
        self.device.addItems(names)
        self.device.setCurrentIndex([*ids, audio_client.device.id].index(audio_client.device.id))

    def _on_device_selected(self, index: int) -> None:
        self._player.audio_client.set_device(self._devices[index])
        self._settings.set_value(DEVICE, self._devices[index])

    def _on_replay_gain_selected(self, index: int) -> None:
        player = self._player
        self._tracks.replay_gain_mode = list(_REPLAY_GAIN_LABELS)[index]
        self._settings.set_value(REPLAY_GAIN_MODE, self._tracks.replay_gain_mode)
        if player.audio_client.is_loaded:
            player.seek(player.position)  # flushes the samples buffered with the previous gain

    def _on_notifications_toggled(self, is_enabled: bool) -> None:
        self._integration.notifications_enabled = is_enabled
        self._settings.set_value(NOTIFICATIONS_ENABLED, is_enabled)

    def _on_tray_toggled(self, is_enabled: bool) -> None:
        self._integration.set_tray_visible(is_enabled)
        self._settings.set_value(SHOWS_TRAY, is_enabled)
