"""Says up to what time a partition has been read, once it has no more records."""

import time
from typing import NamedTuple, Self

from streameval.config.durations import MINUTE_MS, SECOND_MS, describe_duration
from streameval.kernels.arrays import NEVER
from streameval.log import Notices
from streameval.sources.clock import now_ms
from streameval.sources.kafka.cluster import Cluster

ASK_SECONDS = 600.0  # seldom, since a broker logs each refusal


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


class ClockCheck:
    """Asks Kafka for its time while a clock is unconfirmed."""

    def __init__(self, clock: SteadyClock, cluster: Cluster, notices: Notices) -> None:
        self._clock, self._cluster, self._notices = clock, cluster, notices
        self._ask_at = 0.0
        self._unexplained = False

    async def run(self, caught_up: bool) -> None:
        if self._clock.unconfirmed_ms > SECOND_MS and time.monotonic() >= self._ask_at:
            await self._ask()
        if self._unexplained and caught_up and self._clock.unconfirmed_ms > MINUTE_MS:
            self._unexplained = False
            self._notices.info(
                "neither Kafka nor a recent record confirms this machine's clock, so waits end late until a "
                "record comes. Kafka tells its time from 3.3 with KRaft, given Describe on the cluster"
            )

    async def _ask(self) -> None:
        kafka_ms = await self._cluster.time_ms()
        self._ask_at, self._unexplained = time.monotonic() + ASK_SECONDS, kafka_ms is None
        if kafka_ms is None:
            return
        self._clock.confirm(kafka_ms)
        if (lead_ms := now_ms() - kafka_ms) > MINUTE_MS:
            self._notices.warn(
                "clock",
                f"this machine's clock is {describe_duration(lead_ms)} ahead of Kafka's. Waits end by "
                "Kafka's time, but windows end at this clock: correct the one that is wrong",
            )
