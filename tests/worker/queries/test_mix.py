import gc
import weakref
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from tasteapp.domain.audio_features import ATTRIBUTE_NAMES, AudioFeatures
from tasteapp.domain.listens import EndReason
from tasteapp.domain.playlists import Playlist
from tasteapp.domain.songs import Tags
from tasteapp.jobs.audio_analysis import analyse_library
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.runtime.array_types import SECONDS_PER_DAY, SECONDS_PER_YEAR
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store.playlists import add_playlist
from tasteapp.worker.exclusion_rules import EXCLUSION_RULES, MIX_SPOKEN, ExclusionRules
from tasteapp.worker.queries.mix import MixSource, continue_mix, generate_mix
from tests.support.audio_synthesis import generate_low_energy_audio, write_samples, write_speech
from tests.support.factories import NOW, create_listens, create_songs
from tests.support.mix_fixtures import (
    build_single_tags,
    build_symphony_tags,
    create_playable_songs,
    open_session,
    set_song_ratings,
)

LIBRARY = MixSource()


def pick_song_ids(session, count, source=LIBRARY, discovery=0.5, seed=0):
    return [pick.song_id for pick in generate_mix(session, source, count, discovery, NOW, seed)]


def count_picks(session, count, times=30, **options):
    return Counter(song_id for seed in range(times) for song_id in pick_song_ids(session, count, seed=seed, **options))


def compute_pick_fraction(pick_counts, song_ids):
    return sum(pick_counts[song_id] for song_id in song_ids) / pick_counts.total()


def test_loved_songs_are_sampled_far_more_often_than_skipped_ones(db):
    loved = create_playable_songs(db, build_single_tags(30, "Loved"))
    hated = create_playable_songs(db, build_single_tags(30, "Hated"))
    with db.write_transaction():
        for good, bad in zip(loved, hated, strict=True):
            create_listens(db, good, NOW - 40 * SECONDS_PER_DAY, times=12)
            create_listens(db, bad, NOW - 40 * SECONDS_PER_DAY, EndReason.NEXT, times=8)
    assert compute_pick_fraction(count_picks(open_session(db), 10), loved) > 0.95


def test_the_discovery_setting_controls_the_fraction_of_unheard_songs(db):
    set_song_ratings(db, create_playable_songs(db, build_single_tags(100, "Loved")), 5)
    unheard = create_playable_songs(db, build_single_tags(100, "New"))
    session = open_session(db)
    favourites, default, discovery = (
        compute_pick_fraction(count_picks(session, 10, discovery=d), unheard) for d in (0, 0.5, 1)
    )
    assert favourites < 0.05 < 0.15 < default < 0.45 < 0.85 < discovery


def test_the_favourite_fraction_holds_among_thousands_of_unheard_songs(db):
    loved = create_playable_songs(db, build_single_tags(100, "Loved"))
    set_song_ratings(db, loved, 5)
    create_playable_songs(db, build_single_tags(3000, "New"))
    assert compute_pick_fraction(count_picks(open_session(db), 10), loved) > 0.6


def test_a_song_with_two_old_skips_is_still_picked(db):
    skipped_ids = create_playable_songs(db, build_single_tags(20, "Unlucky"))
    for song_id in skipped_ids:
        create_listens(db, song_id, NOW - SECONDS_PER_YEAR, EndReason.NEXT, times=2)
    set_song_ratings(db, create_playable_songs(db, build_single_tags(40, "Good")), 4)
    assert compute_pick_fraction(count_picks(open_session(db), 20), skipped_ids) > 0.01


def test_one_star_songs_and_their_copies_are_excluded(db):
    hated, _copy = create_playable_songs(db, [Tags("Jingle", "Ad Man", album, length=30) for album in ("One", "Two")])
    other_ids = create_playable_songs(db, build_single_tags(5))
    set_song_ratings(db, [hated], 1)
    assert sorted(pick_song_ids(open_session(db), 50, discovery=1)) == other_ids


def test_only_playable_music_that_is_not_excluded_is_picked(db):
    create_songs(db, build_single_tags(3, "Fileless"))
    spoken = create_playable_songs(
        db, [Tags("Episode", "Host", kind="podcast"), Tags("Chapter", "Reader", genre="Audiobook")]
    )
    create_playable_songs(db, build_single_tags(2, "Carol", genre="Christmas"))
    create_playable_songs(db, build_single_tags(1, "Lullaby"), ["/music/kids/lullaby.mp3"])
    music = create_playable_songs(db, build_single_tags(1, "Rock"), ["/music/kids of 88/song.mp3"])
    EXCLUSION_RULES.write(db, ExclusionRules(("/music/kids",), ("christmas",)))
    assert pick_song_ids(open_session(db), 50) == music
    MIX_SPOKEN.write(db, True)
    assert sorted(pick_song_ids(open_session(db), 50)) == spoken + music


