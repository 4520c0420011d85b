"""Defines what a reader hands out: records, batches that could not be read, and gaps."""

from dataclasses import dataclass
from typing import NamedTuple

from streameval.kernels.arrays import Array

SLACK_BYTES = 160  # spare bytes after the last payload let kernels read it in whole vectors too


class Gap(NamedTuple):
    """The records of one partition before `next_offset`. Their Kafka timestamps lie between the two times."""

    topic: str
    partition: int
    start_ms: int  # NEVER if they went before reading began
    end_ms: int
    next_offset: int
    records: int | None  # at most; None if nothing tells


@dataclass(frozen=True)
class Records:
    """Kafka records of one topic. Keys and values are spans of `data`; a null one has the length -1."""

    topic: str
    data: Array
    partitions: Array
    offsets: Array
    times_ms: Array
    key_starts: Array
    key_lengths: Array
    value_starts: Array
    value_lengths: Array
    ends: Array  # a record's headers lie between its value and its end

    def __len__(self) -> int:
        return len(self.offsets)


@dataclass(frozen=True)
class Unreadable:
    """A batch, or one record of it, that had to be passed over."""

    topic: str
    partition: int
    offset: int
    count: int
    cause: str
