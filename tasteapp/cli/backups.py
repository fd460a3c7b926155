"""`tasteapp backups`: lists, creates and restores backups, and resets the library."""

import time
from pathlib import Path

import click

from tasteapp.jobs.backups import back_up_now
from tasteapp.runtime.errors import UserError
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store.database import Database
from tasteapp.store.recovery.backups import list_backups
from tasteapp.store.recovery.restore import RESTORE_DESCRIPTION, find_latest_valid_backup, reset_library, restore_backup


@click.group(invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List, make or restore backups of the library."""
    if not context.invoked_subcommand:
        backups = list_backups(context.obj)
        for backup in backups:
            click.echo(f"{backup.number:4}  {backup.local_time_text}  {backup.kind:9}  {backup.path}")
        if not backups:
            click.echo("There are no backups yet.", err=True)


@command.command("make")
@click.pass_obj
def create_backup_command(data_directory: Path) -> None:
    """Back up now, and print where."""
    with Database(data_directory) as db:
        click.echo(back_up_now(db, ignore_progress, time.time()))


@command.command("restore", epilog=RESTORE_DESCRIPTION)
@click.argument("number", type=int, required=False)
@click.pass_obj
def restore_backup_command(data_directory: Path, number: int | None) -> None:
    """Restore backup NUMBER, or the newest sound one. The library that it replaces is kept."""
    if number is None:
        backup = find_latest_valid_backup(data_directory)
        missing_message = "no sound backup; `tasteapp backups start-afresh` begins anew"
    else:
        backup = next((backup for backup in list_backups(data_directory) if backup.number == number), None)
        missing_message = f"no backup {number}; `tasteapp backups` lists them"
    if not backup:
        raise UserError(f"There is {missing_message}")
    click.echo(restore_backup(data_directory, backup, time.time()).format_summary())


@command.command("start-afresh")
@click.pass_obj
def reset_library_command(data_directory: Path) -> None:
    """Set the library and its backups aside, and begin an empty one."""
    click.echo(reset_library(data_directory, time.time()))
