"""The audio process's entry point, in a module that the window can import without loading the decoders."""

import sys
from contextlib import suppress
from types import TracebackType

from PySide6.QtCore import qInstallMessageHandler

from tasteapp.player.engine.messages import EngineCommand, EngineEvent, OutputLostEvent
from tasteapp.runtime.subprocess_channel import MessageChannel


def run_audio_process(channel: MessageChannel[EngineEvent, EngineCommand]) -> None:
    def send_event(event: EngineEvent) -> None:
        with suppress(OSError):  # the engine quits when its reader thread finds the channel closed
            channel.send_message(event)

    def report_exception(error_type: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        sys.__excepthook__(error_type, error, trace)
        message = f"Playback stopped on an internal error ({error_type.__name__}: {error})."
        send_event(OutputLostEvent(message, error_type.__name__))

    # Qt passes a slot's exception to this hook and continues, so the process would stay alive without playing.
    sys.excepthook = report_exception
    # Qt would otherwise print a warning for every audio backend and plugin that is not installed.
    qInstallMessageHandler(lambda *message: None)
    try:
        from tasteapp.player.engine.audio_engine import run_engine

        run_engine(channel.iter_messages(), send_event)
    except Exception as error:  # multiprocessing does not call sys.excepthook
        report_exception(type(error), error, error.__traceback__)
