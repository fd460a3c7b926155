"""The directories and genres whose songs are excluded from training and from mixes."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tasteapp.catalogue.catalogue import Catalogue
from tasteapp.catalogue.text_columns import TextColumn
from tasteapp.domain.names import make_name_key
from tasteapp.runtime.array_types import BoolArray
from tasteapp.store.database import Database
from tasteapp.store.settings import Setting


@dataclass(frozen=True)
class ExclusionRules:
    """The field names are stored in the `left_out` setting."""

    folders: tuple[str, ...] = ()
    genres: tuple[str, ...] = ()


EXCLUSION_RULES = Setting("left_out", ExclusionRules, ExclusionRules())
MIX_SPOKEN = Setting("mix_spoken", bool, False)
"""Whether mixes include audiobooks and podcasts."""


def compute_exclusion_mask(db: Database, catalogue: Catalogue) -> BoolArray:
    rules = EXCLUSION_RULES.read(db)
    exclusion_mask = np.zeros(len(catalogue), bool)
    for directory in rules.folders:
        exclusion_mask |= _compute_prefix_mask(catalogue.path, str(Path(directory)).rstrip(os.sep) + os.sep)
    genres = catalogue.groups["genre"]
    codes = [code for genre in rules.genres if (code := genres.find_code(make_name_key(genre))) is not None]
    exclusion_mask[genres.member_rows[np.isin(genres.member_codes, codes)]] = True
    return exclusion_mask


def _compute_prefix_mask(column: TextColumn, prefix: str) -> BoolArray:
    texts = column.values
    codes = np.arange(len(texts))
    for offset, byte in enumerate(prefix.encode(errors="replace")):
        codes = codes[texts.buffer[texts.offsets[codes] + offset] == byte]
    return np.isin(column.codes, codes)
