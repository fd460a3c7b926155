"""`tasteapp relink`: assigns a file to a song."""

import time
from pathlib import Path

import click

from tasteapp.cli.output import SONG_ID, confirm_loss
from tasteapp.jobs.scan.music_directories import get_relink_warning, relink_song
from tasteapp.runtime.formatting import sanitize_text
from tasteapp.store.database import Database


@click.command()
@click.argument("song_id", metavar="ID", type=SONG_ID)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Join two histories without asking.")
@click.pass_obj
def command(data_directory: Path, song_id: int, file: Path, yes: bool) -> None:
    """Make FILE the file of a song that has lost its own, or never had one."""
    with Database(data_directory) as db:
        if not yes and (warning := get_relink_warning(db, song_id, file)):
            confirm_loss(warning, "Go on?")
        click.echo(sanitize_text(relink_song(db, song_id, file, time.time())))
