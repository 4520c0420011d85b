"""Turns a raw batch into predictions, labels or pairs. Each rejected row gets exactly one reason."""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from streameval.config import MonitorConfig
from streameval.config.paths import has_star
from streameval.config.shard_id import UNSHARDED, ShardId
from streameval.decode.batch import Fault, RawBatch, Side
from streameval.decode.reasons import ACCEPTED, Reason
from streameval.decode.rows import side_paths
from streameval.kernels.arrays import Array
from streameval.normalise.classes import ABSENT, OVER_LIMIT, UNKNOWN, ClassCoder
from streameval.normalise.codes import NO_MODEL, OTHER
from streameval.normalise.columns import Columns
from streameval.normalise.ids import id_hashes, indexed_ids
from streameval.normalise.intake import Intake
from streameval.normalise.placement import Placement
from streameval.normalise.predictions import PredictionReader, TaskColumns
from streameval.normalise.row_filter import RowFilter
from streameval.normalise.selection import Selector
from streameval.normalise.slices import SliceCoder
from streameval.normalise.vocabulary import Vocabulary

_GOLDEN_RATIO = 0x9E3779B9  # as a 32-bit fraction


@dataclass
class Normalised:
    """An event that was rejected for its class stays, as the class OTHER, so that its share is known."""

    pairs: Columns | None = None
    predictions: Columns | None = None  # these two have the column `row`: their place in the batch
    labels: Columns | None = None
    unlabelled: Columns | None = None  # without a join, the predictions of events that have no label
    faults: list[Fault] = field(default_factory=list)
    # With a row for each of the batch's, and which of those were meant for that side.
    intakes: dict[Side, tuple[Intake, Array]] = field(default_factory=dict)
    strays: int = 0  # earlier events whose class has turned out not to be the negative one


