"""Gives raw columns their meaning, the same for every format: classes, models and ids."""

from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.columns import Array, Columns
from streameval.core.keys import NO_MODEL, OTHER
from streameval.core.reasons import ACCEPTED, Intake, Reason, Role
from streameval.core.vocabulary import Vocabulary
from streameval.events.batch import Fault, RawBatch, Side
from streameval.events.classes import ABSENT, OVER_LIMIT, UNKNOWN, ClassCoder
from streameval.events.ids import id_hashes, indexed_ids
from streameval.events.paths import has_star
from streameval.events.placement import Placement
from streameval.events.predictions import PredictionReader
from streameval.events.rows import side_paths
from streameval.events.selection import Selector
from streameval.events.sieve import Sieve
from streameval.share import WHOLE, Share

_GOLDEN_RATIO = 0x9E3779B9  # as a 32-bit fraction


@dataclass
class Normalised:
    """An event that was rejected for its class stays, as the class OTHER, so that its share is known."""

    pairs: Columns | None = None
    predictions: Columns | None = None  # these two have the column `row`: their place in the batch
    labels: Columns | None = None
    faults: list[Fault] = field(default_factory=list)
    # With a row for each of the batch's, and which of those were meant for that side.
    intakes: dict[Role, tuple[Intake, Array]] = field(default_factory=dict)
    strays: int = 0  # earlier events whose class has turned out not to be the negative one


