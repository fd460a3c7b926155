"""`tasteapp hide`: sets or clears the hidden flag of songs."""

from pathlib import Path

import click

from tasteapp.cli.output import SONG_ID
from tasteapp.jobs.song_edits import hide_songs
from tasteapp.runtime.formatting import format_count
from tasteapp.store.database import Database


@click.command("hide")
@click.argument("song_ids", nargs=-1, required=True, type=SONG_ID, metavar="ID...")
@click.option("--undo", is_flag=True, help="Show them again.")
@click.pass_obj
def command(data_directory: Path, song_ids: tuple[int, ...], undo: bool) -> None:
    """Keep songs out of views and mixes. Their history stays."""
    with Database(data_directory) as db:
        hide_songs(db, song_ids, hidden=not undo)
    click.echo(f"{'Brought back' if undo else 'Hid'} {format_count(len(set(song_ids)), 'song')}", err=True)
