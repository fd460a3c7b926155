"""The PostgreSQL implementation of `Database`."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, ClassVar

import msgspec
import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from tasteapp.runtime.errors import UserError
from tasteapp.service.storage.database import CHUNK_ROWS, Database, Row

_MIGRATION_LOCK_ID = 0x7A57E
_CONNECT_TIMEOUT_SECONDS = 5
# A query outside a transaction is a key lookup. Planning it takes as long as running it, so its generic plan is cached,
# and that plan must not scan a table. A transaction may be a bulk operation, so it gets custom plans.
_LOOKUP_SETTINGS = """SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;
SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan"""
_BULK_SETTINGS = """SET LOCAL enable_bitmapscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on;
SET LOCAL plan_cache_mode = force_custom_plan"""


class PostgresDatabase(Database):
    is_remote = True
    schema_substitutions: ClassVar = {"id": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "clustered": ""}
    begin_write_sql = f"BEGIN; {_BULK_SETTINGS}"
    begin_snapshot_sql = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_BULK_SETTINGS}"
    transient_errors = psycopg.OperationalError, psycopg.errors.InsufficientPrivilege

    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            self._connection_options: dict[str, Any] = {
                "connect_timeout": _CONNECT_TIMEOUT_SECONDS,
                "client_encoding": "UTF8",
            } | conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            raise UserError("--database is not a valid PostgreSQL URL") from None  # the cause may quote a password

    def has_tables(self) -> bool:
        return bool(self.execute("SELECT 1 FROM pg_tables WHERE tablename = 'pool' AND schemaname = current_schema()"))

    def acquire_migration_lock(self) -> None:
        self.execute("SELECT pg_advisory_xact_lock(?)", _MIGRATION_LOCK_ID)

    def iter_chunks(self, sql: str) -> Iterable[list[Row]]:
        self._get_connection().execute("SET LOCAL enable_seqscan = on; SET LOCAL cursor_tuple_fraction = 1")
        with self._get_connection().cursor("chunks", binary=True) as cursor:
            cursor.execute(sql)
            yield from iter(lambda: cursor.fetchmany(CHUNK_ROWS), [])

    def erase_deleted_rows(self) -> None:
        """Autovacuum does this."""

    def _get_connection(self) -> psycopg.Connection[Row]:
        connection: psycopg.Connection[Row] | None = getattr(self._local, "connection", None)
        if connection is None or connection.closed:
            connection = self._local.connection = psycopg.connect(autocommit=True, **self._connection_options)
            self._local.cursor = connection.execute(_LOOKUP_SETTINGS)
        return connection

    def _execute(self, sql: str, parameters: Row) -> list[Row]:
        connection = self._get_connection()
        is_outside_transaction = connection.pgconn.transaction_status == TransactionStatus.IDLE
        values = [_format_integer_array(value) for value in parameters]
        try:
            cursor = self._local.cursor.execute(_translate_sql(sql), values)
        except psycopg.OperationalError:
            # After a server restart, each thread's first statement fails on its stale connection. Retry it once.
            if not (is_outside_transaction and connection.closed):
                raise
            cursor = self._get_connection().execute(_translate_sql(sql), values)
        rows: list[Row] = [] if cursor.rownumber is None else cursor.fetchall()
        return rows

    def _insert_rows(self, table: str, columns: str, rows: Sequence[Row], on_conflict: str) -> None:
        # One statement for all the rows is several times faster than one for each.
        names = columns.split(", ")
        records = msgspec.json.encode([dict(zip(names, row, strict=True)) for row in rows]).decode()
        source = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, ?::json)"
        self._execute(f"INSERT INTO {table} ({columns}) {source} ON CONFLICT {on_conflict}", (records,))


def _format_integer_array(parameter: object) -> object:
    """Return a list of integers as an array literal, and any other value unchanged. psycopg's list adapter is slow."""
    if isinstance(parameter, list) and parameter and isinstance(parameter[0], int):
        return f"{{{msgspec.json.encode(parameter)[1:-1].decode()}}}"
    return parameter


@cache
def _translate_sql(sql: str) -> str:
    return sql.replace("IN (?*)", "= ANY(?)").replace("?", "%s")
