"""The `.scrobbler.log` of Rockbox and other portable players."""

from tasteapp.domain.imports import ParsedImport
from tasteapp.domain.listens import EndReason
from tasteapp.domain.songs import Tags
from tasteapp.sources.formats.base import ImportFormat, parse_optional_count, to_positive_int, to_seconds
from tasteapp.sources.parsing.dates import convert_local_timestamp
from tasteapp.sources.parsing.documents import Document
from tasteapp.sources.parsing.tables import DelimitedTable

_COLUMNS = ["artist", "album", "title", "tracknum", "length", "rating", "timestamp", "musicbrainztrackid"]
_END_REASONS = {"L": EndReason.FINISHED, "S": EndReason.NEXT}  # L means only that at least half was played
_UNTAGGED = "<Untagged>"


def _read_log(document: Document, parsed_import: ParsedImport) -> None:
    is_utc = "#TZ/UTC" in document.head.upper()
    first_line = next(
        (index for index, line in enumerate(document.first_lines) if line.count("\t") >= len(_COLUMNS) - 2), 0
    )
    for row in DelimitedTable(document, "\t", first_line, _COLUMNS).iter_rows(parsed_import, range(len(_COLUMNS))):
        artist, album, title, track, length, rating, timestamp_text, mbid = (
            "" if cell == _UNTAGGED else cell for cell in row
        )
        if artist.startswith("#") and not timestamp_text.isdigit():
            continue
        if rating.upper() not in _END_REASONS:
            parsed_import.skipped_rows["neither listened nor skipped"] += 1
            continue
        tags = Tags(
            track=to_positive_int(parse_optional_count(track)),
            length=to_seconds(parse_optional_count(length)),
            recording_mbid=mbid or None,
        )
        timestamp: float | None = parse_optional_count(timestamp_text)
        entry = parsed_import.get_or_add_entry((title, artist, album), tags)
        if timestamp and not is_utc:
            timestamp = convert_local_timestamp(timestamp)
        parsed_import.add_listen(entry, timestamp, _END_REASONS[rating.upper()])


FORMAT = ImportFormat("rockbox", "Rockbox log", lambda file: "#AUDIOSCROBBLER" in file.head[:256].upper(), _read_log)