def test_detected_speech_and_silence_are_excluded(db, tmp_path):
    (tmp_path / "music").mkdir()
    write_samples(tmp_path / "music/song.flac", generate_low_energy_audio(5))
    write_samples(tmp_path / "music/silence.flac", 0 * generate_low_energy_audio(5))
    write_speech(tmp_path / "music/talk.wav")
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    session = open_session(db)
    assert len(pick_song_ids(session, 9)) == 3
    analyse_library(db, ignore_progress, NOW)
    session.refresh_snapshot(NOW)
    catalogue = session.snapshot.catalogue
    assert catalogue.title.get_values(catalogue.find_rows(pick_song_ids(session, 9))) == ["song"]


def test_songs_in_cooldown_are_picked_last(db):
    yesterday = create_playable_songs(db, build_single_tags(10, "Yesterday"))
    others = create_playable_songs(db, build_single_tags(10))
    set_song_ratings(db, yesterday, 5)
    for song_id in yesterday:
        create_listens(
            db, song_id, NOW - 1.5 * SECONDS_PER_DAY, EndReason.FINISHED if song_id % 2 else EndReason.STOPPED
        )
    songs = pick_song_ids(open_session(db), 20)
    assert sorted(songs[:10]) == others
    assert sorted(songs[10:]) == yesterday


def test_a_recording_comes_once_however_many_copies_there_are(db):
    copies = create_playable_songs(db, [Tags("Hit", "Star", f"Best of {n}", length=200) for n in range(10)])
    create_playable_songs(db, build_single_tags(9))
    session = open_session(db)
    assert len(set(pick_song_ids(session, 50)) & set(copies)) == 1
    assert compute_pick_fraction(count_picks(session, 1, times=100), copies) < 0.25


@pytest.mark.parametrize("credit", ["artist", "composer", "guest"])
def test_no_artist_or_composer_is_picked_consecutively(db, credit):
    tags = build_single_tags(60) if credit == "guest" else build_single_tags(60, **{credit: "Bach"})
    if credit == "guest":
        tags = [tag._replace(artist=f"{tag.artist} feat. Bach") for tag in tags]
    bach = create_playable_songs(db, tags)
    set_song_ratings(db, bach, 5)
    create_playable_songs(db, build_single_tags(40, "Other"))
    session = open_session(db)
    for seed in range(5):
        songs = pick_song_ids(session, 30, seed=seed)
        assert set(songs) & set(bach)
        assert not any(first in bach and second in bach for first, second in pairwise(songs))


def test_a_library_of_one_artist_still_mixes(db):
    ids = create_playable_songs(db, build_single_tags(20, artist="Only", album="Everything"))
    assert sorted(pick_song_ids(open_session(db), 20)) == ids


def test_movements_stay_together_and_in_order(db):
    movement_ids = create_playable_songs(db, build_symphony_tags()[::-1])[::-1]
    create_playable_songs(db, build_single_tags(12))
    session = open_session(db)
    for seed in range(25):
        songs = pick_song_ids(session, 9, seed=seed)
        assert len(songs) == 9
        if set(songs) & set(movement_ids):
            assert songs[songs.index(movement_ids[0]) :][:4] == movement_ids


def test_two_performances_on_one_album_are_not_interleaved(db):
    tags = build_symphony_tags(artist="Kleiber") + build_symphony_tags(artist="Karajan", length=500.0)
    ids = create_playable_songs(db, [tag._replace(track=number + 1) for number, tag in enumerate(tags)])
    assert pick_song_ids(open_session(db), 8) in (ids, ids[4:] + ids[:4])


def test_a_mix_goes_on_with_the_work_that_is_playing(db):
    movement_ids = create_playable_songs(db, build_symphony_tags())
    create_playable_songs(db, build_single_tags(5))
    picks = continue_mix(open_session(db), LIBRARY, 3, 0.5, NOW, queued_ids=movement_ids[:2])
    assert [pick.song_id for pick in picks[:2]] == movement_ids[2:]
    assert picks[0].reason == "Continues Symphony No. 5."


def test_a_run_of_skips_penalises_the_skipped_genre(db):
    metal = create_playable_songs(db, build_single_tags(200, "Metal", genre="Metal"))
    create_playable_songs(db, build_single_tags(100, "Folk", genre="Folk"))
    session = open_session(db)

    def sample_next_picks(skipped):
        return [continue_mix(session, LIBRARY, 1, 0.5, NOW, metal[:3], skipped)[0] for _ in range(100)]

    after_skips, after_plays = sample_next_picks(metal[:3]), sample_next_picks([])
    assert sum(pick.song_id in metal for pick in after_skips) < 20 < 40 < sum(p.song_id in metal for p in after_plays)
    assert after_skips[0].reason.startswith("A change of course after 3 skips.")


