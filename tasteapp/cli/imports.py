"""`tasteapp imports`: lists import batches, or removes one."""

import sys
import time
from pathlib import Path

import click

from tasteapp.cli.output import confirm_loss, create_format_option, print_json
from tasteapp.jobs.imports.importer import undo_import
from tasteapp.runtime.formatting import sanitize_text
from tasteapp.runtime.progress import ignore_progress
from tasteapp.sources.formats.registry import get_format_title
from tasteapp.store.database import Database
from tasteapp.store.import_batches import list_batches
from tasteapp.store.recovery.backups import create_backup


@click.command("imports")
@click.option("--undo", type=click.IntRange(0, 2**62), metavar="NUMBER", help="Take back all that this import added.")
@click.option("--yes", is_flag=True, help="Undo without asking.")
@create_format_option("table", "json")
@click.pass_obj
def command(data_directory: Path, undo: int | None, yes: bool, output_format: str) -> None:
    """List earlier imports, or undo one."""
    with Database(data_directory, allow_read_only=undo is None) as db:
        if undo is not None:
            if not yes:
                _confirm_or_back_up(db, undo)
            removed_count = undo_import(db, ignore_progress, undo)
            click.echo(f"Import {undo} is undone. Songs that went with it: {removed_count:,}", err=True)
        elif output_format == "json":
            print_json([batch._asdict() for batch in list_batches(db)])
        elif not (batches := list_batches(db)):
            click.echo("Nothing is imported yet; see tasteapp import --help", err=True)
        else:
            for batch in batches:
                timestamp = time.strftime("%Y-%m-%d %H:%M", time.localtime(batch.imported_at))
                description = sanitize_text(f"{batch.name} ({get_format_title(batch.format)})")
                click.echo(f"{batch.id:>4}  {timestamp}  {batch.songs:>9,} songs  {description}")


def _confirm_or_back_up(db: Database, batch_id: int) -> None:
    """Confirm the undo on a terminal. Otherwise create a backup, since scripts run the undo without `--yes`."""
    if not (batch := next((batch for batch in list_batches(db) if batch.id == batch_id), None)):
        return  # `undo_import` raises the error for an unknown `batch_id`
    if sys.stdin.isatty():
        confirm_loss(f"The listens, counts, ratings and playlists from {batch.name} are removed.", "Undo this import?")
    else:
        path = create_backup(db.conn, db.data_directory, time.time(), "recent")
        click.echo(f"Backed up first to {click.format_filename(path)}", err=True)
