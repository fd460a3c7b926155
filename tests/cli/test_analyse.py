"""End-to-end tests of audio analysis: search, ratings, explanations and similar songs."""

from itertools import pairwise
from pathlib import Path

import pytest
from mutagen.id3 import TCON
from mutagen.wave import WAVE

from tasteapp.domain.songs import Tags
from tests.support.audio_synthesis import (
    MINOR,
    generate_chords,
    generate_drums,
    generate_high_energy_audio,
    generate_low_energy_audio,
    write_samples,
    write_speech,
)
from tests.support.factories import create_songs


def get_songs_by_stem(cli, *search):
    return {Path(song["path"]).stem: song for song in cli("songs", *search, "--format", "json").json()}


@pytest.fixture
def song_ids_by_style(cli, tmp_path):
    """Return the ids of eight low-energy and eight high-energy songs, untagged and analysed."""
    for number in range(16):
        write_samples(
            tmp_path / "music" / f"x{number}.wav",
            (generate_low_energy_audio, generate_high_energy_audio)[number % 2](number),
        )
    cli("scan", tmp_path / "music")
    assert cli("analyse").stderr == "Analysed the sound of 16 songs.\n"
    songs_by_stem = get_songs_by_stem(cli)
    return [[songs_by_stem[f"x{number}"]["id"] for number in range(first, 16, 2)] for first in (0, 1)]


def test_one_file_prints_the_same_object_as_the_list_of_songs(cli, tmp_path):
    path = write_samples(tmp_path / "music" / "a.flac", generate_chords())
    cli("scan", path.parent)
    assert get_songs_by_stem(cli)["a"]["sound"] is None
    assert cli("analyse").stdout == ""
    assert get_songs_by_stem(cli)["a"]["sound"] == cli("analyse", path).json()
    assert get_songs_by_stem(cli)["a"]["sound"]["key"] == "C"


def test_a_file_that_is_not_audio_fails_with_one_line(cli, tmp_path):
    (tmp_path / "a.mp3").write_text("words")
    result = cli("analyse", tmp_path / "a.mp3")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)


def test_songs_are_found_by_tempo_and_key(cli, tmp_path):
    for name, samples in (
        ("fast", generate_drums(130)),
        ("slow", generate_drums(90)),
        ("sad", generate_chords(9, MINOR, 0.6, rounds=4)),
    ):
        write_samples(tmp_path / "music" / f"{name}.wav", samples)
    cli("scan", tmp_path / "music")
    assert not get_songs_by_stem(cli, "tempo:120..130")
    cli("analyse")
    assert set(get_songs_by_stem(cli, "tempo:120..130")) == {"fast"}
    assert set(get_songs_by_stem(cli, "key:Am")) == {"sad"}


def test_unheard_untagged_songs_are_rated_by_what_they_sound_like(cli, song_ids_by_style):
    loved, disliked = song_ids_by_style
    for ids, stars in ((loved, 5), (disliked, 1)):
        for song_id in ids[:5]:
            cli("rate", song_id, stars)
    rating = {song["id"]: song["rating"] for song in get_songs_by_stem(cli).values()}
    assert min(rating[song_id] for song_id in loved[5:]) > max(rating[song_id] for song_id in disliked[5:]) + 0.5
    reasons = {reason["name"]: reason for reason in cli("why", loved[-1], "--format", "json").json()["reasons"]}
    assert reasons["sound"]["stars"] > 0
    assert "sounds like" in reasons["sound"]["text"].lower()


def test_similar_by_sound_lists_songs_of_the_same_kind(cli, song_ids_by_style):
    for first, *others in song_ids_by_style:
        similar = cli("similar", first, "-n", 7, "--by", "sound", "--format", "json").json()
        assert {song["id"] for song in similar} == set(others)
        assert all(song["because"] for song in similar)


def test_the_mix_keeps_to_one_kind_of_sound_more_often_than_chance(cli, song_ids_by_style):
    same_style_flags = []
    for seed in range(30):
        mixed = cli("mix", "-n", 5, "--seed", seed, "--format", "json").json()
        same_style_flags += [
            previous == current for previous, current in pairwise(song["id"] in song_ids_by_style[0] for song in mixed)
        ]
    assert sum(same_style_flags) / len(same_style_flags) > 0.55  # a random order gives 7/15


def test_untagged_speech_is_excluded_from_the_mix_unless_it_has_a_music_genre(cli, tmp_path):
    music = write_samples(tmp_path / "music" / "piece.wav", generate_low_energy_audio(1)).parent
    write_speech(music / "chapter.wav", times=2)
    rap = WAVE(write_speech(music / "rap.wav", "en-us+f3", times=2))
    rap["TCON"] = TCON(text="Hip-Hop")
    rap.save()
    cli("scan", music)
    assert not get_songs_by_stem(cli, "is:spoken")
    cli("analyse")
    assert set(get_songs_by_stem(cli, "speechiness:>0.9")) == {"chapter", "rap"}
    assert set(get_songs_by_stem(cli, "is:spoken")) == {"chapter"}
    assert {Path(song["path"]).stem for song in cli("mix", "--format", "json").json()} == {"piece", "rap"}


def test_a_library_with_no_audio_is_rated_as_before(cli, db):
    ids = create_songs(db, [Tags(f"Song {number}", f"Artist {number % 2}") for number in range(6)])
    cli("rate", ids[0], 5)
    before = cli("songs", "--format", "json").json()
    assert cli("analyse").stderr == "No playable song is waiting to be analysed.\n"
    assert cli("songs", "--format", "json").json() == before
    assert "sound" not in [reason["name"] for reason in cli("why", ids[2], "--format", "json").json()["reasons"]]
