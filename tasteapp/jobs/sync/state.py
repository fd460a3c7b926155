"""The cached result of the last sync. The window imports this at startup, so it must not import the HTTP client."""

from dataclasses import dataclass, field
from pathlib import Path

from tasteapp.domain.service_protocol import Discovery, ItemType
from tasteapp.store.derived_cache import load_derived, save_derived

_CACHE_NAME = "sync"


@dataclass(frozen=True)
class SyncState:
    synced_at: float | None = None
    error_message: str | None = None
    sent_count: int = 0  # by the last sync
    withdrawn_count: int = 0
    recommendations_fetched_at: float | None = None
    recommendations_revision: int | None = None  # the revision of the topic "songs" at that fetch
    changes_since_fetch: int = 0
    prediction_count: int = 0
    recommendations: dict[ItemType, list[Discovery]] = field(default_factory=dict)
    erasure_message: str | None = None  # set only by the sync that completes a pending erasure

    @staticmethod
    def load_cached(data_directory: Path) -> SyncState:
        return load_derived(data_directory, _CACHE_NAME, SyncState) or SyncState()

    def save_to_cache(self, data_directory: Path) -> None:
        save_derived(data_directory, _CACHE_NAME, self)