class Normaliser:
    def __init__(
        self,
        config: MonitorConfig,
        models: Vocabulary[tuple[str, str]],
        classes: Vocabulary[str],
        share: Share = WHOLE,
    ) -> None:
        self._config = config
        self._fields = config.fields
        self.classes = ClassCoder(config, classes)
        self.predictions = PredictionReader(config, models, self.classes)
        self._selector = Selector(config.where, config.fields.timestamp, "predictions")
        self.placement = Placement(share) if share.shards > 1 else None
        labels = config.labels
        self._label_fields = labels.fields if labels else config.fields
        self._label_selector = (
            Selector(labels.where, labels.fields.timestamp, "labels") if labels else self._selector
        )

    def paths(self, source: str) -> list[str]:
        """The fields to read from one topic."""
        return list(dict.fromkeys(chain(*side_paths(self._config, source).values())))

    def forget_codes(self) -> None:
        """Call when a vocabulary has released names."""
        self.predictions.forget_codes()
        self.classes.memo.clear()

    def normalise(self, batch: RawBatch, now_ms: int) -> Normalised:
        if not len(batch):  # every list was empty
            return Normalised()
        if not self._config.labels:
            return self._pairs(batch, now_ms)
        if batch.source != self._config.labels.topic:
            return self._predictions(batch, self._selector.select(batch), now_ms)
        if batch.source != self._config.topic:
            return self._labels(batch, self._label_selector.select(batch), now_ms)
        return self._both_sides(batch, now_ms)

    def _pairs(self, batch: RawBatch, now_ms: int) -> Normalised:
        sieve = self._selector.select(batch)
        pairs = self._selector.place_in_time(batch, sieve, now_ms)
        del pairs["written"]
        strays = self.classes.learn_negative(
            [batch.cells[self._fields.label], batch.cells[self._fields.prediction]], sieve.good
        )
        pairs["actual"] = self._actual(batch, sieve)
        pairs.update(self.predictions.columns(batch, sieve))
        counted = sieve.good.copy()
        self._reject_classes(pairs["actual"], batch, self._fields.label, sieve)
        self.predictions.reject_off_scale(pairs["predicted"], sieve)
        self._reject_classes(pairs["predicted"], batch, self._fields.prediction, sieve)
        pairs["predicted"][~sieve.good] = OTHER
        if sieve.faults:  # whatever its time, an event without a label would have made no pair
            untimed = np.isin(sieve.reasons, (Reason.BAD_TIMESTAMP.code, Reason.FUTURE_TIMESTAMP.code))
            sieve.reasons[untimed & ~batch.cells[self._fields.label].present] = Reason.MISSING_LABEL.code
        # Where events hold both sides, most may never get a label. Those keep no model in use.
        intakes = self._intakes(Role.PREDICTION, batch, pairs, counted, sieve, unnamed=Reason.MISSING_LABEL)
        return Normalised(pairs=pairs.where(counted), faults=sieve.faults, intakes=intakes, strays=strays)

    def _predictions(self, batch: RawBatch, sieve: Sieve, now_ms: int) -> Normalised:
        events = self._selector.place_in_time(batch, sieve, now_ms)
        events.update(self._ids(batch, self._fields.id, "predictions", sieve))
        strays = self.classes.learn_negative([batch.cells[self._fields.prediction]], sieve.good)
        placed = sieve.good.copy()
        events.update(self.predictions.columns(batch, sieve))
        counted = sieve.good.copy()
        self.predictions.reject_off_scale(events["predicted"], sieve)
        self._reject_classes(events["predicted"], batch, self._fields.prediction, sieve)
        intakes = self._intakes(Role.PREDICTION, batch, events, counted, sieve)
        labels = self._config.labels
        # A pair that takes its label's time would be missed later than its prediction is.
        if sieve.faults and labels and labels.default is None and labels.time_by == "later":
            counted |= self.predictions.mark_unreadable(
                events, placed & ~counted, intakes[Role.PREDICTION][0].models
            )
        return Normalised(
            predictions=events.where(counted), faults=sieve.faults, intakes=intakes, strays=strays
        )

    def _labels(self, batch: RawBatch, sieve: Sieve, now_ms: int) -> Normalised:
        events = self._label_selector.place_in_time(batch, sieve, now_ms)
        events.update(self._ids(batch, self._label_fields.id, "labels", sieve))
        strays = self.classes.learn_negative([batch.cells[self._label_fields.label]], sieve.good)
        counted = sieve.good.copy()
        events["actual"] = self._actual(batch, sieve)
        self._reject_classes(events["actual"], batch, self._label_fields.label, sieve)
        intakes = self._intakes(Role.LABEL, batch, events, counted, sieve)
        return Normalised(labels=events.where(counted), faults=sieve.faults, intakes=intakes, strays=strays)

    def _intakes(
        self,
        role: Role,
        batch: RawBatch,
        events: Columns,
        counted: Array,
        sieve: Sieve,
        unnamed: Reason | None = None,
    ) -> dict[Role, tuple[Intake, Array]]:
        """Only the `counted` rows have had their model read."""
        rejected = sieve.reasons != ACCEPTED
        models = events["model"] if role is Role.PREDICTION else np.full(len(batch), NO_MODEL)
        if role is Role.PREDICTION and sieve.faults:
            wanted = rejected & ~counted & (sieve.reasons != (unnamed.code if unnamed else ACCEPTED))
            named = np.where(wanted, self.predictions.models_of_rejected(batch, wanted), NO_MODEL)
            models = np.where(counted, models, named)
        return {role: (Intake(role, events["time"], models, sieve.reasons), sieve.good | rejected)}

    def _both_sides(self, batch: RawBatch, now_ms: int) -> Normalised:
        """On a shared topic, a side without `where` takes the events that have its field."""
        predicting, labelling = self._selector.select(batch), self._label_selector.select(batch)
        has_label = batch.cells[self._label_fields.label].present
        has_prediction = batch.cells[self._fields.prediction].present
        if self._config.binary:
            has_prediction |= batch.cells[self._fields.score].present
        if not self._label_selector.where:
            labelling.keep(has_label)
        if not self._selector.where:  # an event with neither field stays, to be rejected
            predicting.keep(has_prediction if self._label_selector.where else has_prediction | ~has_label)
        both, labels = self._predictions(batch, predicting, now_ms), self._labels(batch, labelling, now_ms)
        rejected = np.concatenate([np.zeros(0, np.int64), *(fault.rows for fault in both.faults)])
        further = [replace(fault, rows=np.setdiff1d(fault.rows, rejected)) for fault in labels.faults]
        # What neither side can read may be a label, which matters only if a default stands in for it.
        if self._config.labels and self._config.labels.default is None:
            labels.intakes[Role.LABEL][1][rejected] &= labelling.good[rejected]
        faults = both.faults + [one for one in further if len(one.rows)]
        intakes, strays = both.intakes | labels.intakes, both.strays + labels.strays
        return replace(both, labels=labels.labels, faults=faults, intakes=intakes, strays=strays)

    def _ids(self, batch: RawBatch, path: str, side: Side, sieve: Sieve) -> Columns:
        cells = batch.cells[path]
        if batch.lists and batch.lists.sides[side].listed and not has_star(path):
            cells = indexed_ids(cells, batch.lists.indexes)
        first, more, usable = id_hashes(cells)
        cause = (
            "the event has no id (a text or a whole number), so it can never match. Is that the right field?"
        )
        sieve.reject(~usable, Reason.MISSING_ID, path, cause)
        if placement := self.placement:
            misplaced = placement.misplaced(batch.cells[path], sieve.good)
            sieve.reject(misplaced, Reason.WRONG_PARTITION, path, placement.explain())
        if self._config.labels and self._config.labels.sample < 1:
            bound = self._config.labels.sample * (1 << 32)
            sieve.keep(more < bound)
            # Events without an id are thinned alike, by a hash of their offset, or their share would grow.
            sieve.reasons[batch.offsets * _GOLDEN_RATIO % (1 << 32) >= bound] = ACCEPTED
        return Columns(id=first, id_more=more, row=np.arange(len(batch)))

    def _actual(self, batch: RawBatch, sieve: Sieve) -> Array:
        path = self._label_fields.label
        actual = self.classes.codes(batch.cells[path], sieve.good)
        sieve.reject(actual == ABSENT, Reason.MISSING_LABEL, path, "the event has no label")
        return actual

    def _reject_classes(self, codes: Array, batch: RawBatch, path: str, sieve: Sieve) -> None:
        def explain(row: int) -> str:
            return self.classes.explain(codes[row], batch.cells[path].value(row))

        if codes.min() < 0:
            sieve.reject(codes == UNKNOWN, Reason.UNKNOWN_CLASS, path, explain)
            sieve.reject(codes == OVER_LIMIT, Reason.CLASS_LIMIT, path, explain)
            codes[codes < 0] = OTHER
