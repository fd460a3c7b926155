"""Tasteapp's own export: one JSON object that holds the library's tables. See docs/reference/export-format.md."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Annotated

import msgspec

from tasteapp.domain.imports import Cell, ParsedImport, TableRows
from tasteapp.runtime.errors import UserError
from tasteapp.sources.formats.base import ImportFormat
from tasteapp.sources.parsing.documents import Document

EXPORT_VERSION = 1
_BATCH_ROWS = 10_000


class _Table(msgspec.Struct):
    columns: Annotated[list[str], msgspec.Meta(min_length=1)]
    rows: list[msgspec.Raw]


class _Version(msgspec.Struct):
    tasteapp_export: int


class _Export(_Version):
    exported_at: float
    tables: dict[str, _Table]


def write_export(file: IO[bytes], tables: Iterable[TableRows], now: float) -> None:
    """Write one row per line, in batches, so that exports can be diffed and memory use is bounded."""
    encode = msgspec.json.Encoder().encode
    file.write(b'{"tasteapp_export": %d, "exported_at": %s, "tables": {' % (EXPORT_VERSION, encode(now)))
    for index, (name, columns, rows) in enumerate(tables):
        file.write(b'%s\n%s: {"columns": %s, "rows": [' % (b"," * bool(index), encode(name), encode(columns)))
        remaining, separator = iter(rows), b"\n"
        while batch := list(islice(remaining, _BATCH_ROWS)):
            file.write(separator + b",\n".join(map(encode, batch)))
            separator = b",\n"
        file.write(b"]}")
    file.write(b"\n}}\n")


def _read_export(document: Document, parsed_import: ParsedImport) -> None:
    content = document.read_utf8()
    if msgspec.json.decode(content, type=_Version).tasteapp_export > EXPORT_VERSION:
        raise UserError("it was made by a newer Tasteapp; update Tasteapp to import it")
    export = msgspec.json.decode(content, type=_Export)
    parsed_import.library, parsed_import.as_of = "tasteapp:", export.exported_at
    parsed_import.tables = [
        TableRows(name, table.columns, _decode_rows(document, table.rows)) for name, table in export.tables.items()
    ]


def _decode_rows(document: Document, rows: list[msgspec.Raw]) -> Iterator[Sequence[Cell]]:
    for start in range(0, len(rows), _BATCH_ROWS):
        document.on_progress(start, len(rows))
        batch = b",".join(rows[start : start + _BATCH_ROWS])
        yield from msgspec.json.decode(b"[%b]" % batch, type=list[tuple[Cell, ...]])


FORMAT = ImportFormat("tasteapp", "Tasteapp export", lambda file: file.is_json_with("tasteapp_export"), _read_export)
