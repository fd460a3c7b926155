from tests.support.audio_server import audio_server
from tests.support.player_harness import harness, silent_harness

__all__ = ["audio_server", "harness", "silent_harness"]
