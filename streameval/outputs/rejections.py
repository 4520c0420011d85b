"""Summaries of rejected events, for the log, the page, `check` and `evaluate`. None holds a payload."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from streameval.decode.batch import Fault, RawBatch
from streameval.kernels.arrays import Array
from streameval.sources.records import Unreadable

KEPT_A_REASON = 5
MAX_LISTED_OFFSETS = 10


class Rejection(NamedTuple):
    """The first of `events` that were rejected together for one cause. A file's offsets are its lines."""

    topic: str
    partition: int
    offset: int
    field: str | None
    cause: str
    events: int
    seen_ms: int

    @staticmethod
    def of_fault(batch: RawBatch, fault: Fault, now_ms: int) -> "Rejection":
        partition, offset = int(batch.partitions[fault.rows[0]]), int(batch.offsets[fault.rows[0]])
        return Rejection(
            batch.source, partition, offset, fault.field or None, fault.cause, len(fault.rows), now_ms
        )

    @staticmethod
    def of_unreadable(lost: Unreadable, now_ms: int) -> "Rejection":
        return Rejection(lost.topic, lost.partition, lost.offset, None, lost.cause, lost.count, now_ms)

    @property
    def place(self) -> str:
        return f"partition {self.partition} offset {self.offset}"


@dataclass
class RejectionTotal:
    """All the rejections of one kind."""

    first: Rejection
    events: int = 0
    offsets: list[int] = field(default_factory=list)  # of the first few

    def add(self, offsets: Sequence[int] | Array, events: int) -> None:
        self.events += events
        self.offsets += map(int, offsets[: MAX_LISTED_OFFSETS - len(self.offsets)])


class RecentRejections:
    def __init__(self) -> None:
        # Newest first. It is replaced, never changed, so other threads can read it without a lock.
        self.by_reason: dict[str, tuple[Rejection, ...]] = {}

    def add(self, reason: str, rejection: Rejection) -> None:
        kept = (rejection, *self.by_reason.get(reason, ()))[:KEPT_A_REASON]
        self.by_reason = self.by_reason | {reason: kept}
