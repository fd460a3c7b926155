"""The precedence rule: which of a subject's stored opinions is in effect. See docs/reference/opinions.md."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from tasteapp.domain.opinions import Origin

LIBRARY_ID_PREFIX = "library:"
"""Starts a `source` that a library id identifies. Any other source is "FORMAT:FILE NAME"."""

FIRST_SCAN_TIME = 0.0
"""The `effective_at` of a tag that was already in its file at the first scan: older than any other opinion."""

type OpinionValue = float | str | None


class OpinionRecord(NamedTuple):
    """One stored value of one aspect of one subject. The fields are columns of the table `opinions`."""

    id: int
    value: OpinionValue  # None: cleared by hand, or blank in an import
    at: float
    origin: Origin
    source: str | None  # equal for every export of one source; None unless imported
    source_name: str | None  # the imported file's name
    effective_at: float  # orders opinions: the export's or file's own date, or else the time of storing
    received_at: float | None  # the time of import


class _Candidate(NamedTuple):
    record: OpinionRecord
    is_edit: bool  # the user is known to have set it at `effective_at`, so it may displace a hand rating


def resolve_opinion(records: Iterable[OpinionRecord]) -> OpinionRecord | None:
    """Return the record in effect among those of one subject and aspect. Its value is None if it was cleared."""
    winner = None
    for record, is_edit in _list_candidates(sorted(records, key=lambda record: (record.effective_at, record.id))):
        is_protected = winner is not None and winner.origin == "hand" and record.origin != "hand"
        if not (winner and is_protected) or (is_edit and record.value != winner.value):
            winner = record
    return winner


def _list_candidates(records: Sequence[OpinionRecord]) -> list[_Candidate]:
    """Drop the imported `records` that are blank, withdrawn, or only repeat their source's previous export."""
    candidates: list[_Candidate] = []
    previous_by_source: dict[str, list[OpinionRecord]] = {}
    values_by_format: dict[str, set[OpinionValue]] = {}
    # Merged songs can have several values in one export.
    for (_, source), group in groupby(records, lambda record: (record.effective_at, record.source)):
        if source is None:
            for record in group:
                candidates.append(_Candidate(record, record.origin == "hand" or record.effective_at > FIRST_SCAN_TIME))
            continue
        export_records, previous = list(group), previous_by_source.get(source, [])
        values = {record.value for record in export_records if record.value is not None}
        has_library_id = source.startswith(LIBRARY_ID_PREFIX)
        if not values and has_library_id:
            candidates = [candidate for candidate in candidates if candidate.record.source != source]
        if values or has_library_id or not previous:
            previous_by_source[source] = export_records
        # Without a library id, two files of one format may be versions of each other, so a repeated value counts
        # again after another file has contradicted it.
        format_key = source if has_library_id else source.partition(":")[0]
        for record in export_records:
            is_new = record.value not in {earlier.value for earlier in previous}
            if record.value is not None and (is_new or record.value not in values_by_format[format_key]):
                # An older export that is imported later must not turn this one into an edit.
                is_in_order = any((earlier.received_at or 0) <= (record.received_at or 0) for earlier in previous)
                candidates.append(_Candidate(record, is_new and is_in_order))
        if values:
            values_by_format[format_key] = set(values)
    return candidates
