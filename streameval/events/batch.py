"""What a source hands to a format, and what a format hands to the normaliser."""

from dataclasses import dataclass, field
from typing import Literal

from streameval.core.columns import Array
from streameval.core.reasons import Reason
from streameval.events.cells import Cells

SLACK_BYTES = 160  # spare bytes after the last payload let kernels read it in whole vectors too


@dataclass(frozen=True)
class Fault:
    """Rows of a batch that cannot be counted, all for one cause."""

    reason: Reason
    rows: Array
    cause: str
    field: str = ""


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


Side = Literal["predictions", "labels"]  # without a join there is only the first


@dataclass(frozen=True)
class SideRows:
    own: Array  # False for rows that only the other side's longer lists made
    listed: bool  # whether any of its paths has a `*`
    faults: list[Fault]  # of records whose lists make no rows


@dataclass(frozen=True)
class Lists:
    """How `*` made rows of records."""

    records: int
    indexes: Array  # of each row within its record
    sides: dict[Side, SideRows]


@dataclass
class RawBatch:
    """Rows whose fields have been found but not yet understood."""

    source: str  # a topic or a file
    partitions: Array
    offsets: Array  # or line numbers
    times_ms: Array | None  # Kafka timestamps
    cells: dict[str, Cells]  # by field path
    present: Array  # False for tombstones
    faults: list[Fault] = field(default_factory=list)
    lists: Lists | None = None
    scores: Cells | None = None  # read from vectors, and kept apart since the prediction may share their path

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def records(self) -> int:
        return self.lists.records if self.lists else len(self)
