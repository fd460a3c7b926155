"""The audio engine. It has its own process, so a busy GUI cannot stall it and a decoder crash loses one track."""

import time
from collections.abc import Callable, Iterable
from threading import Thread

from PySide6.QtCore import QCoreApplication, QObject, QTimer, Signal
from PySide6.QtMultimedia import QAudioDevice, QMediaDevices

from tasteapp.player.engine.gapless_stream import GaplessStream
from tasteapp.player.engine.messages import (
    AudioDevice,
    DevicesChangedEvent,
    EngineCommand,
    EngineEvent,
    OutputLostEvent,
    PauseCommand,
    PlayCommand,
    SetNextTrackCommand,
    SetVolumeCommand,
    StopCommand,
)
from tasteapp.player.engine.output import AudioOutput

# Also the interval between position events, which must be short enough for a smooth seek bar.
TICK_INTERVAL_MS = 100
# Limits the decoding per tick, because filling the whole buffer would delay the next command.
BLOCKS_PER_TICK = 5
# A device that consumes no frames for this long has failed.
STALL_TIMEOUT_SECONDS = 2.5
# Applies instead after a start or resume, because Bluetooth speakers are slow to leave standby.
WAKE_TIMEOUT_SECONDS = 8.0
# Time for the device to play its own buffer before the sink is reset; wireless and busy devices need the most.
DRAIN_DELAY_MS = 2000
NO_DEVICE_MESSAGE = "There is no audio device to play on. Connect one, then press Play."
DEVICE_FAILED_MESSAGE = "The audio device stopped working. Check it, then press Play."


class _CommandReader(QObject):
    """Moves commands from a blocking iterator to the Qt event loop."""

    command_received = Signal(object)
    finished = Signal()

    def emit_commands(self, commands: Iterable[EngineCommand]) -> None:
        for command in commands:
            self.command_received.emit(command)
        self.finished.emit()


def run_engine(commands: Iterable[EngineCommand], on_event: Callable[[EngineEvent], None]) -> None:
    """Run the Qt event loop until `commands` is exhausted."""
    application = QCoreApplication(["Tasteapp"])
    # Qt's media plugin would load a second copy of FFmpeg, which QAudioSink does not need.
    QCoreApplication.setLibraryPaths([])
    engine = AudioEngine(on_event, time.monotonic)
    reader = _CommandReader()
    reader.command_received.connect(engine.handle_command)
    reader.finished.connect(application.quit)
    Thread(target=reader.emit_commands, args=(commands,), name="command reader", daemon=True).start()
    application.exec()
    engine.handle_command(StopCommand())


