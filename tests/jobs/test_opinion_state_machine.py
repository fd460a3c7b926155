"""Random sequences of ratings, imports, tag edits, undos, exports and restores, against a model of the rule.

The model replays a log of what the listener did. It shares no code with `resolve_opinion`.
"""

import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from mutagen.flac import FLAC

from tasteapp.domain.opinions import Opinion, Subject
from tasteapp.jobs.export import export_library
from tasteapp.jobs.imports.importer import import_files, undo_import
from tasteapp.jobs.opinion_history import load_opinion_history
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.jobs.write_ratings import write_ratings
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store.database import Database
from tasteapp.store.opinions import add_opinions, load_values_in_effect, undo_opinions
from tasteapp.store.recovery.backups import create_backup
from tasteapp.store.recovery.restore import find_latest_valid_backup, restore_backup
from tests.support.import_fixtures import (
    T0,
    build_itunes_track,
    write_itunes_library,
    write_tagged_flac,
    write_text_file,
)

STARS = st.sampled_from([1, 3, 5])
VALUES = {"stars": STARS, "like": st.sampled_from([1]), "note": st.sampled_from(["good", "bad"])}
ASPECT_AND_VALUE = st.sampled_from(list(VALUES)).flatmap(
    lambda name: st.tuples(st.just(name), st.none() | VALUES[name])
)


class Event(NamedTuple):
    source: str  # "hand", "tag", "itunes" or a sheet's name
    values: dict
    undo_key: object = None  # opinion ids or a batch id


def compute_expected_value(events, aspect, initial_tag):
    events = [event for event in events if aspect in event.values]
    itunes_blanks = [n for n, event in enumerate(events) if event.source == "itunes" and not event.values[aspect]]
    value, is_hand, last_values, last_sheet_value = initial_tag if aspect == "stars" else None, False, {}, None
    for index, (source, values, _) in enumerate(events):
        new_value = values[aspect]
        if source == "hand":
            value, is_hand = new_value, True
            continue
        if new_value is None:
            last_values[source] = None if source == "itunes" else last_values.get(source)
            continue
        is_edit = source == "tag" or last_values.get(source, new_value) != new_value
        is_sheet = source.endswith(".csv")
        is_repeated = last_values.get(source) == new_value and (not is_sheet or last_sheet_value == new_value)
        is_withdrawn = source == "itunes" and index < max(itunes_blanks, default=0)
        last_values[source], last_sheet_value = new_value, new_value if is_sheet else last_sheet_value
        if not is_withdrawn and not (is_hand and new_value == value) and (is_edit or not (is_repeated or is_hand)):
            value, is_hand = new_value, False
    return value


def merge_events(events):
    """An export that is merged into a library is one import, without the sources that only ever had blanks."""
    nonblank_keys = {(event.source, aspect) for event in events for aspect, value in event.values.items() if value}
    for source, values, _ in events:
        yield Event(source, {key: values[key] for key in values if source == "hand" or (source, key) in nonblank_keys})


