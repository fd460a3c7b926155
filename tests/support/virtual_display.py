"""A virtual X screen of our own, for driving real programs."""

import os
import subprocess
from contextlib import contextmanager


@contextmanager
def run_virtual_display():
    """Gives the value for DISPLAY."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def run_xdotool(display, *arguments):
    environment = os.environ | {"DISPLAY": display}
    return subprocess.run(["xdotool", *arguments], env=environment, capture_output=True, text=True).stdout
