"""Records that Kafka no longer had when they were wanted."""

from typing import NamedTuple


class Gap(NamedTuple):
    """The records of one partition before `next_offset`. Their Kafka timestamps lie between the two times."""

    topic: str
    partition: int
    start_ms: int  # NEVER if they went before reading began
    end_ms: int
    next_offset: int
    records: int | None  # at most; None if nothing tells
