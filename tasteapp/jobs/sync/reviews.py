"""Fetches, votes on, publishes and deletes reviews. Each function opens its own connection to the service."""

from pathlib import Path

from tasteapp.domain.service_protocol import MAX_REVIEW_LENGTH, Review, Vote
from tasteapp.jobs.sync.service_client import ServiceClient
from tasteapp.jobs.sync.synchroniser import require_connection
from tasteapp.runtime.errors import UserError

REVIEW_PAGE_SIZE = 20


def fetch_reviews(data_directory: Path, item: str | None, author: str | None = None, offset: int = 0) -> list[Review]:
    with ServiceClient(require_connection(data_directory)) as client:
        return client.fetch_reviews(item=item, author=author, count=REVIEW_PAGE_SIZE, offset=offset)[:REVIEW_PAGE_SIZE]


def vote_on_review(data_directory: Path, review_id: str, vote: Vote | None) -> None:
    with ServiceClient(require_connection(data_directory)) as client:
        client.submit_vote(review_id, vote)


def publish_review(data_directory: Path, item: str, text: str, stars: float | None, pen_name: str) -> None:
    if not 0 < len(text.strip()) <= MAX_REVIEW_LENGTH:
        raise UserError(f"A review has from 1 to {MAX_REVIEW_LENGTH:,} characters")
    with ServiceClient(require_connection(data_directory)) as client:
        client.publish_review(item, text.strip(), stars, pen_name.strip() or None)


def delete_review(data_directory: Path, item: str) -> None:
    with ServiceClient(require_connection(data_directory)) as client:
        client.delete_feedback("review", [item])
