"""`tasteapp forget`: erases songs and their history."""

import time
from pathlib import Path

import click

from tasteapp.cli.output import SONG_ID, confirm_loss
from tasteapp.jobs.song_edits import FORGET_WARNING, forget_songs
from tasteapp.runtime.formatting import format_count
from tasteapp.store.database import Database
from tasteapp.store.songs import load_songs

_MAX_LISTED_TITLES = 6


@click.command("forget")
@click.argument("song_ids", nargs=-1, required=True, type=SONG_ID, metavar="ID...")
@click.option("--yes", is_flag=True, help="Do not ask before erasing.")
@click.pass_obj
def command(data_directory: Path, song_ids: tuple[int, ...], yes: bool) -> None:
    """Erase songs with their listens and ratings. Later imports do not bring those back. No file is touched."""
    with Database(data_directory) as db:
        if not yes and (songs := load_songs(db, song_ids)):
            titles = ", ".join(f"“{song.tags.title or 'Untitled'}”" for song in songs[:_MAX_LISTED_TITLES])
            ellipsis = ", …" if len(songs) > _MAX_LISTED_TITLES else ""
            confirm_loss(
                f"This forgets {format_count(len(songs), 'song')}: {titles}{ellipsis}. {FORGET_WARNING}", "Go on?"
            )
        forget_songs(db, song_ids, time.time())
    click.echo(f"Forgot {format_count(len(set(song_ids)), 'song')}", err=True)
