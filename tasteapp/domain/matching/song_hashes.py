"""One-way hashes that identify a song without storing its names.

FROZEN: libraries and exports store these hashes, and the text behind them is gone. A change to any rule here makes
stored hashes unmatchable, so this module shares no code with `names.py`, and its tests pin the output.
"""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from tasteapp.domain.songs import Tags

_HASH_LENGTH = 16  # hexadecimal digits
_PATH_COMPONENT_COUNT = 3  # artist, album and file name
# Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points. Other combining marks change the word.
_DIACRITIC = re.compile("[\u0300-\u036f\u05b0-\u05c7\u064b-\u0652]")
_TRANSLITERATION = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i", "–": "-", "—": "-", "‐": "-"}
    | {"“": '"', "”": '"', "♯": "#", "♭": "flat"}
)
_SHARP = re.compile(r"(?<=\b[a-g]) ?#(?!\d)")
_ARTICLE = re.compile(r"^the\s+(?=\S)|,\s*the$")
_QUALIFIER = re.compile(r"[(\[]([^()\[\]]*)[)\]]|\s-\s((?:(?!\s-\s)[^()\[\]])*)")
_GUEST_QUALIFIER = re.compile(r"(?:feat\.?|ft\.?|featuring|with)\s+(.+)")
_GUEST_SUFFIX = re.compile(r"\s(?:feat\.?|ft\.?|featuring)\s+")
_VERSION_WORD = re.compile(r"\b(?:live|remix|rmx|edit|acoustic|demo|instrumental|karaoke|unplugged)\b")
_RELEASE_QUALIFIER = re.compile(
    r".*\bre-?master.*|(?:album|lp|original|mono|stereo|main|explicit) (?:version|mix)|.* edition|prod\. .*"
    r'|explicit|clean|mono|stereo|main|bonus(?: track)?|from ".*'
)
_ALBUM_EDITION = re.compile(
    r"(?:[(\[]|\s-\s)[^()\[\]]*\b(?:deluxe|edition|re-?master\w*|expanded|bonus|explicit|anniversary|single|ep)\b.*"
)
_VERSION_ALBUM = re.compile(
    r"(?:^|[\s(\[:-])live(?:[)\]!]*$| (?:at|in|from|on)\b| ?[:-]| '?\d)"
    r"|\b(?:unplugged|in concert|acoustic|remix(?:es|ed)?|instrumentals?|karaoke|demos)\b"
)
_ARTIST_SEPARATOR = re.compile(r"[,;/]|\s(?:&|\+|x|and|with|vs\.?)\s")
_INVERTED_NAME = re.compile(r"([^,&]+), ([^,&]+)")
_GENERIC_TITLE = re.compile(r"(?:audio)?track\d*|untitled\d*|intro|outro|interlude|skit|\d{1,2}")
_PLACEHOLDER_NAMES = frozenset({"unknown", "unknownartist", "unknownalbum", "various", "variousartists"})
_PATH_SEPARATOR = re.compile(r"[/\\:]")


@dataclass(frozen=True)
class SongHashes:
    """One spelling of a song. Each name is hashed with the title, so two songs by one artist share no hash."""

    artists: tuple[str, ...] = ()  # spellings of the lead artist; empty if the song has no title
    guests: tuple[str, ...] = ()
    album: str | None = None
    track: str | None = None  # disc and track number
    recording: str | None = None  # MusicBrainz id
    path: str | None = None
    requires_album: bool = False  # a generic title, or a live or remix album: title and artist are ambiguous
    length: int | None = None  # seconds


def hash_values(*values: object) -> str:
    text = "\0".join("" if value is None else str(value) for value in values)
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:_HASH_LENGTH]


def hash_song(tags: Tags, location: str | None = None) -> SongHashes:
    title, title_guests = _parse_title(tags.title or "")
    artists, artist_guests = _parse_artist(tags.artist or tags.album_artist or "")
    album_text = _fold_text(tags.album or "")
    album = _normalize_name(_ALBUM_EDITION.sub("", album_text) or album_text)
    path_components = _PATH_SEPARATOR.split(_fold_text(location))[-_PATH_COMPONENT_COUNT:] if location else None
    return SongHashes(
        artists=tuple(hash_values("artist", title, name) for name in artists) if title else (),
        guests=tuple(hash_values("guest", title, name) for name in sorted({*title_guests, *artist_guests})),
        album=hash_values("album", title, album) if album else None,
        track=hash_values("track", title, tags.disc or 1, tags.track) if tags.track else None,
        recording=hash_values("recording", tags.recording_mbid.lower()) if tags.recording_mbid else None,
        path=hash_values("path", *path_components) if path_components else None,
        requires_album=bool(_GENERIC_TITLE.fullmatch(title) or _VERSION_ALBUM.search(album_text)),
        length=round(tags.length) if tags.length else None,
    )


def _fold_text(text: str) -> str:
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text).casefold()
        text = _DIACRITIC.sub("", unicodedata.normalize("NFKD", decomposed)).translate(_TRANSLITERATION)
    return " ".join(text.lower().split())


def _normalize_text(folded: str) -> str:
    """Drop the article, punctuation, symbols and spaces. A name of symbols only, such as "!!!", stays as it is."""
    text = _SHARP.sub("sharp", _ARTICLE.sub("", folded.strip())).replace("&", "and")
    return "".join(char for char in text if unicodedata.category(char)[0] in "LMN") or folded.strip()


def _normalize_name(folded: str) -> str:
    name = _normalize_text(folded)
    return "" if name in _PLACEHOLDER_NAMES else name


def _split_names(folded: str) -> list[str]:
    return [name for part in _ARTIST_SEPARATOR.split(folded) if (name := _normalize_name(part))]


def _parse_title(title: str) -> tuple[str, list[str]]:
    """Return the normalised title and its guests. A qualifier that names another version stays in the title."""
    guests: list[str] = []

    def strip_qualifier(qualifier: re.Match[str]) -> str:
        text = (qualifier[1] or qualifier[2] or "").strip()
        if not _VERSION_WORD.search(text):
            if credit := _GUEST_QUALIFIER.fullmatch(text):
                guests.extend(_split_names(credit[1]))
                return ""
            if _RELEASE_QUALIFIER.fullmatch(text):
                return ""
        retained_qualifiers.append(text)
        return ""

    retained_qualifiers: list[str] = []
    folded = _fold_text(title)
    base, *credits = _GUEST_SUFFIX.split(_QUALIFIER.sub(strip_qualifier, folded))
    guests += (name for credit in credits for name in _split_names(credit))
    # A leading qualifier, as in "(Don't Fear) The Reaper", must equal the spelling without brackets.
    if retained_qualifiers and folded.startswith(("(", "[")):
        base = f"{retained_qualifiers.pop(0)} {base}"
    return _normalize_text(" ".join([base, *retained_qualifiers])) or _normalize_text(folded), guests


@lru_cache(maxsize=1 << 12)
def _parse_artist(artist: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the spellings of the lead artist, which are ("",) if it is unknown, and the other credited names."""
    lead, *credits = _GUEST_SUFFIX.split(re.sub(r"[()\[\]]", "", _fold_text(artist)))
    lead = lead.removesuffix(", the")
    names = _split_names(lead)
    spellings = {_normalize_name(lead), *names[:1]}
    if inverted := _INVERTED_NAME.fullmatch(lead):
        spellings.add(_normalize_name(f"{inverted[2]} {inverted[1]}"))
    return tuple(sorted(spellings)), (*names[1:], *(name for credit in credits for name in _split_names(credit)))
