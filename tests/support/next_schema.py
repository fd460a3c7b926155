"""A schema one version after the current one, so that every existing library needs a migration."""

import shutil
from importlib.resources import files

from tasteapp.store import database
from tasteapp.store.recovery import restore


def install_next_schema(monkeypatch, temporary_directory):
    version = database.SCHEMA_VERSION + 1
    schema_directory = shutil.copytree(files("tasteapp.store") / "schema", temporary_directory / "schema")
    (schema_directory / f"v{version}_test.sql").write_text(
        "".join(f"ALTER TABLE {table} ADD COLUMN extra TEXT;" for table in ("opinions", "batches", "files", "listens"))
    )
    monkeypatch.setattr(database, "files", lambda package: schema_directory)
    for module in (database, restore):
        monkeypatch.setattr(module, "SCHEMA_VERSION", version)
