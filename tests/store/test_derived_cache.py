from tasteapp.catalogue.catalogue import Catalogue
from tasteapp.catalogue.snapshot import Snapshot
from tasteapp.domain.songs import Song, Tags
from tasteapp.store.derived_cache import load_derived, save_derived


def test_a_catalogue_round_trips(tmp_path):
    save_derived(tmp_path, "catalogue", Catalogue.build_from_songs([Song(7, Tags("Jóga", "Björk", year=1997))]))
    cached = load_derived(tmp_path, "catalogue", Catalogue)
    assert (cached.ids[0], cached.title[0], cached.year[0]) == (7, "Jóga", 1997)
    assert cached.groups["artist"].names[0] == "Björk"


def test_a_damaged_missing_or_differently_shaped_file_is_ignored(tmp_path):
    assert load_derived(tmp_path, "catalogue", Catalogue) is None
    save_derived(tmp_path, "catalogue", Catalogue.build_from_songs([]))
    assert load_derived(tmp_path, "catalogue", Snapshot) is None
    file = tmp_path / "derived" / "catalogue"
    file.write_bytes(file.read_bytes()[:-9])
    assert load_derived(tmp_path, "catalogue", Catalogue) is None
