"""The fields of a `Failure` identify its cause, whatever its message contains."""

from tasteapp.runtime.errors import UserError
from tasteapp.store.database import DATABASE_FILE_NAME, Database
from tasteapp.worker.failures import capture_failure


def test_a_corrupt_library_is_a_storage_error(tmp_path):
    (tmp_path / DATABASE_FILE_NAME).write_bytes(b"not a database" * 100)
    failure = capture_failure(tmp_path, Database, tmp_path)
    assert (failure.is_storage_error, failure.error_type, failure.details) == (True, "CorruptLibraryError", None)


def test_an_os_error_is_a_storage_error_only_inside_the_data_directory(tmp_path):
    data_directory = tmp_path / "data"
    assert capture_failure(data_directory, (data_directory / "missing").read_bytes).is_storage_error
    assert not capture_failure(data_directory, (tmp_path / "data2" / "missing").read_bytes).is_storage_error


def test_a_message_that_names_the_data_directory_is_not_a_storage_error(tmp_path):
    def reject_playlist_name():
        raise UserError(f"There is already a playlist called {tmp_path}")

    assert not capture_failure(tmp_path, reject_playlist_name).is_storage_error
