"""Logging for the server and its fit processes. Messages never contain user identifiers, secrets or request bodies."""

import logging


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger(__package__).setLevel(logging.INFO)
