"""Gives raw columns their meaning, the same for every format: classes, models and ids."""

from dataclasses import dataclass, field, replace

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.columns import Array, Columns
from streameval.core.keys import OTHER
from streameval.core.vocabulary import Vocabulary
from streameval.events.batch import Fault, RawBatch, Reason
from streameval.events.cells import MISSING
from streameval.events.classes import ABSENT, OVER_LIMIT, UNKNOWN, ClassCoder
from streameval.events.ids import id_hashes
from streameval.events.memo import Memo
from streameval.events.selection import Selector
from streameval.events.sieve import Sieve
from streameval.events.spelling import plain_name

SCORE_TOLERANCE = 1e-4  # float32 rounding gives probabilities such as 1.00001


@dataclass
class Normalised:
    """An event that was rejected for its class stays, as the class OTHER, so that its share is known."""

    pairs: Columns | None = None
    predictions: Columns | None = None  # these two have the column `row`: their place in the batch
    labels: Columns | None = None
    faults: list[Fault] = field(default_factory=list)


class Normaliser:
    def __init__(
        self, config: MonitorConfig, models: Vocabulary[tuple[str, str]], classes: Vocabulary[str]
    ) -> None:
        self._config = config
        self._fields = config.fields
        self._models = models
        self.classes = ClassCoder(config, classes)
        self._model_memo = Memo()
        self._selector = Selector(config.where, config.fields.timestamp)
        labels = config.labels
        self._label_fields = labels.fields if labels else config.fields
        self._label_selector = Selector(labels.where, labels.fields.timestamp) if labels else self._selector

    def paths(self, source: str) -> list[str]:
        """The fields to read from one topic."""
        config, fields, named = self._config, self._fields, list[str | None]()
        if source == config.topic:
            named += [fields.id if config.labels else fields.label, fields.prediction, fields.model]
            named += [fields.version, fields.score if config.binary else None, *self._selector.paths()]
        if config.labels and source == config.labels.topic:
            named += [config.labels.fields.id, config.labels.fields.label, *self._label_selector.paths()]
        return [path for path in dict.fromkeys(named) if path]

    def forget_codes(self) -> None:
        """Call when a vocabulary has released names."""
        self._model_memo.clear()
        self.classes.memo.clear()

    def normalise(self, batch: RawBatch, now_ms: int) -> Normalised:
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
        self.classes.learn_negative(
            [batch.cells[self._fields.label], batch.cells[self._fields.prediction]], sieve.good
        )
        pairs["actual"] = self._actual(batch, sieve)
        pairs.update(self._prediction_columns(batch, sieve))
        counted = sieve.good.copy()
        self._reject_classes(pairs["actual"], batch, self._fields.label, sieve)
        self._reject_classes(pairs["predicted"], batch, self._fields.prediction, sieve)
        pairs["predicted"][~sieve.good] = OTHER
        return Normalised(pairs=pairs.where(counted), faults=sieve.faults)

    def _predictions(self, batch: RawBatch, sieve: Sieve, now_ms: int) -> Normalised:
        events = self._selector.place_in_time(batch, sieve, now_ms)
        events.update(self._ids(batch, self._fields.id, sieve))
        self.classes.learn_negative([batch.cells[self._fields.prediction]], sieve.good)
        events.update(self._prediction_columns(batch, sieve))
        counted = sieve.good.copy()
        self._reject_classes(events["predicted"], batch, self._fields.prediction, sieve)
        return Normalised(predictions=events.where(counted), faults=sieve.faults)

    def _labels(self, batch: RawBatch, sieve: Sieve, now_ms: int) -> Normalised:
        events = self._label_selector.place_in_time(batch, sieve, now_ms)
        events.update(self._ids(batch, self._label_fields.id, sieve))
        self.classes.learn_negative([batch.cells[self._label_fields.label]], sieve.good)
        events["actual"] = self._actual(batch, sieve)
        counted = sieve.good.copy()
        self._reject_classes(events["actual"], batch, self._label_fields.label, sieve)
        return Normalised(labels=events.where(counted), faults=sieve.faults)

    def _both_sides(self, batch: RawBatch, now_ms: int) -> Normalised:
        """On a shared topic, a side without `where` takes the events that have its field."""
        predicting, labelling = self._selector.select(batch), self._label_selector.select(batch)
        has_label = batch.cells[self._label_fields.label].kinds != MISSING
        has_prediction = batch.cells[self._fields.prediction].kinds != MISSING
        if self._config.binary:
            has_prediction |= batch.cells[self._fields.score].kinds != MISSING
        if not self._label_selector.where:
            labelling.keep(has_label)
        if not self._selector.where:  # an event with neither field stays, to be rejected
            predicting.keep(has_prediction if self._label_selector.where else has_prediction | ~has_label)
        both, labels = self._predictions(batch, predicting, now_ms), self._labels(batch, labelling, now_ms)
        rejected = np.concatenate([np.zeros(0, np.int64), *(fault.rows for fault in both.faults)])
        further = [replace(fault, rows=np.setdiff1d(fault.rows, rejected)) for fault in labels.faults]
        return replace(
            both, labels=labels.labels, faults=both.faults + [one for one in further if len(one.rows)]
        )

    def _ids(self, batch: RawBatch, path: str, sieve: Sieve) -> Columns:
        first, more, usable = id_hashes(batch.cells[path])
        cause = (
            "the event has no id (a text or a whole number), so it can never match. Is that the right field?"
        )
        sieve.reject(~usable, Reason.MISSING_ID, path, cause)
        if self._config.labels and self._config.labels.sample < 1:
            sieve.keep(more < self._config.labels.sample * (1 << 32))
        return Columns(id=first, id_more=more, row=np.arange(len(batch)))

    def _actual(self, batch: RawBatch, sieve: Sieve) -> Array:
        path = self._label_fields.label
        actual = self.classes.codes(batch.cells[path], sieve.good)
        sieve.reject(actual == ABSENT, Reason.MISSING_LABEL, path, "the event has no label")
        return actual

    def _prediction_columns(self, batch: RawBatch, sieve: Sieve) -> Columns:
        return Columns(predicted=self._predicted(batch, sieve), model=self._model_codes(batch, sieve))

    def _predicted(self, batch: RawBatch, sieve: Sieve) -> Array:
        fields = self._fields
        predicted = self.classes.codes(batch.cells[fields.prediction], sieve.good)
        absent = predicted == ABSENT
        if self._config.binary and absent.any():
            cells = batch.cells[fields.score]
            scored, scores = absent & (cells.kinds != MISSING), cells.numbers()
            usable = (scores >= -SCORE_TOLERANCE) & (scores <= 1 + SCORE_TOLERANCE)
            cause = "the event has no prediction, and its score is not a number from 0 to 1"
            sieve.reject(scored & ~usable, Reason.BAD_SCORE, fields.score, cause)
            predicted = np.where(scored, scores.clip(0, 1) >= self._config.threshold, predicted)
            absent &= ~scored
        sieve.reject(absent, Reason.MISSING_PREDICTION, fields.prediction, "the event has no prediction")
        return predicted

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

    def _reject_classes(self, codes: Array, batch: RawBatch, path: str, sieve: Sieve) -> None:
        def explain(row: int) -> str:
            return self.classes.explain(codes[row], batch.cells[path].value(row))

        if codes.min() < 0:
            sieve.reject(codes == UNKNOWN, Reason.UNKNOWN_CLASS, path, explain)
            sieve.reject(codes == OVER_LIMIT, Reason.CLASS_LIMIT, path, explain)
            codes[codes < 0] = OTHER
