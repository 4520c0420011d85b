"""What a worker needs from the reader of its topics. `KafkaReader` is the real one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from streameval.config.shard_id import ShardId
from streameval.log import Notices
from streameval.sources.records import Gap, Records, Unreadable


class OtherClusterError(Exception):
    """The brokers are not those of the cluster that the offsets came from."""


class ReadProgress(Protocol):
    """How far the partitions have been read. Times are Kafka timestamps."""

    topics: Sequence[str]
    gaps: Counter[str]  # by cause
    lost_offsets: int
    skipped_old: bool  # whether reading began after records that no window could hold
    newest_skipped_ms: int

    @property
    def read_until_ms(self) -> int:
        """Every partition has been read up to this time."""

    @property
    def unread_since_ms(self) -> int:
        """Some partition has unread records from this time on. FOREVER if none has."""

    @property
    def uneven_topics(self) -> set[str]:
        """Those whose records may be ahead of that."""

    def read_until_in(self, topic: str, number: int) -> int: ...

    def readable(self, topic: str) -> bool: ...

    def take_gaps(self) -> list[Gap]: ...

    def save(self) -> dict[str, Any]: ...

    def restore(self, saved: dict[str, Any]) -> None: ...

    def follow(self, offsets: list[list[Any]]) -> None:
        """Those of a checkpoint under other settings."""


class Reader(Protocol):
    @property
    def partitions(self) -> ReadProgress: ...

    @property
    def up(self) -> bool: ...

    @property
    def problem(self) -> str | None: ...

    @property
    def caught_up(self) -> bool: ...

    @property
    def lag(self) -> int: ...

    def poll(self) -> Iterator[Records | Unreadable]:
        """Returns within a second. Once it is exhausted, `partitions` is as far as the records it gave."""

    def commit(self, group: str) -> None: ...

    def close(self) -> None: ...


# It is given the topics, a way to ask from what time a partition without a saved offset is read, the log,
# how far one partition may be read ahead of another, and the shard.
OpenReader = Callable[[Sequence[str], Callable[[], int], Notices, int | None, ShardId], Reader]
