"""`tasteapp rate`: sets or clears a hand rating."""

import time
from pathlib import Path

import click

from tasteapp.cli.output import SONG_ID
from tasteapp.jobs.opinions import parse_stars, rate_song
from tasteapp.store.database import Database


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("song_id", metavar="ID", type=SONG_ID)
@click.argument("stars")
@click.pass_obj
def command(data_directory: Path, song_id: int, stars: str) -> None:
    """Give a song 1 to 5 STARS, halves included. "clear" takes a hand rating away."""
    with Database(data_directory) as db:
        rate_song(db, song_id, parse_stars(stars), time.time())
