"""Defines a raw batch, which is what decoding hands to the normaliser."""

from dataclasses import dataclass, field
from enum import IntEnum

from streameval.decode.cells import Cells
from streameval.decode.reasons import Reason
from streameval.kernels.arrays import Array


@dataclass(frozen=True)
class Fault:
    """Rows of a batch that cannot be counted, all for one cause."""

    reason: Reason
    rows: Array
    cause: str
    field: str = ""


class Side(IntEnum):
    """Without a join, an event that holds both sides counts as a prediction."""

    PREDICTION = 0
    LABEL = 1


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