class AudioEngine(QObject):
    def __init__(self, on_event: Callable[[EngineEvent], None], clock: Callable[[], float]) -> None:
        super().__init__()
        self._on_event = on_event
        self._clock = clock
        self._output: AudioOutput | None = None
        self._next_track_command: SetNextTrackCommand | None = None
        self._selected_device_id = ""
        self._amplitude = 1.0
        self._is_paused = False
        self._has_selected_device_failed = False
        self._played_frames = 0
        self._stall_deadline = 0.0
        self._timer = QTimer(self, interval=TICK_INTERVAL_MS)
        self._timer.timeout.connect(self._on_tick)
        self._devices = QMediaDevices(self)
        self._devices.audioOutputsChanged.connect(self._on_devices_changed)
        self._on_devices_changed()

    def handle_command(self, command: EngineCommand) -> None:
        match command:
            case PlayCommand():
                self._is_paused, self._next_track_command = False, None
                self._start_output(command)
            case SetNextTrackCommand(after_token, play_command):
                self._next_track_command = command
                if self._output and not self._output.stream.set_next_track(after_token, play_command):
                    self._restart_output()
            case PauseCommand(paused):
                self._is_paused = paused
                self._apply_pause_state()
            case StopCommand():
                self._close_output()
            case SetVolumeCommand(amplitude):
                self._amplitude = amplitude
                if self._output:
                    self._output.sink.setVolume(amplitude)
            case AudioDevice(device_id):
                self._selected_device_id, self._has_selected_device_failed = device_id, False
                if self._output and self._select_device().id() != self._output.device.id():
                    self._restart_output()

    def _start_output(self, play_command: PlayCommand) -> None:
        self._close_output()
        device = self._select_device()
        if device.isNull():
            self._on_event(OutputLostEvent(NO_DEVICE_MESSAGE, "no device"))
            return
        stream = GaplessStream(play_command, device.maximumSampleRate())
        if self._next_track_command:
            stream.set_next_track(self._next_track_command.after_token, self._next_track_command.play_command)
        self._output = AudioOutput(device, stream, self._amplitude)
        self._apply_pause_state()

    def _restart_output(self) -> None:
        """Discard the buffered audio and reopen the output at the current position."""
        if self._output:
            self._report_progress(self._output)
        if self._output:  # `_report_progress` closes a finished output
            self._start_output(self._output.stream.get_remaining_command(self._played_frames))

    def _apply_pause_state(self) -> None:
        if not self._output:
            return
        if self._is_paused:
            self._timer.stop()
            self._output.sink.suspend()
            self._report_progress(self._output)
        else:
            self._output.sink.resume()
            self._stall_deadline = self._clock() + WAKE_TIMEOUT_SECONDS
            self._timer.start()
            self._on_tick()

    def _on_tick(self) -> None:
        if not (output := self._output):
            return
        for _ in range(BLOCKS_PER_TICK):
            if not output.is_working or not output.fill_buffer():
                break
        self._report_progress(output)
        if self._output and (not output.is_working or self._clock() > self._stall_deadline):
            self._handle_output_failure(output)

    def _report_progress(self, output: AudioOutput) -> None:
        if not output.is_working:
            return
        if (played_frames := output.played_frames) > self._played_frames or not output.buffered_frames:
            self._stall_deadline = self._clock() + STALL_TIMEOUT_SECONDS
        self._played_frames = played_frames
        for event in output.stream.advance_to_frame(played_frames):
            self._on_event(event)
        if output.stream.is_finished:
            QTimer.singleShot(DRAIN_DELAY_MS, lambda: output.sink.reset())
            self._output = None
            self._close_output()

    def _handle_output_failure(self, output: AudioOutput) -> None:
        # Qt still lists an unplugged PulseAudio device, so a stopped sink is the only sign. Retry on the default.
        if (
            not output.is_working
            and not self._has_selected_device_failed
            and _get_device_id(output.device) == self._selected_device_id
        ):
            self._has_selected_device_failed = True
            self._restart_output()
        else:
            self._close_output()
            self._on_event(OutputLostEvent(DEVICE_FAILED_MESSAGE, "device stalled or stopped"))

    def _close_output(self) -> None:
        self._timer.stop()
        if self._output:
            self._output.sink.reset()
        self._output, self._played_frames = None, 0

    def _on_devices_changed(self) -> None:
        devices = (AudioDevice(_get_device_id(device), device.description()) for device in QMediaDevices.audioOutputs())
        self._on_event(DevicesChangedEvent(tuple(devices)))
        self._has_selected_device_failed = False
        # The audio server may have moved the stream without notice, so a selected device is always reopened.
        if self._output and (self._selected_device_id or self._select_device().id() != self._output.device.id()):
            self._restart_output()

    def _select_device(self) -> QAudioDevice:
        matching_devices = (
            device for device in QMediaDevices.audioOutputs() if _get_device_id(device) == self._selected_device_id
        )
        default_device = QMediaDevices.defaultAudioOutput()
        return default_device if self._has_selected_device_failed else next(matching_devices, default_device)


def _get_device_id(device: QAudioDevice) -> str:
    return device.id().toStdString()
