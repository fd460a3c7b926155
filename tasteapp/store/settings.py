"""Typed settings, stored as JSON in the `settings` table."""

from dataclasses import dataclass

import msgspec

from tasteapp.store.database import Database


@dataclass(frozen=True)
class Setting[Value]:
    """A setting's stored name, type and default. Each is declared in the module that uses it.

    A stored value that does not decode as `value_type` is read as `default`, so renaming a field of that type loses
    data. tests/store/test_stored_names.py pins the names.
    """

    name: str
    value_type: type[Value]
    default: Value

    def read(self, db: Database) -> Value:
        stored = db.execute("SELECT value FROM settings WHERE name = ?", [self.name]).fetchone()
        return self.decode_value(stored[0] if stored else None)

    def decode_value(self, encoded: str | None) -> Value:
        """Return `default` if `encoded` is None or is not valid JSON of `value_type`."""
        try:
            return self.default if encoded is None else msgspec.json.decode(encoded, type=self.value_type)
        except msgspec.DecodeError:
            return self.default

    def write(self, db: Database, value: Value) -> None:
        with db.write_transaction("settings"):
            db.table("settings").insert({"name": self.name, "value": msgspec.json.encode(value).decode()}, replace=True)


def load_encoded_settings(db: Database) -> dict[str, str]:
    """Map each stored setting's name to the JSON that `Setting.decode_value` accepts."""
    return dict(db.execute("SELECT name, value FROM settings"))
