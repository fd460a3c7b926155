"""ReplayGain selection and clipping prevention."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.domain.songs import ReplayGain
from tasteapp.player.tracks import compute_gain_factor

TRACK_AND_ALBUM_GAIN = ReplayGain(track_gain=-20, track_peak=0.9, album_gain=-40, album_peak=1.0)


@pytest.mark.parametrize(
    ("gain", "mode", "is_within_album", "expected"),
    [
        (TRACK_AND_ALBUM_GAIN, "off", True, 1),
        (TRACK_AND_ALBUM_GAIN, "track", True, 0.1),
        (TRACK_AND_ALBUM_GAIN, "album", False, 0.01),
        (TRACK_AND_ALBUM_GAIN, "automatic", True, 0.01),
        (TRACK_AND_ALBUM_GAIN, "automatic", False, 0.1),
        (ReplayGain(track_gain=-20), "album", True, 0.1),
        (ReplayGain(), "track", False, 1),
        (ReplayGain(track_gain=20, track_peak=0.05), "track", False, 10),
        (ReplayGain(track_gain=20, track_peak=0.5), "track", False, 2),
        (ReplayGain(track_gain=6), "track", False, 1),
        (ReplayGain(album_gain=20, track_peak=0.05), "album", True, 10),
    ],
)
def test_the_gain_factor_depends_on_the_mode_and_the_peak(gain, mode, is_within_album, expected):
    assert compute_gain_factor(gain, mode, is_within_album) == pytest.approx(expected)


@given(st.floats(), st.floats(0.001, 4))
def test_an_applied_gain_never_clips(decibels, peak):
    factor = compute_gain_factor(ReplayGain(decibels, peak), "track", False)
    assert factor == 1 or factor * peak <= 1 + 1e-9
