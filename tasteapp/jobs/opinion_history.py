"""Lists the stars, likes and notes that a song has had, with their sources, and restores one."""

from typing import TYPE_CHECKING, NamedTuple, get_args

from tasteapp.domain.opinions import Aspect, Opinion, Origin, Subject
from tasteapp.domain.precedence import OpinionRecord, OpinionValue, resolve_opinion
from tasteapp.runtime.errors import UserError
from tasteapp.store.database import Database
from tasteapp.store.opinions import add_opinions, load_opinion_records

if TYPE_CHECKING:
    from tasteapp.worker.session import LibrarySession


class OpinionHistoryEntry(NamedTuple):
    id: int
    aspect: Aspect
    value: OpinionValue
    origin: Origin
    source: str
    at: float
    in_effect: bool

    def format_value(self) -> str:
        if self.value is None:
            return {"stars": "Rating cleared", "like": "Like cleared", "note": "Note cleared"}[self.aspect]
        if isinstance(self.value, str):
            return f"“{self.value}”"
        if self.aspect == "like":
            return "Liked" if self.value > 0 else "Disliked"
        return f"{self.value:g} star{'' if self.value == 1 else 's'}"


def load_opinion_history(db: Database, song_id: int) -> list[OpinionHistoryEntry]:
    """Return one entry per aspect, value and source. In each aspect the one in effect is first, then the newest."""
    entries: dict[tuple[Aspect, OpinionValue, str], OpinionHistoryEntry] = {}
    for aspect in get_args(Aspect):
        records = load_opinion_records(db, Subject("song", song_id), aspect)
        winner = resolve_opinion(records)
        for record in sorted(
            records, key=lambda record: (record == winner, record.effective_at, record.id), reverse=True
        ):
            if record.value is not None or record == winner:
                source = _describe_source(record)
                entry = OpinionHistoryEntry(
                    record.id, aspect, record.value, record.origin, source, record.at, record == winner
                )
                entries.setdefault((aspect, record.value, source), entry)
    return list(entries.values())


def query_opinion_history(session: LibrarySession, song_id: int) -> tuple[int, list[OpinionHistoryEntry]]:
    return song_id, load_opinion_history(session.db, song_id)


def restore_opinion(db: Database, song_id: int, opinion_id: int, now: float) -> OpinionHistoryEntry:
    """Store the value of `opinion_id` as a new hand opinion."""
    entry = next((entry for entry in load_opinion_history(db, song_id) if entry.id == opinion_id), None)
    if entry is None:
        raise UserError(
            f"The song with id {song_id} has no opinion number {opinion_id}; `tasteapp opinions {song_id}` lists them"
        )
    add_opinions(db, [Opinion(Subject("song", song_id), entry.aspect, entry.value, now)])
    return entry


def _describe_source(record: OpinionRecord) -> str:
    return {"hand": "Tasteapp", "tag": "the file's tag"}.get(record.origin) or record.source_name or "an import"
