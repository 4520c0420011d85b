"""A monitor's samples, put through the daemon's own decoders and counting."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from streameval.config import Config, MonitorConfig
from streameval.core.columns import Columns
from streameval.core.keys import OTHER
from streameval.core.reasons import Reason
from streameval.durations import now_ms
from streameval.events.batch import RawBatch
from streameval.events.decoding import decoders
from streameval.events.formats.choice import formats
from streameval.events.normaliser import Normalised
from streameval.events.spelling import class_name
from streameval.inspection.survey import Survey
from streameval.inspection.topics import Topic
from streameval.monitor import Monitor


@dataclass
class Rejected:
    place: str  # of the first
    cause: str
    count: int = 0


@dataclass
class Side:
    """The predictions or the labels that were accepted. Without a join both are the same rows."""

    name: str
    topic: Topic
    column: str  # of its class
    parts: list[Columns] = field(default_factory=list)

    @property
    def rows(self) -> Columns:
        empty = Columns({name: np.zeros(0, np.int64) for name in ("time", "id", self.column)})
        return Columns.concatenate([empty, *self.parts])

    def pick(self, events: Normalised) -> Columns | None:
        rows: Columns | None = events.pairs or getattr(events, self.name)
        return rows and rows.where(rows["predicted" if "predicted" in rows else "actual"] != OTHER)


class Trial:
    def __init__(self, config: Config, settings: MonitorConfig, topics: dict[str, Topic]) -> None:
        self.config = settings
        self.topics = {name: topics[name] for name in settings.topics}
        self.monitor = Monitor(settings)
        self.normaliser = Monitor(settings).normaliser  # shows the rows that the monitor keeps to itself
        self.decoders = decoders(config, settings, self.normaliser.paths)
        self.predictions = Side("predictions", topics[settings.topic], "predicted")
        self.labels = Side("labels", topics[settings.topics[-1]], "actual")
        self.batches: dict[str, list[RawBatch]] = {name: [] for name in self.topics}
        self.rejected: dict[tuple[str, Reason, str], Rejected] = {}  # by topic, reason and field
        self.surveys = {
            name: Survey(topic.sample, *formats(config, settings, name))
            for name, topic in self.topics.items()
        }
        self.now_ms = now_ms()
        for name, topic in self.topics.items():
            for records in topic.sample.records:
                self._add(self.decoders[name].decode(records))
            for lost in topic.sample.unreadable:
                place = f"partition {lost.partition} offset {lost.offset}"
                self._reject((name, Reason.CORRUPT_BATCH, ""), Rejected(place, lost.cause), lost.count)
                self.monitor.skip(name, lost.count, self.now_ms, self.now_ms)
        # A wait may end only if no label was left unread.
        if self.whole:
            self.monitor.advance(self.now_ms, self.now_ms)

    @property
    def whole(self) -> bool:
        return all(topic.sample.whole for topic in self.topics.values())

    def _add(self, batch: RawBatch) -> None:
        self.batches[batch.source].append(batch)
        for fault in self.monitor.add(batch, self.now_ms):
            place = f"partition {batch.partitions[fault.rows[0]]} offset {batch.offsets[fault.rows[0]]}"
            self._reject(
                (batch.source, fault.reason, fault.field), Rejected(place, fault.cause), len(fault.rows)
            )
        events = self.normaliser.normalise(batch, self.now_ms)
        for side in (self.predictions, self.labels):
            if rows := side.pick(events):
                side.parts.append(rows)

    def _reject(self, key: tuple[str, Reason, str], first: Rejected, count: int) -> None:
        self.rejected.setdefault(key, first).count += count

    def values(self, topic: str, path: str) -> Counter[str]:
        """What the decoder finds at a path of the config, spelt as classes."""
        columns = [batch.cells[path] for batch in self.batches[topic] if path in batch.cells]
        names = (
            class_name(cells.value(row))
            for cells in columns
            for row in np.flatnonzero(cells.present).tolist()
        )
        return Counter(filter(None, names))

    def has(self, topic: str, path: str) -> bool:
        return any(path in batch.cells and batch.cells[path].present.any() for batch in self.batches[topic])

    def classes(self, side: Side) -> Counter[str]:
        names = self.normaliser.classes.names()
        return Counter(names[code] for code in side.rows[side.column].tolist())
