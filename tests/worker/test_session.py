"""The cache of `LibrarySession`."""

from contextlib import closing

from tasteapp.domain.songs import Tags
from tasteapp.worker.session import LibrarySession
from tests.support.factories import NOW, create_songs


def test_a_cached_value_is_recomputed_only_for_another_dependency(db, data_directory):
    create_songs(db, [Tags("Air")])
    session = LibrarySession.open_up_to_date(data_directory, NOW)
    with closing(session.db):
        catalogue, history = session.evidence.catalogue, session.evidence.history
        assert session.get_or_compute("key", catalogue, lambda: 1) == 1
        session.refresh_snapshot(NOW)
        assert session.get_or_compute("key", catalogue, lambda: 2) == 1
        assert session.get_or_compute("key", history, lambda: 3) == 3
