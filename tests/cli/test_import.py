from tests.support.import_fixtures import (
    T0,
    build_itunes_track,
    write_itunes_library,
    write_scrobbles,
    write_tagged_flac,
    write_text_file,
)


def list_song_fields(cli, *fields):
    return [tuple(song[field] for field in fields) for song in cli("songs", "--format", "json").json()]


def test_import_says_what_it_did_and_can_be_listed_and_undone(cli, tmp_path):
    output = cli("import", write_scrobbles(tmp_path / "a.csv", [("Tide", T0), ("Tide", T0), ("", T0)])).stdout
    for line in ("Songs without a file 1", "Listens added 1", "Duplicates ignored 1", "Rows skipped: no title 1"):
        assert line in " ".join(output.split())
    assert "a.csv (Last.fm or other list of listens)" in cli("imports").stdout
    assert cli("imports", "--undo", cli("imports", "--format", "json").json()[0]["id"]).exit_code == 0
    assert list_song_fields(cli, "title") == []


def test_ambiguous_dates_are_refused_with_the_way_to_choose(cli, tmp_path):
    sheet = write_text_file(tmp_path / "a.csv", "Title,Artist,Plays,Last Played\nTide,Ana,2,01/02/2024\n")
    result = cli("import", sheet)
    assert (result.exit_code, result.stderr.count("\n"), list_song_fields(cli, "plays")) == (1, 1, [])
    assert "--dates day-first" in result.stderr
    assert cli("import", sheet, "--dates", "day-first").exit_code == 0
    assert list_song_fields(cli, "plays") == [(2,)]


def test_a_missing_file_prints_one_error_line(cli, tmp_path):
    assert cli("import", tmp_path / "no.xml").stderr == "tasteapp: Cannot import no.xml: no such file or directory\n"


def test_reimporting_an_exported_csv_ignores_inferred_ratings_and_duplicates_no_count(cli, tmp_path):
    cli(
        "import",
        write_itunes_library(
            tmp_path / "a.xml",
            [build_itunes_track("=Tide", Play_Count=20), build_itunes_track("Ebb", None, None, Rating=40)],
        ),
    )
    assert cli("import", write_text_file(tmp_path / "a.csv", cli("songs", "--format", "csv").stdout)).exit_code == 0
    assert sorted(list_song_fields(cli, "title", "plays", "hand_rating")) == [("=Tide", 20, None), ("Ebb", 0, 2)]


def test_an_m3u_playlist_is_recognised(cli, tmp_path):
    cli("scan", write_tagged_flac(tmp_path / "music" / "a.flac", title="Tide").parent)
    [summary] = cli(
        "import", write_text_file(tmp_path / "a.m3u8", "music/a.flac\nmusic/b.flac\n"), "--format", "json"
    ).json()
    assert (summary["matched"], summary["playlists"], summary["skipped"]) == (1, 1, {"not in the library": 1})
    assert "(b.flac)" in summary["notes"][0]


def test_merge_forget_and_export(cli, tmp_path):
    cli(
        "import", write_itunes_library(tmp_path / "a.xml", [build_itunes_track(title, Play_Count=1) for title in "ABC"])
    )
    assert cli("merge", 1, 2).stdout == "1\n"
    assert cli("export", tmp_path / "all.json").exit_code == 0
    cli("forget", 1, 3, "--yes")
    assert list_song_fields(cli, "title") == []
    cli("import", tmp_path / "all.json")
    assert sorted(list_song_fields(cli, "title", "plays")) == [("A", 2), ("C", 1)]
