"""Runs a monitor's samples through the same decoders and counting that the daemon uses."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from streameval.commands.sampling.delays import (
    Delays,
    first_copies_ms,
    measure,
    overdue,
    seen_enough,
    standing,
)
from streameval.commands.sampling.search import Search
from streameval.commands.sampling.survey import Survey
from streameval.commands.sampling.topics import SampledTopic
from streameval.config import Config, MonitorConfig
from streameval.config.spelling import class_name
from streameval.core.monitor import Monitor
from streameval.decode.batch import RawBatch
from streameval.decode.choice import formats
from streameval.decode.decoder import decoders
from streameval.decode.reasons import Reason
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import Columns
from streameval.normalise.normaliser import Normalised
from streameval.outputs.rejections import Rejection, RejectionTotal
from streameval.sources.clock import now_ms
from streameval.sources.records import Records
from streameval.sources.schemas import open_registry

DELAY_SECONDS = 10.0  # to search for the predictions of the sampled labels
COPY_SECONDS = 5.0  # to search for earlier copies of those that are overdue


@dataclass
class SampledSide:
    """The predictions or the labels that were accepted. Without a join both are the same rows."""

    name: str
    topic: SampledTopic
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
    def __init__(self, config: Config, settings: MonitorConfig, topics: dict[str, SampledTopic]) -> None:
        self.config = settings
        self.topics = {name: topics[name] for name in settings.topics}
        self.monitor = Monitor(settings)
        self.normaliser = Monitor(settings).normaliser  # shows the rows that the monitor keeps to itself
        self.decoders = decoders(settings, self.normaliser.paths, partial(open_registry, config))
        self.predictions = SampledSide("predictions", topics[settings.topic], "predicted")
        self.labels = SampledSide("labels", topics[settings.topics[-1]], "actual")
        self.batches: dict[str, list[RawBatch]] = {name: [] for name in self.topics}
        self.rejected: dict[tuple[str, Reason, str], RejectionTotal] = {}  # by topic, reason and field
        self.surveys = {
            name: Survey(topic.sample, *formats(settings, name, partial(open_registry, config)))
            for name, topic in self.topics.items()
        }
        self.now_ms = now_ms()
        for name, topic in self.topics.items():
            for records in topic.sample.records:
                self._add(self.decoders[name].decode(records))
            for lost in topic.sample.unreadable:
                self._reject(Reason.CORRUPT_BATCH, Rejection.of_unreadable(lost, self.now_ms))
                self.monitor.skip(name, lost.count, self.now_ms, self.now_ms)
        # A wait may end only if no label was left unread.
        if self.whole:
            self.monitor.advance(self.now_ms, self.now_ms)

    @property
    def whole(self) -> bool:
        return all(topic.sample.whole for topic in self.topics.values())

    @cached_property
    def delays(self) -> Delays | None:
        if not (self.config.labels and self.predictions.rows.size and self.labels.rows.size):
            return None
        enough = partial(seen_enough, wait_ms=self.config.labels.wait_ms)
        search = self.search(self.predictions, standing(self.labels.rows), DELAY_SECONDS, enough)
        copies_ms = {}
        if (late := overdue(search, self.config.labels.wait_ms)).size:
            first_ms = int(late["time"].min())
            copies = self.search(self.labels, late, COPY_SECONDS, lambda one: one.oldest_ms < first_ms)
            copies_ms = first_copies_ms(copies)
        return measure(search, copies_ms, self.normaliser.classes.names())

    def search(
        self, side: SampledSide, wanted: Columns, seconds: float, enough: Callable[[Search], bool]
    ) -> Search:
        def rows_of(records: Records) -> Columns | None:
            batch = self.decoders[records.topic].decode(records)
            return side.pick(self.normaliser.normalise(batch, self.now_ms))

        return Search(wanted, side.column).run(side.topic, side.rows, rows_of, seconds, enough)

    def _add(self, batch: RawBatch) -> None:
        self.batches[batch.source].append(batch)
        for fault in self.monitor.add(batch, self.now_ms):
            self._reject(fault.reason, Rejection.of_fault(batch, fault, self.now_ms))
        events = self.normaliser.normalise(batch, self.now_ms)
        for side in (self.predictions, self.labels):
            if rows := side.pick(events):
                side.parts.append(rows)

    def _reject(self, reason: Reason, rejection: Rejection) -> None:
        total = self.rejected.setdefault(
            (rejection.topic, reason, rejection.field or ""), RejectionTotal(rejection)
        )
        total.add([rejection.offset], rejection.events)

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

    def classes(self, side: SampledSide) -> Counter[str]:
        names = self.normaliser.classes.names()
        return Counter(names[code] for code in side.rows[side.column].tolist())
