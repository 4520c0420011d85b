"""
Tracks how far one partition has been read, in offsets and in time.

Time is told only by the timestamps of committed records, and by several at once, since any one can be wrong.
A batch's header is no guide: compaction writes its own times there, and markers carry the broker's clock.
"""

from dataclasses import dataclass, field
from statistics import median_high, median_low
from typing import Any
from uuid import UUID

from streameval.kernels.arrays import FOREVER, NEVER, Array
from streameval.sources.clock import now_ms
from streameval.sources.kafka.batches import NO_EPOCH
from streameval.sources.kafka.clock import Moment
from streameval.sources.kafka.cluster import Place
from streameval.sources.kafka.wire import Address
from streameval.sources.records import Gap

EDGE_RECORDS = 5  # that many date either end of a run of records
PROGRESS_RECORDS = 15  # the fewest whose median counts as progress
SAMPLE_RECORDS = 64
KEPT_EPOCHS = 8
HELD_RECORDS = 20  # fewer behind an open transaction are no backlog
LIVE_MS = 5000  # over two long polls
LIVE_RECORDS = 1000


@dataclass(eq=False)
class Partition:
    topic: str
    number: int
    topic_id: UUID | None = None
    leader: Address | None = None
    offset: int | None = None  # the next to fetch
    lost_offset: int | None = None  # where reading stood when Kafka no longer had that offset
    epoch_ends: dict[int, int] = field(default_factory=dict)  # how far each leader epoch was read, in order
    end: int | None = None  # of the committed records, at the last fetch
    uncommitted: int = 0  # the records after that, behind an open transaction
    last_record_ms: int = NEVER
    first_end: int | None = None  # the partition has caught up once this is reached
    read_until_ms: int = NEVER  # by Kafka timestamps
    backlog_ms: int = FOREVER  # the time reached in a backlog, which may be dated before `read_until_ms`
    drained_at: Moment | None = None  # all that was written before then has been handed out
    recent_times_ms: list[int] = field(default_factory=list)
    open_gap: Gap | None = None  # the next records will tell its end
    wanted_since_ms: int = NEVER  # a gap that ends before this has lost nothing
    stuck: bool = False  # the last fetch failed
    refused_at: float | None = None  # since when its leader has answered with errors
    refusal: str | None = None  # their cause, once it is not a passing one
    fetching: bool = False
    unpacking: bool = False  # some fetched records have not been handed out
    served_at: float = 0.0

    def __str__(self) -> str:
        return f"topic {self.topic} partition {self.number}"

    @property
    def place(self) -> Place:
        return self.topic, self.number

    @property
    def behind(self) -> bool:
        return self.end is None or self.offset is None or self.offset < self.end

    @property
    def backlogged(self) -> bool:
        """A partition that keeps up has no backlog, though its newest records are always on their way."""
        drained_lately = self.drained_at and Moment.now().elapsed_ms - self.drained_at.elapsed_ms < LIVE_MS
        near_end = self.end is not None and self.offset is not None and self.end - self.offset <= LIVE_RECORDS
        return (self.behind or self.unpacking) and not (drained_lately and near_end)

    @property
    def held_up(self) -> bool:
        return self.uncommitted >= HELD_RECORDS

    @property
    def caught_up(self) -> bool:
        return self.offset is not None and self.first_end is not None and self.offset >= self.first_end

    @property
    def served(self) -> bool:
        return self.leader is not None and not self.stuck

    @property
    def problem(self) -> str | None:
        if self.leader is None:
            return f"{self} has no leader. Start a broker that holds a replica of it"
        return self.refusal and f"{self} cannot be read ({self.refusal})"

    @property
    def epoch(self) -> int:
        """Of the last batch read. By it a broker tells whether its log is still the one that was read."""
        return next(reversed(self.epoch_ends), NO_EPOCH)

    def move_to(self, offset: int, epoch_ends: dict[int, int]) -> None:
        self.offset = offset
        self.epoch_ends = dict(list((self.epoch_ends | epoch_ends).items())[-KEPT_EPOCHS:])
        if NO_EPOCH in epoch_ends:
            self.epoch_ends = {}

    def rewind(self, epoch: int, end: int) -> int:
        """To the last offset shared with a log in which `epoch`, its latest up to ours, ends at `end`."""
        self.epoch_ends = {known: offset for known, offset in self.epoch_ends.items() if known <= epoch}
        assert self.offset is not None
        self.offset = min(self.offset, end, self.epoch_ends.get(self.epoch, end))
        self.end = self.first_end = None  # both were the other log's
        return self.offset

    def save(self) -> dict[str, Any]:
        return {
            "read_until_ms": self.read_until_ms,
            "epoch_ends": list(self.epoch_ends.items()),
            "open_gap": self.open_gap and list(self.open_gap),
            "wanted_since_ms": self.wanted_since_ms,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.read_until_ms, self.wanted_since_ms = saved["read_until_ms"], saved["wanted_since_ms"]
        self.epoch_ends = dict(saved["epoch_ends"])
        self.open_gap = saved["open_gap"] and Gap(*saved["open_gap"])

    def note_gap(self, next_offset: int, records: int | None, wanted_since_ms: int = NEVER) -> None:
        gap = Gap(self.topic, self.number, self.read_until_ms, NEVER, next_offset, records)
        self.open_gap, self.wanted_since_ms = joined(self.open_gap, gap), wanted_since_ms

    def time_reached(self, times_ms: Array) -> int:
        """Where the partition stands after records of these times."""
        sample = times_ms[:: 1 + len(times_ms) // SAMPLE_RECORDS].tolist()
        recent = (self.recent_times_ms + sample)[-max(PROGRESS_RECORDS, len(sample)) :]
        self.recent_times_ms = recent[-PROGRESS_RECORDS:]
        return median_low(recent) if len(recent) >= PROGRESS_RECORDS else NEVER


def time_before(times_ms: Array) -> int:
    """No record that came before these is later than this."""
    first = [time_ms for time_ms in times_ms[:EDGE_RECORDS].tolist() if time_ms >= 0]
    return min(median_high(first), now_ms()) if first else now_ms()


def time_of_last(times_ms: Array) -> int:
    return int(median_low(times_ms[-EDGE_RECORDS:].tolist()))


def joined(earlier: Gap | None, later: Gap) -> Gap:
    if earlier is None:
        return later
    records = None if earlier.records is None or later.records is None else earlier.records + later.records
    return later._replace(
        start_ms=min(earlier.start_ms, later.start_ms),
        end_ms=max(earlier.end_ms, later.end_ms),
        records=records,
    )
