"""
Shares one budget of fetched bytes among all the readers of a process.

A fetch takes five times its size in memory.
"""

import threading
import time
from weakref import WeakKeyDictionary

PROCESS_FETCH_BYTES = 16 << 20
FETCH_BYTES = 4 << 20  # more is no faster
BACKLOG_WEIGHT = 16  # against 1 for a reader that keeps up
BACKLOG_SECONDS = 5.0  # so that a busy stream does not lose its share each time it catches up

_lock = threading.Lock()
_weights: WeakKeyDictionary["FetchShare", int] = WeakKeyDictionary()


class FetchShare:
    """One reader's part, until it is closed."""

    def __init__(self) -> None:
        self._behind_at = time.monotonic()
        self.fetch_bytes(behind=True)

    def fetch_bytes(self, behind: bool) -> int:
        now = time.monotonic()
        if behind:
            self._behind_at = now
        with _lock:
            weight = _weights[self] = BACKLOG_WEIGHT if now - self._behind_at < BACKLOG_SECONDS else 1
            return min(FETCH_BYTES, PROCESS_FETCH_BYTES * weight // sum(_weights.values()))

    def close(self) -> None:
        with _lock:
            _weights.pop(self, None)
