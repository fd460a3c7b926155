"""The service's predictions for the library's songs."""

from collections.abc import Mapping

import numpy as np

from tasteapp.catalogue.catalogue import Catalogue
from tasteapp.domain.ratings import Ratings
from tasteapp.domain.service_protocol import Prediction, convert_unit_to_stars
from tasteapp.runtime.array_types import FloatArray
from tasteapp.store.database import Database
from tasteapp.store.sync_state import load_connection


def replace_predictions(db: Database, by_song_id: Mapping[int, Prediction], weight: float = 1.0) -> None:
    with db.write_transaction("pool"):
        db.execute("DELETE FROM predictions")
        db.conn.executemany(
            "INSERT INTO predictions SELECT id, ?2, ?3, ?4, ?5, ?6 FROM songs WHERE id = ?1",
            (
                (song_id, prediction.rating, prediction.low, prediction.high, prediction.confidence, weight)
                for song_id, prediction in by_song_id.items()
            ),
        )


def count_predictions(db: Database) -> int:
    return db.table("predictions").count


def load_service_predictions(db: Database, catalogue: Catalogue) -> Ratings | None:
    """Return None if the library is not connected, even if a restored backup contains predictions."""
    connection = load_connection(db.data_directory)
    if not connection or connection.erasing:
        return None
    stored = db.execute("SELECT song_id, rating, low, high, confidence, say FROM predictions").fetchall()
    return build_prediction_ratings(np.array(stored, float), catalogue) if stored else None


def build_prediction_ratings(stored: FloatArray, catalogue: Catalogue) -> Ratings:
    """Convert `stored`, the rows of the `predictions` table, to stars by catalogue row."""
    columns = np.full((5, len(catalogue) + 1), np.nan)  # the last column receives row -1: unknown songs
    columns[:, catalogue.find_rows(stored[:, 0])] = stored[:, 1:].T
    rating, low, high, confidence, weight = columns[:, :-1]
    # The model weights a prediction by the square root of its confidence, so `weight` is squared.
    return Ratings(
        convert_unit_to_stars(rating), convert_unit_to_stars(low), convert_unit_to_stars(high), confidence * weight**2
    )
