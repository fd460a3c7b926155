"""`tasteapp merge`: merges songs without files, and links songs with files as one recording."""

from pathlib import Path

import click

from tasteapp.cli.output import SONG_ID, confirm_loss
from tasteapp.jobs.song_edits import describe_merge_loss, merge_selected_songs
from tasteapp.store.database import Database
from tasteapp.store.songs import load_songs


@click.command("merge")
@click.argument("song_ids", nargs=-1, required=True, type=SONG_ID, metavar="ID...")
@click.option("--yes", is_flag=True, help="Merge songs with conflicting opinions without asking.")
@click.pass_obj
def command(data_directory: Path, song_ids: tuple[int, ...], yes: bool) -> None:
    """Make one song of several, with all their history, and print its id."""
    with Database(data_directory) as db:
        if not yes and (warning := describe_merge_loss(db, song_ids)):
            confirm_loss(warning, "Merge them?")
        target_id = merge_selected_songs(db, song_ids)
        remaining_count = len(load_songs(db, song_ids))
    if remaining_count > 1:
        click.echo(f"Linked {remaining_count:,} songs as one recording; each keeps its own file and stars.", err=True)
    has_merged = remaining_count < len(set(song_ids))
    click.echo("Merged into the song with id " if has_merged else "The main song has id ", err=True, nl=False)
    click.echo(target_id)
