"""The predicting side of an event: its model, class, score, weight and slices."""

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.columns import UNREADABLE, Array, Columns
from streameval.core.join.joiner import BY_MODEL, BY_SCORE, DECIDED
from streameval.core.keys import NO_MODEL, OTHER
from streameval.core.reasons import Reason
from streameval.core.vocabulary import Vocabulary
from streameval.events.batch import RawBatch
from streameval.events.cells import MISSING, Cells
from streameval.events.classes import ABSENT, OVER_LIMIT, UNKNOWN, ClassCoder
from streameval.events.memo import Memo
from streameval.events.sieve import Sieve
from streameval.events.slices import SliceCoder
from streameval.events.spelling import plain_name

SCORE_TOLERANCE = 1e-4  # of the range: float32 rounding gives probabilities such as 1.00001
MIN_WEIGHT, MAX_WEIGHT = 1e-6, 1e6  # so that sums of their squares stay exact and within 63 bits


class PredictionReader:
    def __init__(
        self, config: MonitorConfig, models: Vocabulary[tuple[str, str]], classes: ClassCoder
    ) -> None:
        self._config, self._fields = config, config.fields
        self._models, self._classes = models, classes
        self.slices = SliceCoder(config.slices, config.limits.slice_values)
        self._model_memo, self._rejected_memo = Memo(), Memo()

    def forget_codes(self) -> None:
        self._model_memo.clear()
        self._rejected_memo.clear()
        self.slices.forget_codes()

    def columns(self, batch: RawBatch, sieve: Sieve) -> Columns:
        """`predicted` is negative where the class is unknown, and OTHER where the score is off scale."""
        fields = self._fields
        columns = Columns(predicted=self._classes.codes(batch.cells[fields.prediction], sieve.good))
        if self._config.binary and self._score_cells(batch).kinds.any():
            if self._config.labels:
                columns[DECIDED] = np.where(
                    columns["predicted"] == ABSENT, np.uint8(BY_SCORE), np.uint8(BY_MODEL)
                )
            columns["score"] = self._scores(batch, sieve, columns["predicted"])
        cause = "the event has no prediction"
        sieve.reject(columns["predicted"] == ABSENT, Reason.MISSING_PREDICTION, fields.prediction, cause)
        if fields.weight:
            weights = batch.cells[fields.weight].numbers()
            usable = (weights == 0) | (weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT)
            cause = "a weight is 0, or a number from 0.000001 to 1,000,000"
            sieve.reject(~usable, Reason.BAD_WEIGHT, fields.weight, cause)
            columns["weight"] = weights
        columns["model"] = self._model_codes(batch, sieve)
        columns.update(self.slices.columns(batch.cells, sieve.good))
        return columns

    def _score_cells(self, batch: RawBatch) -> Cells:
        return batch.scores or batch.cells[self._fields.score]

    def _scores(self, batch: RawBatch, sieve: Sieve, predicted: Array) -> Array:
        """The score column. Events without a prediction get one in `predicted`."""
        cells, (low, high) = self._score_cells(batch), self._config.score_range
        numbers, slack = _as_written(cells.numbers()), SCORE_TOLERANCE * (high - low)
        scores, given = numbers.clip(low, high), cells.kinds != MISSING
        scores[scores == 0] = -0.0
        if not (usable := np.abs(numbers - scores) <= slack).all():
            scores[~usable], scores[~given] = np.nan, 0.0
        if (deciding := (predicted == ABSENT) & given).any():
            cause = "the event has no prediction, and its score is not a finite number"
            if self._config.classes:
                cause += " or a vector of 2, one for each of `classes`"
            sieve.reject(deciding & ~np.isfinite(numbers), Reason.BAD_SCORE, self._fields.score, cause)
            np.copyto(
                predicted, np.where(usable, scores >= self._config.score_threshold, OTHER), where=deciding
            )
        return scores

    def reject_off_scale(self, predicted: Array, sieve: Sieve) -> None:
        """Such events stay as markers, since those that are in range would be a biased sample."""
        low, high = self._config.score_range
        cause = (
            f"the event has no prediction, and its score is not from {low:g} to {high:g}. Set `score_range`"
        )
        sieve.reject(predicted == OTHER, Reason.BAD_SCORE, self._fields.score, cause)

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

    def _model_codes(self, batch: RawBatch, sieve: Sieve) -> Array:
        models, versions = batch.cells[self._fields.model], batch.cells[self._fields.version]

        def resolve(row: int) -> int:
            model, version = plain_name(models.value(row)), plain_name(versions.value(row))
            if model is None or version is None:
                return UNKNOWN
            code = self._models.code((model, version))
            return OVER_LIMIT if code is None else code

        codes = self._model_memo.codes(versions.fingerprints(models.fingerprints()), sieve.good, resolve)
        if codes.min() < 0:
            cause = "the model or version is a list, an object or a very long text; point the path at a name"
            sieve.reject(codes == UNKNOWN, Reason.BAD_MODEL, self._fields.model, cause)
            cause = (
                f"past the limit of {self._models.limit:,} model versions. Is there an id in the model or "
                "version field? If not, raise `limits.models`."
            )
            sieve.reject(codes == OVER_LIMIT, Reason.MODEL_LIMIT, self._fields.model, cause)
        return codes


def _as_written(scores: Array) -> Array:
    """A 32-bit 0.7 is 0.69999999, and must meet a threshold of 0.7."""
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = scores.round(6)
        return np.where(rounded.astype(np.float32) == scores, rounded, scores)