class OpinionMachine(RuleBasedStateMachine):
    initial_tag = 3

    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp())
        self.now, self.events, self.has_backup = T0, [], False
        tags = {"title": "Tide", "artist": "Nina Vale", "album": "Harbour", "rating": str(20 * self.initial_tag)}
        self.path = write_tagged_flac(self.directory / "music" / "tide.flac", 0.1, **tags)
        self.update_mtime(self.path)
        self.db = Database(self.directory / "data")
        scan_library(self.db, ignore_progress, [self.path.parent], self.now)

    def teardown(self):
        self.db.close()
        shutil.rmtree(self.directory)

    def advance_clock(self):
        self.now += 100
        return self.now

    def update_mtime(self, path):
        os.utime(path, (self.advance_clock(),) * 2)
        return path

    def import_file(self, source, path, values):
        [summary] = import_files(self.db, ignore_progress, [self.update_mtime(path)], self.now)
        self.events.append(Event(source, values, summary.batch_id))

    @rule(opinion=ASPECT_AND_VALUE)
    def rate_by_hand(self, opinion):
        ids = add_opinions(self.db, [Opinion(Subject("song", 1), *opinion, self.advance_clock())])
        self.events.append(Event("hand", dict([opinion]), ids))

    @rule(stars=st.none() | STARS, is_loved=st.booleans())
    def import_itunes(self, stars, is_loved):
        tracks = [build_itunes_track("Tide", Persistent_ID="1", Rating=stars and 20 * stars, Loved=is_loved or None)]
        path = write_itunes_library(self.directory / "Library.xml", tracks, at=self.advance_clock())
        self.import_file("itunes", path, {"stars": stars, "like": is_loved or None})

    @rule(name=st.sampled_from(["a.csv", "b.csv"]), stars=st.none() | STARS, note=st.none() | VALUES["note"])
    def import_sheet(self, name, stars, note):
        rows = f"Title,Artist,Rating,Notes\nTide,Nina Vale,{stars or ''},{note or ''}\nOther,Ana,2,{self.now}\n"
        self.import_file(name, write_text_file(self.directory / name, rows), {"stars": stars, "note": note})

    @rule(stars=STARS)
    def edit_tag(self, stars):
        audio = FLAC(self.path)
        is_edit = audio.get("rating") != [str(20 * stars)]
        audio["rating"] = str(20 * stars)
        audio.save()
        self.update_mtime(self.path)
        scan_library(self.db, ignore_progress, now=self.now)
        if is_edit:
            self.events.append(Event("tag", {"stars": stars}))

    @rule()
    def write_tags(self):
        assert not write_ratings(self.db, ignore_progress, None, False, self.advance_clock()).problems
        self.update_mtime(self.path)
        scan_library(self.db, ignore_progress, now=self.now)
        expected = compute_expected_value(self.events, "stars", self.initial_tag)
        assert FLAC(self.path).get("rating") == (expected and [str(20 * expected)])

    @precondition(lambda self: not self.has_backup and any(event.undo_key for event in self.events))
    @rule(data=st.data())
    def undo_event(self, data):
        event = data.draw(st.sampled_from([event for event in self.events if event.undo_key]))
        self.events.remove(event)
        if event.source == "hand":
            undo_opinions(self.db, event.undo_key)
        else:
            undo_import(self.db, ignore_progress, event.undo_key)

    @rule(is_scanned_first=st.booleans())
    def move_to_new_library(self, is_scanned_first):
        path = self.directory / f"{self.advance_clock()}.json"
        export_library(self.db, ignore_progress, path, self.now)
        self.db.close()
        self.db, self.has_backup = Database(self.directory / f"data-{self.now}"), False
        if is_scanned_first:
            scan_library(self.db, ignore_progress, [self.path.parent], self.advance_clock())
            self.events = list(merge_events(self.events))
        import_files(self.db, ignore_progress, [path], self.advance_clock())
        scan_library(self.db, ignore_progress, [self.path.parent], self.advance_clock())

    @rule()
    def back_up_or_restore(self):
        """A restore also brings back what was undone, so `undo_event` waits while there is a backup."""
        data_directory = self.db.data_directory
        if self.has_backup:
            self.db.close()
            restore_backup(data_directory, find_latest_valid_backup(data_directory), self.advance_clock())
            self.db = Database(data_directory)
        else:
            create_backup(self.db.conn, data_directory, self.advance_clock(), "manual")
        self.has_backup = not self.has_backup

    @invariant()
    def check_values_in_effect(self):
        values = load_values_in_effect(self.db, [1])
        for aspect in VALUES:
            assert values.get(("song", 1, aspect)) == compute_expected_value(self.events, aspect, self.initial_tag)

    @invariant()
    def check_every_value_can_be_restored(self):
        stored_values = {item for event in self.events for item in event.values.items() if item[1]}
        assert stored_values <= {(entry.aspect, entry.value) for entry in load_opinion_history(self.db, 1)}


TestOpinionMachine = OpinionMachine.TestCase
# The shrink phase is disabled because it takes minutes.
TestOpinionMachine.settings = settings(max_examples=25, stateful_step_count=20, phases=[Phase.generate])
