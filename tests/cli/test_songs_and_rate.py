import csv
import io
import os
import subprocess
import sys

import pytest

from tasteapp.domain.songs import Tags
from tests.support.factories import create_songs, write_audio

EXPECTED_FIELDS = "id title artist album path available plays skips hand_rating rating low high confidence sound"


def test_songs_lists_the_documented_fields(cli, db):
    create_songs(db, [Tags("Air")])
    (song,) = cli("songs", "--format", "json").json()
    assert list(song) == EXPECTED_FIELDS.split()
    assert (song["title"], song["artist"], song["available"], song["hand_rating"]) == ("Air", None, False, None)
    assert 1 <= song["low"] <= song["rating"] <= song["high"] <= 5


def test_an_empty_library_is_an_empty_array(cli):
    assert cli("songs", "--format", "json").json() == []


def test_a_hand_rating_is_the_rating_until_it_is_cleared(cli, db):
    create_songs(db, [Tags("Air"), Tags("Live")])
    assert cli("rate", 1, "4.5").exit_code == 0
    (song,) = cli("songs", "-live", "--format", "json").json()
    assert song["rating"] == song["hand_rating"] == 4.5
    cli("rate", 1, "clear")
    assert cli("songs", "is:rated", "--format", "json").json() == []


@pytest.mark.parametrize(
    "line",
    ["rate 1 6", "rate 1 -1", "rate 1 nan", "rate 1 3.3", "rate 9 3", "rate x 3", f"rate {10**30} 3", "songs rating:x",
     "songs --formt json", "dance"],
)  # fmt: skip
def test_invalid_input_prints_one_error_line_and_changes_nothing(cli, db, line):
    create_songs(db, [Tags("Air")])
    result = cli(*line.split())
    assert result.exit_code
    assert (result.stdout, len(result.stderr.splitlines()), db["opinions"].count) == ("", 1, 0)


def test_titles_stay_text_in_a_terminal_and_a_spreadsheet(cli, db):
    create_songs(db, [Tags("=1+1\x1b[31m\nred")])
    assert "\x1b" not in cli("songs").stdout
    (song,) = csv.DictReader(io.StringIO(cli("songs", "--format", "csv").stdout))
    assert not song["title"].startswith("=")


def test_the_commands_do_not_load_qt(tmp_path):
    write_audio(tmp_path / "music" / "air.flac")
    script = """
import sys
from tasteapp.cli.main import run
for line in ("--help", "scan music", "songs", "rate 1 4", "why 1", "mix -n 1", "export out.zip", "import out.zip"):
    assert run(["--data", "data", *line.split()]) == 0, line
assert "PySide6" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("output_format", ["csv", "table", "json"])
def test_standard_output_is_utf_8_in_an_ascii_locale(db, output_format):
    create_songs(db, [Tags("Tië")])
    command = [sys.executable, "-m", "tasteapp", "--data", db.data_directory, "songs", "--format", output_format]
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Tië".encode() in subprocess.check_output(command, env=environment)


def test_opinion_messages_identify_a_song_by_its_id(cli, db):
    create_songs(db, [Tags("Air")])
    assert cli("opinions", 1).stderr == "The song with id 1 has no stars, like or note.\n"
    assert "The song with id 1 has no opinion number 7;" in cli("opinions", 1, "--restore", 7).stderr
