"""`tasteapp scan`: adds and rescans music directories."""

import time
from collections.abc import Iterable
from pathlib import Path

import click

from tasteapp.cli.output import open_progress_bar
from tasteapp.domain.files import ScanProblem, escape_undecodable_path
from tasteapp.jobs.backups import back_up_if_due
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.runtime.errors import UserError
from tasteapp.runtime.formatting import sanitize_text
from tasteapp.store.database import Database
from tasteapp.store.music_directories import list_music_directories


@click.command()
@click.argument("directories", nargs=-1, type=click.Path(path_type=Path, readable=False), metavar="[FOLDER]...")
@click.pass_obj
def command(data_directory: Path, directories: tuple[Path, ...]) -> None:
    """Add or rescan music folders. With none, rescan all that are known."""
    with Database(data_directory) as db, open_progress_bar() as progress:
        if not directories and not list_music_directories(db):
            raise UserError("No music folder is known yet; name one, as in `tasteapp scan ~/Music`")
        back_up_if_due(db, progress, time.time())
        report = scan_library(db, progress, directories)
    print_problems(report.problems)
    print_problems(
        ScanProblem(path, "It is offline; its songs keep their history") for path in report.offline_directories
    )
    click.echo(report.format_summary())


def print_problems(problems: Iterable[ScanProblem]) -> None:
    for path, cause in problems:
        click.echo(sanitize_text(f"{escape_undecodable_path(path)}: {cause}"), err=True)
