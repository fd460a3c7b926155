"""Functions for other processes to run, which must be importable there."""

import itertools
import time


def count_until_cancelled(db, progress):
    for done in itertools.count():
        progress("counting", done, 0)
        time.sleep(0.01)


def divide_by_zero(session):
    return 1 / 0
