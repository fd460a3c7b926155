"""Parses and stores hand ratings."""

from tasteapp.domain.opinions import MAX_STARS, MIN_STARS, Opinion, Subject
from tasteapp.runtime.errors import UserError
from tasteapp.store.database import Database
from tasteapp.store.opinions import add_opinions


def parse_stars(text: str) -> float | None:
    """Parse 1 to 5 stars in steps of 0.5, with a decimal point or comma. Return None for "clear"."""
    if text.lower() == "clear":
        return None
    try:
        stars = float(text.replace(",", "."))
    except ValueError:
        stars = 0
    if not MIN_STARS <= stars <= MAX_STARS or stars % 0.5:
        raise UserError(f"Stars run from 1 to 5 in halves, or “clear”; {text!r} is none of these")
    return stars


def rate_song(db: Database, song_id: int, stars: float | None, now: float) -> None:
    if not add_opinions(db, [Opinion(Subject("song", song_id), "stars", stars, now)]):
        raise UserError(f"There is no song with id {song_id}")