def test_a_small_source_cycles_without_consecutive_repeats(db):
    ids = create_playable_songs(db, build_single_tags(6))
    session, queued_ids = open_session(db), []
    for _ in range(60):
        queued_ids += [pick.song_id for pick in continue_mix(session, LIBRARY, 1, 0.5, NOW, queued_ids)]
    assert sorted(queued_ids[:6]) == ids
    assert len(queued_ids) == 60
    assert all(first != second for first, second in pairwise(queued_ids))


def test_a_mix_keeps_to_its_search_or_playlist(db):
    jazz = create_playable_songs(db, build_single_tags(4, "Blue", genre="Jazz"))
    other_ids = create_playable_songs(db, build_single_tags(9))
    playlist_id = add_playlist(db, Playlist("Some", tuple(other_ids[:3])))
    session = open_session(db)
    assert sorted(pick_song_ids(session, 50, MixSource(search="genre:jazz"))) == jazz
    assert sorted(pick_song_ids(session, 50, MixSource(playlist_id=playlist_id))) == other_ids[:3]
    assert pick_song_ids(session, 50, MixSource(search="genre:polka")) == []


def test_a_mix_from_a_song_starts_with_it_and_stays_near(db):
    similar_ids = create_playable_songs(
        db, build_single_tags(40, "Near", artist="The Band", album="Theirs", genre="Soul")
    )
    create_playable_songs(db, build_single_tags(600))
    session = open_session(db)
    picks = generate_mix(session, MixSource(song_id=similar_ids[0]), 30, 0.5, NOW, 0)
    assert picks[0].song_id == similar_ids[0]
    related = [pick for pick in picks[1:] if pick.song_id in similar_ids]
    assert len(related) >= 6
    assert related[0].reason.startswith("Near “Near 0”: same artist")


def test_a_mix_from_a_song_does_not_retain_the_session(db):
    ids = create_playable_songs(db, build_single_tags(5))
    session = open_session(db)
    pick_song_ids(session, 3, MixSource(song_id=ids[0]))
    session.db.close()
    session_reference = weakref.ref(session)
    del session
    gc.collect()
    assert session_reference() is None


def test_a_mix_from_a_song_finds_neighbours_that_were_added_after_it_started(db):
    source = MixSource(song_id=create_playable_songs(db, build_single_tags(5))[0])
    session = open_session(db)
    pick_song_ids(session, 3, source)
    [added_id] = create_playable_songs(db, build_single_tags(1, "Added", artist="Song Singer 0"))
    session.refresh_snapshot(NOW)
    assert "Near “Song 0”: same artist" in dict(generate_mix(session, source, 6, 0.5, NOW, 0))[added_id]


def test_songs_that_sound_alike_follow_each_other(db):
    ids = create_playable_songs(db, build_single_tags(200))
    session = open_session(db)
    loud = np.arange(200) % 2
    values = np.full((200, len(ATTRIBUTE_NAMES)), np.nan)
    values[:, ATTRIBUTE_NAMES.index("energy")] = 0.1 + 0.8 * loud
    values[:, ATTRIBUTE_NAMES.index("tempo")] = 90 + 40 * loud
    session.evidence = replace(
        session.evidence, sound=AudioFeatures.build_from_vectors(200, np.arange(200), values, np.eye(2)[loud])
    )
    songs = pick_song_ids(session, 80)
    changes = sum(loud[ids.index(first)] != loud[ids.index(second)] for first, second in pairwise(songs))
    assert 0 < changes < 16


def test_every_pick_has_a_reason(db):
    rated, unheard = create_playable_songs(db, build_single_tags(2))
    set_song_ratings(db, [rated], 5)
    assert dict(generate_mix(open_session(db), LIBRARY, 2, 0.5, NOW))[rated] == "You gave it 5 stars."
    assert dict(generate_mix(open_session(db), LIBRARY, 2, 0.5, NOW))[unheard].startswith("Not heard yet.")


def test_the_order_depends_on_the_seed_and_covers_the_library(db):
    ids = create_playable_songs(db, [Tags(f"Song {n}", f"Band {n // 10}", f"Album {n // 10}") for n in range(200)])
    session = open_session(db)
    assert pick_song_ids(session, 20, seed=None) != pick_song_ids(session, 20, seed=None)
    assert pick_song_ids(session, 20, seed=7) == pick_song_ids(session, 20, seed=7)
    assert len(count_picks(session, 20)) > 0.9 * len(ids)


def test_an_empty_library_gives_an_empty_mix(db):
    assert continue_mix(open_session(db), LIBRARY, 3, 0.5, NOW) == []
