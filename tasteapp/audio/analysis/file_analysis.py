"""Dispatch of a file to recording analysis or score analysis, by its suffix."""

from pathlib import Path

from tasteapp.audio.analysis.recording import analyse_recording
from tasteapp.audio.analysis.scores import analyse_score, is_score
from tasteapp.domain.audio_features import AudioAttributes


def analyse_file(path: Path) -> AudioAttributes:
    return analyse_score(path) if is_score(path) else analyse_recording(path).attributes
