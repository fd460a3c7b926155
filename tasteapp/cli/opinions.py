"""`tasteapp opinions`: lists a song's opinion history, or restores an entry of it."""

import time
from pathlib import Path

import click

from tasteapp.cli.output import SONG_ID, create_format_option, print_json
from tasteapp.jobs.opinion_history import OpinionHistoryEntry, load_opinion_history, restore_opinion
from tasteapp.jobs.song_edits import require_songs
from tasteapp.runtime.formatting import sanitize_text
from tasteapp.store.database import Database


@click.command()
@click.argument("song_id", metavar="ID", type=SONG_ID)
@click.option("--restore", "opinion_id", type=int, metavar="NUMBER", help="Put this opinion back in effect.")
@create_format_option("table", "json")
@click.pass_obj
def command(data_directory: Path, song_id: int, opinion_id: int | None, output_format: str) -> None:
    """List a song's present and earlier stars, likes and notes, with their sources."""
    with Database(data_directory, allow_read_only=opinion_id is None) as db:
        require_songs(db, [song_id])
        if opinion_id is not None:
            restore_opinion(db, song_id, opinion_id, time.time())
        entries = load_opinion_history(db, song_id)
    if output_format == "json":
        print_json([entry._asdict() for entry in entries])
    elif entries:
        click.echo("\n".join(["Number  Date        State      Opinion", *map(_format_entry, entries)]))
    else:
        click.echo(f"The song with id {song_id} has no stars, like or note.", err=True)


def _format_entry(entry: OpinionHistoryEntry) -> str:
    date = time.strftime("%Y-%m-%d", time.localtime(max(entry.at, 0)))
    state = "in effect" if entry.in_effect else "earlier"
    return sanitize_text(f"{entry.id:>6}  {date}  {state:<9}  {entry.format_value()}, from {entry.source}")
