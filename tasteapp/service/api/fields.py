"""Field types and base classes that several requests and responses share."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator
from pydantic_core import PydanticCustomError

from tasteapp.domain.service_protocol import (
    MAX_BATCH_ROWS,
    MAX_KEY_LENGTH,
    MAX_NAME_LENGTH,
    MAX_REVIEW_LENGTH,
    TOKEN_USER,
)
from tasteapp.runtime.array_types import SECONDS_PER_DAY
from tasteapp.service.api.errors import ApiError
from tasteapp.service.storage.catalogue import Listing
from tasteapp.service.vocabulary import LISTENER_KEY_PREFIX, ItemType, Purpose

_MIN_TIME = datetime(1900, 1, 1, tzinfo=UTC).timestamp()
_MIN_MILLISECOND_TIME = 1e11  # as seconds, this is the year 5138
_MAX_TIME = 1e13
_MAX_CLOCK_SKEW = SECONDS_PER_DAY
_NUMERIC_TIME = re.compile(r"\d{9,13}(\.\d+)?")  # eight digits are an ISO 8601 date
_NUMERIC_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_WITHOUT_NUL = r"[^\x00]+$"
_ITEM_PATTERN, _PERSON_PATTERN, _CONCERT_PATTERN, _TEXT_PATTERN = (
    f"^{prefix}{_WITHOUT_NUL}" for prefix in (f"({'|'.join(ItemType.__members__)}):", "person:", "concert:", "")
)
PATTERN_MESSAGES = {
    _ITEM_PATTERN: f"should be type:id, with a type of {', '.join(ItemType.__members__)}; an artist is a person",
    _PERSON_PATTERN: "should be person:id",
    _CONCERT_PATTERN: "should be concert:id",
    _TEXT_PATTERN: "should be text, not empty and without NUL",
}


def _parse_time(value: object) -> float:
    """Return Unix seconds."""
    if isinstance(value, int) and _NUMERIC_DATE.fullmatch(str(min(value, _MAX_TIME))):
        raise PydanticCustomError(
            "time", "could be a date or Unix seconds in 1970; send a date as text, such as 2023-11-14"
        )
    if isinstance(value, str) and _NUMERIC_TIME.fullmatch(value):
        value = float(value)
    elif isinstance(value, str):
        try:
            parsed = datetime.fromisoformat(value)
        except ValueError:
            raise PydanticCustomError("time", "should be Unix seconds or an ISO 8601 time") from None
        value = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    if not isinstance(value, int | float) or isinstance(value, bool) or not _MIN_TIME <= value < _MAX_TIME:
        raise PydanticCustomError("time", "should be Unix seconds or an ISO 8601 time, from 1900 on")
    return value / 1000 if value >= _MIN_MILLISECOND_TIME else float(value)


def _reject_listener_key(key: str) -> str:
    """Evidence of a listener would give them an item embedding, whose nearest neighbours reveal their favourites."""
    if key.startswith(LISTENER_KEY_PREFIX):
        message = "is a listener, who can be compared with people but not rated, described or claimed"
        raise PydanticCustomError("listener_key", message)
    return key


class Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


_Row = TypeVar("_Row")
# Not a `type` statement: Pydantic would publish each use of one as a named OpenAPI schema.
Batch = Annotated[list[_Row], Field(max_length=MAX_BATCH_ROWS)]
UserId = Annotated[
    str, Field(min_length=1, max_length=1000, description=f'Opaque text; "{TOKEN_USER}" with a personal token.')
]
ItemKey = Annotated[str, Field(pattern=_ITEM_PATTERN, max_length=MAX_KEY_LENGTH, examples=["person:name:Nina Simone"])]
WritableItemKey = Annotated[ItemKey, AfterValidator(_reject_listener_key)]
PersonKey = Annotated[
    str, Field(pattern=_PERSON_PATTERN, max_length=MAX_KEY_LENGTH), AfterValidator(_reject_listener_key)
]
ConcertKey = Annotated[str, Field(pattern=_CONCERT_PATTERN, max_length=MAX_KEY_LENGTH)]
ShortText = Annotated[str, Field(pattern=_TEXT_PATTERN, max_length=MAX_NAME_LENGTH)]
LongText = Annotated[str, Field(pattern=_TEXT_PATTERN, max_length=MAX_REVIEW_LENGTH)]
UnitValue = Annotated[float, Field(ge=0, le=1)]
ResultCount = Annotated[int, Field(ge=1, le=MAX_BATCH_ROWS)]
Timestamp = Annotated[float, PlainValidator(_parse_time, json_schema_input_type=float | str)]
ItemTypeName = Literal["composition", "recording", "performance", "album", "person", "concert", "venue"]
PurposeName = Literal["stream", "live", "perform"]


class AboutUser(Body):
    user: UserId


class PurposeRequest(AboutUser):
    purpose: PurposeName | None = None

    def resolve_purpose(self) -> Purpose:
        return Purpose[self.purpose or "stream"]


@dataclass
class Named:
    item: str
    name: str | None
    by: str | None

    @classmethod
    def from_listing(cls, listing: Listing, **subclass_fields: object) -> Self:
        return cls(listing.key, listing.name, listing.credit, **subclass_fields)


def resolve_event_time(time: float | None, now: float, *field_path: str | int) -> float:
    """Return `time`, defaulting to and capped at `now`. Raise a 422 if it is more than _MAX_CLOCK_SKEW ahead."""
    if time is not None and time > now + _MAX_CLOCK_SKEW:
        raise ApiError(HTTPStatus.UNPROCESSABLE_CONTENT, "is in the future", *field_path, "time")
    return now if time is None else min(time, now)
