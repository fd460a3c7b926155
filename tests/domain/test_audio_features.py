import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.domain.audio_features import AudioAttributes, AudioFeatures, describe_row, match_key
from tasteapp.runtime.errors import UserError


def build_audio_features(*attributes, vectors=None):
    """Return features with one row per element of `attributes`, plus a last row that is unanalysed."""
    vectors = np.eye(len(attributes)) if vectors is None else np.array(vectors, float)
    values = np.array([each.to_array() for each in attributes])
    return AudioFeatures.build_from_vectors(len(attributes) + 1, np.arange(len(attributes)), values, vectors)


@given(seed=st.integers(0, 99), songs=st.integers(1, 12), count=st.integers(0, 15))
def test_find_nearest_returns_other_analysed_songs_by_descending_similarity(seed, songs, count):
    features = build_audio_features(
        *[AudioAttributes()] * songs, vectors=np.random.default_rng(seed).normal(size=(songs, 4))
    )
    rows, _ = features.find_nearest(0, count)
    assert (
        rows.tolist() == sorted(range(1, songs), key=lambda row: -features.vectors[row] @ features.vectors[0])[:count]
    )
    assert len(features.find_nearest(songs, count)[0]) == 0


def test_a_library_without_audio_has_no_neighbours_and_no_preference():
    features = AudioFeatures.create_empty(3)
    assert len(features.find_nearest(0, 5)[0]) == 0
    assert describe_row(features.attributes, 0) is None
    assert features.compute_transition_smoothness(0, np.arange(3)) == pytest.approx(0.5)


def test_half_time_in_the_relative_minor_is_as_smooth_as_an_identical_song():
    first = AudioAttributes(tempo=140, energy=0.5, key=0, mode=1)
    related, unrelated = (
        AudioAttributes(tempo=70, energy=0.5, key=9, mode=0),
        AudioAttributes(tempo=100, energy=0.9, key=6, mode=1),
    )
    identical, half_time, dissimilar, unknown = build_audio_features(
        first, first, related, unrelated
    ).compute_transition_smoothness(0, np.arange(1, 5))
    assert identical == pytest.approx(half_time)
    assert half_time > unknown == pytest.approx(0.5)
    assert unknown > dissimilar


def test_the_reason_names_only_what_is_shared():
    songs = (
        AudioAttributes(tempo=120, energy=0.2),
        AudioAttributes(tempo=121, energy=0.9),
        AudioAttributes(tempo=80, energy=0.6),
    )
    features = build_audio_features(*songs, vectors=[[1, 0], [1, 0.1], [-1, 0]])
    assert features.describe_similarity(0, 1) == "Similar tone and tempo"
    assert features.describe_similarity(0, 2) == "Not much alike in sound"


@pytest.mark.parametrize(
    ("similarity", "reason"),
    [
        (0.5, "Similar tone and energy"),
        (0.3, "Loosely alike in sound, with similar energy"),
        (0.1, "Not much alike in sound"),
    ],
)
def test_the_reason_claims_no_more_similarity_than_there_is_and_no_shared_lack_of_pulse(similarity, reason):
    attributes = build_audio_features(*[AudioAttributes(energy=0.3, rhythm=0)] * 2).attributes
    features = AudioFeatures(np.array([[1, 0], [similarity, np.sqrt(1 - similarity**2)]]), attributes)
    assert features.describe_similarity(0, 1) == reason


def test_keys_are_spelled_as_musicians_write_them_and_found_by_that_spelling():
    features = build_audio_features(
        *[AudioAttributes(energy=0.5, key=key, mode=mode) for mode in (1, 0) for key in range(12)]
    )
    attribute_dicts = [describe_row(features.attributes, row) for row in range(24)]
    assert (
        " ".join(song["key"] for song in attribute_dicts) == "C Db D Eb E F F# G Ab A Bb B C C# D Eb E F F# G G# A Bb B"
    )
    for row, song in enumerate(attribute_dicts):
        assert np.flatnonzero(match_key(features.attributes, f"{song['key']} {song['mode']}")).tolist() == [row]


@pytest.mark.parametrize(
    ("key_text", "rows"),
    [("A#", [0, 1]), ("Bb", [0, 1]), ("B♭m", [1]), ("b", [2]), ("bb major", [0]), ("MINOR", [1, 2]), ("Bm", [2])],
)
def test_keys_are_found_as_musicians_write_them(key_text, rows):
    features = build_audio_features(
        AudioAttributes(key=10, mode=1), AudioAttributes(key=10, mode=0), AudioAttributes(key=11, mode=0)
    )
    assert np.flatnonzero(match_key(features.attributes, key_text)).tolist() == rows


def test_an_invalid_key_raises_an_error_with_an_example():
    with pytest.raises(UserError, match="key:Am"):
        match_key(AudioFeatures.create_empty(1).attributes, "loud")
