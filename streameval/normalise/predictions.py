"""Reads the predicting side of an event: its model, class, weight and slices, and its task's columns."""

import numpy as np

from streameval.config import MonitorConfig
from streameval.config.spelling import plain_name
from streameval.decode.batch import RawBatch
from streameval.decode.reasons import Reason
from streameval.kernels.arrays import Array
from streameval.normalise.classes import ABSENT, OVER_LIMIT, UNKNOWN, ClassCoder
from streameval.normalise.codes import NO_MODEL, OTHER
from streameval.normalise.columns import UNREADABLE, Columns
from streameval.normalise.memo import Memo
from streameval.normalise.row_filter import RowFilter
from streameval.normalise.slices import SliceCoder
from streameval.normalise.vocabulary import Vocabulary

MIN_WEIGHT, MAX_WEIGHT = 1e-6, 1e6  # so that sums of their squares stay exact and within 63 bits


class TaskColumns:
    """What a task reads from a prediction besides its class. This one reads nothing."""

    def add(self, batch: RawBatch, row_filter: RowFilter, columns: Columns) -> None:
        """Where `predicted` is ABSENT it may put a class, or OTHER to have the row rejected."""

    def reject_marked(self, predicted: Array, row_filter: RowFilter) -> None:
        """Reject the rows to which `add` gave the class OTHER."""


class PredictionReader:
    def __init__(
        self,
        config: MonitorConfig,
        models: Vocabulary[tuple[str, str]],
        classes: ClassCoder,
        task_columns: TaskColumns,
        slices: SliceCoder,
    ) -> None:
        self._fields, self._task_columns = config.fields, task_columns
        self._models, self._classes, self._slices = models, classes, slices
        self._model_memo, self._rejected_memo = Memo(), Memo()

    def forget_codes(self) -> None:
        self._model_memo.clear()
        self._rejected_memo.clear()
        self._slices.forget_codes()

    def columns(self, batch: RawBatch, row_filter: RowFilter, weighted: bool = True) -> Columns:
        """`predicted` is negative where the class is unknown, and OTHER where the score is off scale."""
        fields = self._fields
        columns = Columns(predicted=self._classes.codes(batch.cells[fields.prediction], row_filter.good))
        self._task_columns.add(batch, row_filter, columns)
        cause = "the event has no prediction"
        row_filter.reject(columns["predicted"] == ABSENT, Reason.MISSING_PREDICTION, fields.prediction, cause)
        if fields.weight and weighted:
            weights = batch.cells[fields.weight].numbers()
            usable = (weights == 0) | (weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT)
            cause = "a weight is 0, or a number from 0.000001 to 1,000,000"
            row_filter.reject(~usable, Reason.BAD_WEIGHT, fields.weight, cause)
            columns["weight"] = weights
        columns["model"] = self._model_codes(batch, row_filter)
        columns.update(self._slices.columns(batch.cells, row_filter.good))
        return columns

    def models_of_rejected(self, batch: RawBatch, rejected: Array) -> Array:
        """NO_MODEL where an event names none. Junk may bring new names only while half the room is free."""
        models, versions = batch.cells[self._fields.model], batch.cells[self._fields.version]

        def resolve(row: int) -> int:
            name = plain_name(models.value(row)) or "", plain_name(versions.value(row)) or ""
            if not any(name) or (name not in self._models and 2 * len(self._models) >= self._models.limit):
                return NO_MODEL
            code = self._models.code(name)
            return NO_MODEL if code is None else code

        return self._rejected_memo.codes(versions.fingerprints(models.fingerprints()), rejected, resolve)

    def mark_unreadable(self, events: Columns, rejected: Array, models: Array) -> Array:
        """Make markers of those `rejected` rows whose model is known, and return which they are."""
        # One that names no version is the only one's, which may have had no sound event yet.
        known = list(self._models.by_code().values())
        unnamed = rejected & (models == NO_MODEL)
        if unnamed.any() and (len(known) <= 1 or ("", "") in known):
            models = np.where(
                unnamed, self._models.code(known[0] if len(known) == 1 else ("", "")) or 0, models
            )
        marked: Array = rejected & (models != NO_MODEL)
        if marked.any():
            events[UNREADABLE] = marked.astype(np.uint8)
            for name, value in (("model", models), ("predicted", OTHER), ("score", 0.0), ("weight", 1.0)):
                if name in events:
                    events[name] = np.where(marked, value, events[name])
        return marked

    def _model_codes(self, batch: RawBatch, row_filter: RowFilter) -> Array:
        models, versions = batch.cells[self._fields.model], batch.cells[self._fields.version]

        def resolve(row: int) -> int:
            model, version = plain_name(models.value(row)), plain_name(versions.value(row))
            if model is None or version is None:
                return UNKNOWN
            code = self._models.code((model, version))
            return OVER_LIMIT if code is None else code

        codes = self._model_memo.codes(versions.fingerprints(models.fingerprints()), row_filter.good, resolve)
        if codes.min() < 0:
            cause = "the model or version is a list, an object or a very long text; point the path at a name"
            row_filter.reject(codes == UNKNOWN, Reason.BAD_MODEL, self._fields.model, cause)
            cause = (
                f"past the limit of {self._models.limit:,} model versions. Is there an id in the model or "
                "version field? If not, raise `limits.models`."
            )
            row_filter.reject(codes == OVER_LIMIT, Reason.MODEL_LIMIT, self._fields.model, cause)
        return codes
