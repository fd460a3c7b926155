"""`tasteapp analyse`: runs audio analysis on the library or on one file."""

import time
from pathlib import Path

import click

from tasteapp.cli.output import open_progress_bar, print_json
from tasteapp.runtime.formatting import sanitize_text


@click.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.pass_obj
def command(data_directory: Path, file: Path | None) -> None:
    """Analyse the sound of songs that lack it, or print the attributes of one recording or score."""
    if file:
        from tasteapp.audio.analysis.file_analysis import analyse_file

        print_json(analyse_file(file).to_dict())
    else:
        _analyse_library(data_directory)


def _analyse_library(data_directory: Path) -> None:
    from tasteapp.jobs.audio_analysis import analyse_library
    from tasteapp.store.database import Database

    with Database(data_directory) as db, open_progress_bar() as progress:
        report = analyse_library(db, progress, time.time())
    for line in (*report.decode_errors, report.format_summary()):
        click.echo(sanitize_text(line), err=True)
