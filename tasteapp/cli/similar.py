"""`tasteapp similar`: lists a song's nearest neighbours by taste or by audio."""

import time
from pathlib import Path
from typing import Literal

import click
import numpy as np

from tasteapp.cli.output import SONG_ID, build_song_records, create_format_option, print_records
from tasteapp.worker.session import LibrarySession


@click.command()
@click.argument("song_id", metavar="ID", type=SONG_ID)
@click.option("-n", "count", type=click.IntRange(min=0), default=10, show_default=True, help="How many songs.")
@click.option("--by", type=click.Choice(["taste", "sound"], case_sensitive=False), default="taste", show_default=True)
@create_format_option("table", "json", "csv")
@click.pass_obj
def command(data_directory: Path, song_id: int, count: int, by: Literal["taste", "sound"], output_format: str) -> None:
    """List the songs most like one song, nearest first."""
    session = LibrarySession.open_up_to_date(data_directory, time.time())
    neighbours = session.inference.find_similar(session.get_row(song_id), count, by)
    records = build_song_records(session, np.array([neighbour.row for neighbour in neighbours], np.int64))
    for record, neighbour in zip(records, neighbours, strict=True):
        record["because"] = neighbour.description
    print_records(records, output_format)
