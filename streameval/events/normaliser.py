"""Gives raw columns their meaning, the same for every format: classes, times and models."""

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.columns import PARTITION_BITS, Array, Columns
from streameval.core.keys import OTHER
from streameval.core.vocabulary import Vocabulary
from streameval.durations import MINUTE_MS, describe_duration
from streameval.events.batch import Fault, RawBatch, Reason
from streameval.events.cells import MISSING, Cells
from streameval.events.classes import ABSENT, OVER_LIMIT, UNKNOWN, ClassCoder
from streameval.events.memo import Memo
from streameval.events.paths import parse_path
from streameval.events.sieve import Sieve
from streameval.events.spelling import class_name, plain_name
from streameval.events.times import times_ms

MAX_AHEAD_MS = 5 * MINUTE_MS
SCORE_TOLERANCE = 1e-4  # float32 rounding gives probabilities such as 1.00001


class Normaliser:
    def __init__(
        self, config: MonitorConfig, models: Vocabulary[tuple[str, str]], classes: Vocabulary[str]
    ) -> None:
        self._config = config
        self._fields = config.fields
        self._models = models
        self.classes = ClassCoder(config, classes)
        self._model_memo = Memo()
        self._where_memos = {path: Memo() for path in config.where}

    def paths(self) -> list[str]:
        fields = self._fields
        named = [fields.label, fields.prediction, fields.model, fields.version, fields.timestamp]
        named += [fields.score if self._config.binary else None, *self._config.where]
        return [path for path in dict.fromkeys(named) if path]

    def forget_codes(self) -> None:
        """Call when a vocabulary has released names."""
        self._model_memo.clear()
        self.classes.memo.clear()

    def normalise(self, batch: RawBatch, now_ms: int) -> tuple[Columns, list[Fault]]:
        """The pairs, among them a marker for each event rejected for its class; and all that was rejected."""
        fields, sieve = self._fields, Sieve(batch)
        self._filter(batch, sieve)
        times = self._times(batch, sieve, now_ms)

        labels, predictions = batch.cells[fields.label], batch.cells[fields.prediction]
        self.classes.learn_negative([labels, predictions], sieve.good)
        actual = self.classes.codes(labels, sieve.good)
        sieve.reject(actual == ABSENT, Reason.MISSING_LABEL, fields.label, "the event has no label")
        predicted = self._predicted(batch, sieve)
        models = self._model_codes(batch, sieve)

        counted = sieve.good.copy()
        self._reject_classes(actual, labels, fields.label, sieve)
        self._reject_classes(predicted, predictions, fields.prediction, sieve)
        predicted[~sieve.good] = OTHER
        order = batch.offsets << PARTITION_BITS | batch.partitions
        pairs = Columns(time=times, order=order, model=models, actual=actual, predicted=predicted)
        return pairs.where(counted), sieve.faults

    def _filter(self, batch: RawBatch, sieve: Sieve) -> None:
        # Keys and headers come first: the payload of an event meant for others need not be readable.
        in_payload = [path for path in self._config.where if parse_path(path).part == "value"]
        for path in self._config.where.keys() - in_payload:
            sieve.keep(self._matches(batch.cells[path], path, sieve.good))
        for fault in batch.faults:
            sieve.adopt(fault)
        for path in in_payload:
            sieve.keep(self._matches(batch.cells[path], path, sieve.good))

    def _matches(self, cells: Cells, path: str, wanted: Array) -> Array:
        def accepted(row: int) -> int:
            return class_name(cells.value(row)) in self._config.where[path]

        return self._where_memos[path].codes(cells.fingerprints(), wanted, accepted) > 0

    def _times(self, batch: RawBatch, sieve: Sieve, now_ms: int) -> Array:
        written = np.full(len(batch), now_ms) if batch.times_ms is None else batch.times_ms
        if written.min() < 0:  # a producer may leave the timestamp out
            written = np.where(written < 0, now_ms, written)
        times, path = written, self._fields.timestamp
        if path:
            times = times_ms(batch.cells[path])
            cause = "expected an ISO 8601 time, or a Unix time in s, ms, µs or ns"
            sieve.reject(times < 0, Reason.BAD_TIMESTAMP, path, cause)
        ahead = times - np.minimum(written, now_ms)

        def explain(row: int) -> str:
            lead = describe_duration(ahead[row])
            return f"its time is {lead} ahead; check the producer's clock and time zone (no zone means UTC)"

        sieve.reject(ahead > MAX_AHEAD_MS, Reason.FUTURE_TIMESTAMP, path or "", explain)
        return np.minimum(times, now_ms)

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

    def _reject_classes(self, codes: Array, cells: Cells, path: str, sieve: Sieve) -> None:
        def explain(row: int) -> str:
            return self.classes.explain(codes[row], cells.value(row))

        sieve.reject(codes == UNKNOWN, Reason.UNKNOWN_CLASS, path, explain)
        sieve.reject(codes == OVER_LIMIT, Reason.CLASS_LIMIT, path, explain)
