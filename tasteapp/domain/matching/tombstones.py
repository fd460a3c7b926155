"""Tombstones, which are the hashed records of forgotten songs, and matching import entries and files against them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tasteapp.domain.matching.recordings import LENGTH_TOLERANCE_SECONDS
from tasteapp.domain.matching.song_hashes import SongHashes

_SAME_ALBUM_TOLERANCE_SECONDS = 10  # rips of one album differ in their leading and trailing silence
_MAX_CANDIDATES = 50  # per hash; bounds the time for thousands of songs with equal names


@dataclass(frozen=True)
class Tombstone:
    """Stored in the setting `forgotten`, with the field names as keys."""

    song_id: int  # the song's row may be deleted; the id is never reused
    at: float
    spellings: tuple[SongHashes, ...]
    key_hashes: tuple[str, ...] = ()  # of an import's format, library and entry key
    audio_hash: str | None = None  # None if the song had no file

    def merge_tombstone(self, other: Tombstone | None) -> Tombstone:
        if other is None:
            return self
        return Tombstone(
            self.song_id,
            max(self.at, other.at),
            tuple(dict.fromkeys(self.spellings + other.spellings)),
            tuple(dict.fromkeys(self.key_hashes + other.key_hashes)),
            self.audio_hash or other.audio_hash,
        )


class HashSimilarity(NamedTuple):
    """Ordered by priority: a greater tuple is a closer match."""

    same_path: bool
    same_album: bool
    same_recording: bool
    same_track: bool
    similar_length: bool
    same_guests: bool


class TombstoneMatch(NamedTuple):
    similarity: HashSimilarity
    key: int  # the caller's index or song id
    tombstone: Tombstone


class TombstoneIndex:
    def __init__(self, tombstones: Iterable[Tombstone]) -> None:
        self._candidates: defaultdict[str, list[tuple[Tombstone, SongHashes]]] = defaultdict(list)
        for tombstone in tombstones:
            for spelling in tombstone.spellings:
                for lookup_hash in _list_lookup_hashes(spelling):
                    self._candidates[lookup_hash].append((tombstone, spelling))

    def find_candidates(self, song: SongHashes) -> Iterator[tuple[Tombstone, SongHashes]]:
        for lookup_hash in _list_lookup_hashes(song):
            yield from self._candidates.get(lookup_hash, ())[:_MAX_CANDIDATES]


def _list_lookup_hashes(song: SongHashes) -> Iterator[str]:
    return filter(None, (song.path, song.recording, song.album, *song.artists))


def compute_similarity(song: SongHashes, other: SongHashes) -> HashSimilarity:
    return HashSimilarity(
        song.path is not None and song.path == other.path,
        song.album is not None and song.album == other.album,
        song.recording is not None and song.recording == other.recording,
        song.track is not None and song.track == other.track,
        not song.length or not other.length or abs(song.length - other.length) <= LENGTH_TOLERANCE_SECONDS,
        song.guests == other.guests,
    )


def is_same_song(song: SongHashes, other: SongHashes, across_albums: bool = False) -> bool:
    """`across_albums` is for a listening history, which names one recording under any of its albums."""
    similarity = compute_similarity(song, other)
    length_difference = abs(song.length - other.length) if song.length and other.length else None
    if similarity.same_path and length_difference is not None and length_difference <= 1:
        return True  # an untagged or retagged file
    guests, other_guests = set(song.guests), set(other.guests)
    same_artist = not set(song.artists).isdisjoint(other.artists) and (guests <= other_guests or guests >= other_guests)
    if not same_artist and not similarity.same_recording:
        return False
    if similarity.same_path:
        return True
    if similarity.same_album:
        return similarity.same_track or (length_difference or 0) <= _SAME_ALBUM_TOLERANCE_SECONDS
    if (song.album or other.album) and (song.requires_album or other.requires_album):
        return False
    if song.album and other.album and not across_albums:
        return False
    return similarity.similar_length


def assign_tombstones(
    matches: Iterable[TombstoneMatch], exclusive: bool = True, claimed_ids: Collection[int] = ()
) -> Mapping[int, Tombstone]:
    """Map each key to its most similar tombstone.

    If `exclusive`, a tombstone is assigned at most once, and never if its song id is in `claimed_ids`.
    """
    assigned: dict[int, Tombstone] = {}
    claimed = set(claimed_ids)
    for _, key, tombstone in sorted(matches, key=lambda match: match.similarity, reverse=True):
        if key not in assigned and not (exclusive and tombstone.song_id in claimed):
            assigned[key] = tombstone
            claimed.add(tombstone.song_id)
    return assigned
