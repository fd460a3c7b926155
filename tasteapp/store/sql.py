"""Passing a list of any length as one SQL parameter, which avoids SQLite's limit on the number of parameters."""

import json
from collections.abc import Iterable

IN_JSON_LIST = "IN (SELECT value FROM json_each(?))"
"""A membership test whose parameter comes from `encode_json_list`."""


def encode_json_list(values: Iterable[int | str]) -> list[str]:
    """Return a parameter list with one element: `values` as a JSON array."""
    return [json.dumps(list(values), default=int)]  # `default` converts numpy integers
