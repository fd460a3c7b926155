"""Feeds a `GaplessStream` to a `QAudioSink`."""

import numpy as np
from PySide6.QtCore import QBuffer, QByteArray
from PySide6.QtMultimedia import QAudioDevice, QAudioFormat, QAudioSink, QtAudio

from tasteapp.player.engine.gapless_stream import GaplessStream

# Prevents underruns during CPU load or a disk spin-up. It adds no latency to pause, seek or volume changes.
BUFFER_SECONDS = 3
# Frames per device read. This is Qt's maximum, which tolerates the longest scheduling delay.
PERIOD_FRAMES = 4096
PREFILL_SECONDS = 0.3  # covers the time until the next block is decoded
_FRAME_BYTES = 8  # two float32 channels


class AudioOutput:
    def __init__(self, device: QAudioDevice, stream: GaplessStream, amplitude: float) -> None:
        self.device = device
        self.stream = stream
        audio_format = QAudioFormat()
        audio_format.setSampleFormat(QAudioFormat.SampleFormat.Float)
        audio_format.setChannelCount(2)
        audio_format.setSampleRate(stream.sample_rate)
        self.sink = QAudioSink(device, audio_format)
        self.sink.setBufferFrameCount(BUFFER_SECONDS * stream.sample_rate)
        self.sink.setNativePeriodFrameCount(PERIOD_FRAMES)
        self.sink.setVolume(amplitude)
        self._buffer = QBuffer()
        self._written_frames = 0
        # Prefill, because a sink that starts empty plays one period of silence first.
        self._buffer.open(QBuffer.OpenModeFlag.ReadOnly)
        self.fill_buffer(PREFILL_SECONDS)
        self.sink.start(self._buffer)

    @property
    def is_working(self) -> bool:
        return self.sink.state() != QtAudio.State.StoppedState

    @property
    def buffered_frames(self) -> int:
        """The number of written frames that the device has not consumed."""
        return self._buffer.bytesAvailable() // _FRAME_BYTES + self.sink.bufferFrameCount() - self.sink.framesFree()

    @property
    def played_frames(self) -> int:
        return self._written_frames - self.buffered_frames

    def fill_buffer(self, min_seconds: float = 0.0) -> bool:
        """Write the next block, or at least `min_seconds` if available.

        Returns False if the sink has not read the previous block or the stream has no samples.
        """
        if not self._buffer.atEnd() or (samples := self.stream.read()) is None:
            return False
        while len(samples) < min_seconds * self.stream.sample_rate and (next_samples := self.stream.read()) is not None:
            samples = np.concatenate([samples, next_samples])
        self._written_frames += len(samples)
        self._buffer.close()
        self._buffer.setData(QByteArray(samples.tobytes()))
        self._buffer.open(QBuffer.OpenModeFlag.ReadOnly)
        self._buffer.readyRead.emit()
        return True
