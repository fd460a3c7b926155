"""Apps, their API keys, and personal tokens. A secret has 256 random bits, so its unsalted SHA-256 is safe to store."""

import hashlib
import secrets
from typing import NamedTuple

from tasteapp.runtime.errors import UserError
from tasteapp.service.storage.database import Database


class Caller(NamedTuple):
    app: int
    profile: int | None = None  # set for a personal token
    user_hash: str | None = None  # likewise

    @property
    def is_personal(self) -> bool:
        return self.profile is not None


def get_or_create_app(db: Database, name: str) -> int:
    if not name.strip() or not name.isprintable():
        raise UserError("an app needs a printable name")
    db.insert_rows("apps", "name", [(name.strip(),)])
    return get_app_id(db, name)


def get_app_id(db: Database, name: str) -> int:
    app: int | None = db.fetch_value("SELECT id FROM apps WHERE name = ?", name.strip())
    if app is None:
        raise UserError(f"there is no app named {name!r}")
    return app


def get_app_name(db: Database, app: int) -> str:
    return str(db.fetch_value("SELECT name FROM apps WHERE id = ?", app))


def list_apps(db: Database) -> list[tuple[str, int, int]]:
    """Return each app's name, key count and user count."""
    return db.execute(
        """SELECT name, (SELECT count(*) FROM credentials WHERE app = apps.id AND profile IS NULL),
        (SELECT count(*) FROM profiles WHERE app = apps.id) FROM apps ORDER BY name"""
    )


def create_credential(db: Database, app: int, profile: int | None = None) -> str:
    """Return a new API key or, with `profile`, a new personal token."""
    secret = f"{'key' if profile is None else 'token'}_{secrets.token_urlsafe(32)}"
    db.insert_rows("credentials", "digest, app, profile", [(_hash_secret(secret), app, profile)])
    return secret


def find_caller(db: Database, secret: str) -> Caller | None:
    sql = (
        "SELECT c.app, c.profile, p.person FROM credentials c LEFT JOIN profiles p ON p.id = c.profile WHERE digest = ?"
    )
    return next((Caller(*row) for row in db.execute(sql, _hash_secret(secret))), None)


def has_token(db: Database, profile: int) -> bool:
    return bool(db.execute("SELECT 1 FROM credentials WHERE profile = ? LIMIT 1", profile))


def revoke_credentials(db: Database, secret_or_app_name: str) -> int:
    """Return the number revoked. An app's tokens are revoked with its keys, since a key can create tokens."""
    sql = "DELETE FROM credentials WHERE digest = ? OR app IN (SELECT id FROM apps WHERE name = ?) RETURNING 1"
    if not (revoked := db.execute(sql, _hash_secret(secret_or_app_name), secret_or_app_name)):
        raise UserError("the argument is neither a valid key or token, nor the name of an app that has one")
    return len(revoked)


def revoke_tokens(db: Database, profile: int) -> int:
    return len(db.execute("DELETE FROM credentials WHERE profile = ? RETURNING 1", profile))


def _hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
