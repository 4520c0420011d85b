"""The time up to which a partition is known to be read, once it has no more records."""

import time

from streameval.durations import now_ms


class SteadyClock:
    """
    The wall clock, except that it does not follow a jump forward until Kafka's timestamps confirm it.
    Otherwise a clock set wrongly for a moment would end every wait.
    """

    def __init__(self) -> None:
        self._offset_ms = now_ms() - _elapsed_ms()

    def now_ms(self) -> int:
        return min(now_ms(), _elapsed_ms() + self._offset_ms)

    def confirm(self, time_ms: int) -> None:
        self._offset_ms = max(self._offset_ms, min(time_ms, now_ms()) - _elapsed_ms())


def _elapsed_ms() -> int:
    return time.monotonic_ns() // 1_000_000
