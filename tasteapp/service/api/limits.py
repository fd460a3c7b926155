"""Request size and rate limits. The defaults are far above what loading a whole catalogue needs."""

from dataclasses import dataclass
from http import HTTPStatus

from cachetools import LRUCache

from tasteapp.service.api.errors import ApiError
from tasteapp.service.storage.access import Caller

MAX_BODY_BYTES = 64 << 20
_BURST_SECONDS = 30.0  # the capacity of a bucket, in seconds at the permitted rate
_TOKEN_REQUEST_SHARE, _TOKEN_BYTE_SHARE = 0.005, 0.05  # the rates of a personal token, relative to those of an app
_MAX_TRACKED_CALLERS = 100_000


@dataclass(frozen=True)
class Limits:
    calls_per_second: float = 10_000
    bytes_per_second: float = 100e6
    new_users_per_day: int = 2_000_000
    questions_per_week: int = 5


class RateLimiter:
    """A leaky bucket for each caller, within one process. Not thread-safe: use it on the event loop."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._empty_times: LRUCache[Caller, float] = LRUCache(_MAX_TRACKED_CALLERS)

    def record_usage(self, caller: Caller, now: float, *, request_count: int = 0, byte_count: int = 0) -> None:
        """Add to the caller's bucket. Raise a 429 instead if `request_count` is positive and the bucket is full."""
        level_seconds = max(self._empty_times.get(caller, now) - now, 0)
        if request_count and level_seconds >= _BURST_SECONDS:
            wait_seconds = level_seconds - _BURST_SECONDS + 1
            raise ApiError(HTTPStatus.TOO_MANY_REQUESTS, "too many calls", retry_after_seconds=wait_seconds)
        request_share, byte_share = (_TOKEN_REQUEST_SHARE, _TOKEN_BYTE_SHARE) if caller.is_personal else (1, 1)
        level_seconds += request_count / (self._limits.calls_per_second * request_share)
        self._empty_times[caller] = now + level_seconds + byte_count / (self._limits.bytes_per_second * byte_share)
