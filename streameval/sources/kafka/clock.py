"""The time up to which a partition is known to be read, once it has no more records."""

import time
from typing import NamedTuple, Self

from streameval.core.columns import NEVER
from streameval.durations import now_ms


class Moment(NamedTuple):
    wall_ms: int
    elapsed_ms: int

    @classmethod
    def now(cls) -> Self:
        return cls(now_ms(), time.monotonic_ns() // 1_000_000)


class SteadyClock:
    """
    The wall clock, held back to the latest time that Kafka has confirmed plus what has elapsed since.
    Otherwise a clock that is ahead, from the start or for a moment, would end every wait.
    """

    def __init__(self) -> None:
        self._offset_ms: int | None = None

    def time_ms(self, at: Moment) -> int:
        return NEVER if self._offset_ms is None else min(at.wall_ms, at.elapsed_ms + self._offset_ms)

    @property
    def unconfirmed_ms(self) -> int:
        """How far the wall clock is ahead of this one."""
        now = Moment.now()
        return now.wall_ms - self.time_ms(now)

    def confirm(self, time_ms: int) -> None:
        """It is now at least that time."""
        if time_ms > 0:
            now = Moment.now()
            offset_ms = min(time_ms, now.wall_ms) - now.elapsed_ms
            self._offset_ms = offset_ms if self._offset_ms is None else max(offset_ms, self._offset_ms)
