"""All that the outputs may know of one monitor, at one moment."""

from dataclasses import dataclass

from streameval.config import MonitorConfig
from streameval.core.results import Snapshot
from streameval.notices import Notices

Series = dict[tuple[str, ...], float]  # by the values of a metric's own labels


@dataclass(frozen=True)
class Status:
    config: MonitorConfig
    snapshot: Snapshot
    health: dict[str, float | Series | None]  # the daemon's own metrics, by name
    problem: str | None  # why Kafka is not being read
    notices: Notices
