"""Keeps a window counting for a day after it has left the config, so that a slip there loses nothing."""

from collections.abc import Iterable

from streameval.config.durations import DAY_MS

RETIRED_FOR_MS = DAY_MS


class Retirements:
    """Windows of one kind, each known by its length or its size."""

    def __init__(self, configured: Iterable[int]) -> None:
        self._configured = set(configured)
        self.since_ms: dict[int, int] = {}

    def note_saved(self, window: int, since_ms: int) -> None:
        """A checkpoint has this window. If the config has not, it has been retired since that time."""
        if window not in self._configured:
            self.since_ms[window] = since_ms

    def take_expired(self, now_ms: int) -> list[int]:
        expired = [window for window, since_ms in self.since_ms.items() if now_ms > since_ms + RETIRED_FOR_MS]
        for window in expired:
            del self.since_ms[window]
        return expired
