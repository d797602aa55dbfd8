"""Waiting for an event. The limit only ends a test that has failed."""

import time

LIMIT = 60


def wait_until(has_happened, what, limit=LIMIT):
    deadline = time.monotonic() + limit
    while not has_happened():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {limit} s for {what}")
        time.sleep(0.01)
