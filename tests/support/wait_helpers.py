"""Tests wait for a condition, never for a time, and long enough for a machine that is very busy."""

import pytest

TIMEOUT_MS = 60_000  # milliseconds


@pytest.fixture
def wait_until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)
