"""All that the outputs may know of one monitor, at one moment."""

from dataclasses import dataclass, field
from typing import NamedTuple

from streameval.config import MonitorConfig
from streameval.core.snapshot import Snapshot
from streameval.log import Notices
from streameval.outputs.rejections import Rejection

Series = dict[tuple[str, ...], float]  # by the values of a metric's own labels


class Histogram(NamedTuple):
    buckets: list[tuple[str, int]]  # each upper edge, and the count up to it
    sum: float


Health = dict[str, float | Series | Histogram | None]  # the daemon's own metrics, by name


@dataclass(frozen=True)
class Status:
    config: MonitorConfig
    snapshot: Snapshot
    health: Health
    problem: str | None  # why Kafka is not being read
    notices: Notices
    rejections: dict[str, tuple[Rejection, ...]] = field(default_factory=dict)  # the last few, by reason
    shards: dict[int, Health] = field(default_factory=dict)  # in a group, the parts that `health` pools