class Normaliser:
    def __init__(
        self,
        config: MonitorConfig,
        classes: ClassCoder,
        columns: TaskColumns,
        shard_id: ShardId = UNSHARDED,
    ) -> None:
        self._config = config
        self._fields = config.fields
        self.classes, self._columns = classes, columns
        self.models: Vocabulary[tuple[str, str]] = Vocabulary(config.limits.models)
        self.slices = SliceCoder(config.slices, config.limits.slice_values)
        self._reader = PredictionReader(config, self.models, classes, columns, self.slices)
        self._selector = Selector(config.where, config.fields.timestamp, Side.PREDICTION)
        self._placement = Placement(shard_id) if shard_id.shards > 1 else None
        labels = config.labels
        self._label_fields = labels.fields if labels else config.fields
        self._label_selector = (
            Selector(labels.where, labels.fields.timestamp, Side.LABEL) if labels else self._selector
        )

    def paths(self, source: str) -> list[str]:
        """The fields to read from one topic."""
        return list(dict.fromkeys(chain(*side_paths(self._config, source).values())))

    def keep_only(self, models: set[int], classes: set[int], slice_values: set[int]) -> bool:
        """Release every name whose code is not among these. Returns whether there was any."""
        places = {code - 1 for code in slice_values}
        if released := (
            self.models.keep_only(models)
            | self.classes.keep_only(classes)
            | self.slices.values.keep_only(places)
        ):
            self._reader.forget_codes()
            self.classes.memo.clear()
        return released

    def save(self) -> dict[str, Any]:
        placement = self._placement and self._placement.misses.tolist()
        return (
            {"models": self.models.names, "placement": placement} | self.classes.save() | self.slices.save()
        )

    def restore(self, saved: dict[str, Any], saved_ms: int) -> None:
        self.models.restore(name and tuple(name) for name in saved["models"])
        self.classes.restore(saved)
        self.slices.restore(saved, saved_ms)
        if self._placement:
            self._placement.misses[:] = saved["placement"] or 0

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
        row_filter = self._selector.select(batch)
        pairs = self._selector.place_in_time(batch, row_filter, now_ms)
        del pairs["written"]
        strays = self.classes.learn(
            [batch.cells[self._fields.label], batch.cells[self._fields.prediction]], row_filter.good
        )
        pairs["actual"] = self._actual(batch, row_filter)
        no_label = row_filter.reasons == Reason.MISSING_LABEL.code
        pairs.update(self._reader.columns(batch, row_filter))
        counted = row_filter.good.copy()
        self._reject_classes(pairs["actual"], batch, self._fields.label, row_filter)
        self._columns.reject_marked(pairs["predicted"], row_filter)
        self._reject_classes(pairs["predicted"], batch, self._fields.prediction, row_filter)
        pairs["predicted"][~row_filter.good] = OTHER
        if row_filter.faults:  # whatever its time, an event without a label would have made no pair
            untimed = np.isin(row_filter.reasons, (Reason.BAD_TIMESTAMP.code, Reason.FUTURE_TIMESTAMP.code))
            row_filter.reasons[untimed & ~batch.cells[self._fields.label].present] = Reason.MISSING_LABEL.code
        intakes = self._intakes(
            Side.PREDICTION, batch, pairs, counted, row_filter, unnamed=Reason.MISSING_LABEL
        )
        events = Normalised(pairs.where(counted), faults=row_filter.faults, intakes=intakes, strays=strays)
        if no_label.any():  # where events hold both sides, most may never get one
            events.unlabelled = self._unlabelled(batch, pairs["time"], no_label, intakes[Side.PREDICTION][0])
        return events

    def _unlabelled(self, batch: RawBatch, times: Array, rows: Array, intake: Intake) -> Columns:
        """They have been rejected already, so a further fault only gives them OTHER or leaves them out."""
        row_filter = RowFilter(batch)
        row_filter.keep(rows)
        predictions = Columns(self._reader.columns(batch, row_filter, weighted=False), time=times)
        named = row_filter.good
        intake.models[named] = predictions["model"][named]
        predictions["predicted"][predictions["predicted"] < 0] = OTHER
        return predictions.where(named)

    def _predictions(self, batch: RawBatch, row_filter: RowFilter, now_ms: int) -> Normalised:
        events = self._selector.place_in_time(batch, row_filter, now_ms)
        events.update(self._ids(batch, self._fields.id, Side.PREDICTION, row_filter))
        strays = self.classes.learn([batch.cells[self._fields.prediction]], row_filter.good)
        placed = row_filter.good.copy()
        events.update(self._reader.columns(batch, row_filter))
        counted = row_filter.good.copy()
        self._columns.reject_marked(events["predicted"], row_filter)
        self._reject_classes(events["predicted"], batch, self._fields.prediction, row_filter)
        intakes = self._intakes(Side.PREDICTION, batch, events, counted, row_filter)
        labels = self._config.labels
        # A pair that takes its label's time would be missed later than its prediction is.
        if row_filter.faults and labels and labels.default is None and labels.time_by == "later":
            counted |= self._reader.mark_unreadable(
                events, placed & ~counted, intakes[Side.PREDICTION][0].models
            )
        return Normalised(
            predictions=events.where(counted), faults=row_filter.faults, intakes=intakes, strays=strays
        )

    def _labels(self, batch: RawBatch, row_filter: RowFilter, now_ms: int) -> Normalised:
        events = self._label_selector.place_in_time(batch, row_filter, now_ms)
        events.update(self._ids(batch, self._label_fields.id, Side.LABEL, row_filter))
        strays = self.classes.learn([batch.cells[self._label_fields.label]], row_filter.good)
        counted = row_filter.good.copy()
        events["actual"] = self._actual(batch, row_filter)
        self._reject_classes(events["actual"], batch, self._label_fields.label, row_filter)
        intakes = self._intakes(Side.LABEL, batch, events, counted, row_filter)
        return Normalised(
            labels=events.where(counted), faults=row_filter.faults, intakes=intakes, strays=strays
        )

    def _intakes(
        self,
        side: Side,
        batch: RawBatch,
        events: Columns,
        counted: Array,
        row_filter: RowFilter,
        unnamed: Reason | None = None,
    ) -> dict[Side, tuple[Intake, Array]]:
        """Only the `counted` rows have had their model read."""
        rejected = row_filter.reasons != ACCEPTED
        models = events["model"] if side is Side.PREDICTION else np.full(len(batch), NO_MODEL)
        if side is Side.PREDICTION and row_filter.faults:
            wanted = rejected & ~counted & (row_filter.reasons != (unnamed.code if unnamed else ACCEPTED))
            named = np.where(wanted, self._reader.models_of_rejected(batch, wanted), NO_MODEL)
            models = np.where(counted, models, named)
        return {side: (Intake(side, events["time"], models, row_filter.reasons), row_filter.good | rejected)}

    def _both_sides(self, batch: RawBatch, now_ms: int) -> Normalised:
        """On a shared topic, a side without `where` takes the events that have its field."""
        predicting, labelling = self._selector.select(batch), self._label_selector.select(batch)
        has_label = batch.cells[self._label_fields.label].present
        has_prediction = batch.cells[self._fields.prediction].present
        if score := self._config.score_path:
            has_prediction |= batch.cells[score].present
        if not self._label_selector.where:
            labelling.keep(has_label)
        if not self._selector.where:  # an event with neither field stays, to be rejected
            predicting.keep(has_prediction if self._label_selector.where else has_prediction | ~has_label)
        both, labels = self._predictions(batch, predicting, now_ms), self._labels(batch, labelling, now_ms)
        rejected = np.concatenate([np.zeros(0, np.int64), *(fault.rows for fault in both.faults)])
        further = [replace(fault, rows=np.setdiff1d(fault.rows, rejected)) for fault in labels.faults]
        # What neither side can read may be a label, which matters only if a default stands in for it.
        if self._config.labels and self._config.labels.default is None:
            labels.intakes[Side.LABEL][1][rejected] &= labelling.good[rejected]
        faults = both.faults + [one for one in further if len(one.rows)]
        intakes, strays = both.intakes | labels.intakes, both.strays + labels.strays
        return replace(both, labels=labels.labels, faults=faults, intakes=intakes, strays=strays)

    def _ids(self, batch: RawBatch, path: str, side: Side, row_filter: RowFilter) -> Columns:
        cells = batch.cells[path]
        if batch.lists and batch.lists.sides[side].listed and not has_star(path):
            cells = indexed_ids(cells, batch.lists.indexes)
        first, more, usable = id_hashes(cells)
        cause = (
            "the event has no id (a text or a whole number), so it can never match. Is that the right field?"
        )
        row_filter.reject(~usable, Reason.MISSING_ID, path, cause)
        if placement := self._placement:
            misplaced = placement.misplaced(batch.cells[path], row_filter.good)
            row_filter.reject(misplaced, Reason.WRONG_PARTITION, path, placement.explain())
        if self._config.labels and self._config.labels.sample < 1:
            bound = self._config.labels.sample * (1 << 32)
            row_filter.keep(more < bound)
            # Events without an id are thinned alike, by a hash of their offset, or their share would grow.
            row_filter.reasons[batch.offsets * _GOLDEN_RATIO % (1 << 32) >= bound] = ACCEPTED
        return Columns(id=first, id_more=more, row=np.arange(len(batch)))

    def _actual(self, batch: RawBatch, row_filter: RowFilter) -> Array:
        path = self._label_fields.label
        actual = self.classes.codes(batch.cells[path], row_filter.good)
        row_filter.reject(actual == ABSENT, Reason.MISSING_LABEL, path, "the event has no label")
        return actual

    def _reject_classes(self, codes: Array, batch: RawBatch, path: str, row_filter: RowFilter) -> None:
        def explain(row: int) -> str:
            return self.classes.explain(codes[row], batch.cells[path].value(row))

        if codes.min() < 0:
            row_filter.reject(codes == UNKNOWN, Reason.UNKNOWN_CLASS, path, explain)
            row_filter.reject(codes == OVER_LIMIT, Reason.CLASS_LIMIT, path, explain)
            codes[codes < 0] = OTHER
