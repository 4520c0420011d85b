"""One monitor: batches in, snapshots out. It knows nothing of where they come from or go."""

from collections import Counter
from functools import partial

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.columns import FOREVER, NEVER, Columns
from streameval.core.counts import Counts
from streameval.core.join import arrivals, rules
from streameval.core.join.joiner import Joiner, JoinSpec
from streameval.core.keys import OTHER
from streameval.core.score_bins import score_bins
from streameval.core.snapshot import Snapshot
from streameval.core.tallying import Tallier
from streameval.core.vocabulary import Vocabulary
from streameval.core.windows import STEPS
from streameval.durations import DAY_MS, MINUTE_MS
from streameval.events.batch import Fault, RawBatch, Reason
from streameval.events.normaliser import Normaliser
from streameval.events.selection import MAX_AHEAD_MS
from streameval.share import WHOLE, Share

# Looking through every count, and even more every remembered id, for names in use is not free.
SWEEP_MS, JOIN_SWEEP_MS = MINUTE_MS, 10 * MINUTE_MS


class Monitor:
    def __init__(self, config: MonitorConfig, share: Share = WHOLE) -> None:
        self.config = config
        self.models: Vocabulary[tuple[str, str]] = Vocabulary(config.limits.models)
        self.classes: Vocabulary[str] = Vocabulary(config.limits.classes)
        tallier = Tallier(score_bins(*config.score_range), weighted=bool(config.fields.weight))
        between_edges = [value for value in config.score_thresholds if value not in tallier.bins.edges]
        tallier.thresholds = {code: (value, NEVER) for code, value in enumerate(between_edges)}
        self.threshold_codes = len(between_edges)
        self.counts = Counts(config.window_specs, tallier, corrections=bool(config.labels))
        self.normaliser = Normaliser(config, self.models, self.classes, share)
        self.slices = self.normaliser.predictions.slices
        self.joiner = self._joiner()
        self.events = 0
        self.rejected: Counter[str] = Counter()
        self.last_pair_ms = self.last_label_ms = NEVER
        self.history_since_ms = FOREVER  # no event since this time is missing
        self.refilled = False
        self._swept_ms = NEVER

    def _joiner(self) -> Joiner | None:
        if not (labels := self.config.labels):
            return None
        default = rules.NO_DEFAULT
        if labels.default is not None:
            as_predicted = labels.default == "$prediction"
            default = (
                rules.AS_PREDICTED
                if as_predicted
                else self.normaliser.classes.code_of_default(labels.default)
            )
        spec = JoinSpec(
            labels.wait_ms, labels.grace_ms, self.config.limits.ids, default, labels.time_by == "prediction"
        )
        return Joiner(spec)

    @property
    def reach_ms(self) -> int:
        """The age of the oldest pair that a window could show."""
        return max(spec.length_ms + spec.length_ms // STEPS or DAY_MS for spec in self.counts.specs)

    @property
    def lookback_ms(self) -> int:
        """How far back, by Kafka timestamps, a refill must read."""
        if not (labels := self.config.labels):
            return self.reach_ms + MAX_AHEAD_MS
        # A defaulted pair is timed a whole wait after its prediction, whose label may be a wait earlier.
        waits = 1 if labels.default is None else 2
        return self.reach_ms + MAX_AHEAD_MS + waits * labels.wait_ms + labels.grace_ms

    def add(self, batch: RawBatch, now_ms: int) -> list[Fault]:
        events = self.normaliser.normalise(batch, now_ms)
        if events.pairs is not None:
            self._note_history(events.pairs)
            self._count(now_ms, events.pairs)
            self.last_label_ms = self.last_pair_ms
        if events.predictions is not None:
            self._note_history(events.predictions)
            events.faults += self._join(events.predictions, now_ms)
        if events.labels is not None:
            events.faults += self._join(self._sound_labels(events.labels, now_ms), now_ms)
        self.events += batch.records
        for fault in events.faults:
            self.rejected[fault.reason] += len(fault.rows)
            if fault.reason == Reason.WRONG_PARTITION:  # what is left is only a part, so ratios are withheld
                times = np.full(len(fault.rows), now_ms)
                self.counts.add_labels(times, fault.rows, np.zeros(len(times), np.bool_), now_ms)
        return events.faults

    def _note_history(self, events: Columns) -> None:
        if not self.refilled:
            self.history_since_ms = int(events["time"].min(initial=self.history_since_ms))

    def finish_refill(self, since_ms: int) -> None:
        """Every event from `since_ms` on has been read, and perhaps earlier ones."""
        if not self.refilled:
            self.history_since_ms, self.refilled = min(since_ms, self.history_since_ms), True

    def finish_refill_short_of_predictions(self, now_ms: int) -> None:
        """Labels of the predictions that Kafka had deleted go on coming, unmatched, for a whole wait."""
        if self.config.labels and not self.refilled:
            self.finish_refill(now_ms)
            self.history_since_ms += self.config.labels.wait_ms

    def _count(self, now_ms: int, pairs: Columns) -> None:
        self.counts.add(pairs, now_ms)
        self.last_pair_ms = int(
            pairs.where(pairs["predicted"] != OTHER)["time"].max(initial=self.last_pair_ms)
        )

    def _sound_labels(self, labels: Columns, now_ms: int) -> Columns:
        """A label belongs to no model, so the share rejected for their class is tallied for all at once."""
        sound = labels["actual"] != OTHER
        self.counts.add_labels(labels["time"], labels["order"], sound, now_ms)
        labels = labels.where(sound)
        self.last_label_ms = int(labels["time"].max(initial=self.last_label_ms))
        return labels

    def _join(self, events: Columns, now_ms: int) -> list[Fault]:
        assert self.joiner
        outcomes = self.joiner.add(events, partial(self._count, now_ms))
        causes = {
            arrivals.OVER_LIMIT: f"past the limit of {self.config.limits.ids:,} remembered ids. Shorten "
            "`labels.wait`, lower `labels.sample`, or raise `limits.ids`",
            arrivals.CROWDED: "hundreds of events share its id. Does the id field hold something else?",
        }
        # One that was rejected for its class has been counted as such.
        fresh = events.get("predicted", np.zeros(1)) != OTHER
        refused = {cause: events["row"][(outcomes == outcome) & fresh] for outcome, cause in causes.items()}
        return [Fault(Reason.ID_LIMIT, rows, cause) for cause, rows in refused.items() if len(rows)]

    def advance(self, read_until_ms: int, now_ms: int) -> None:
        """Every input has been read up to this time, so waits that end before it are over."""
        self.counts.read_until_ms = read_until_ms
        if self.joiner:
            self.joiner.advance(min(read_until_ms, now_ms), partial(self._count, now_ms))

    def release_names(self, now_ms: int) -> None:
        """Make room under the limits by forgetting the names that nothing refers to any more."""
        if 0 <= now_ms - self._swept_ms < (JOIN_SWEEP_MS if self.joiner else SWEEP_MS):
            return
        self._swept_ms = now_ms
        (classes, values), models = self.counts.codes_in_use(now_ms), set(self.counts.models())
        if self.config.binary:
            classes = set(self.classes.by_code())
        if self.joiner and self.models.by_code().keys() - models:
            models |= self.joiner.codes_in_use("rows", "model")
        if self.joiner and self.classes.by_code().keys() - classes:
            classes |= self.joiner.codes_in_use("rows", "value") | {self.joiner.spec.default}
        if self.joiner and self.slices.names().keys() - values:
            for ring in self.joiner.ledger.rings.keys() & {one.column for one in self.slices.slices}:
                values |= self.joiner.codes_in_use(ring)
        places = {code - 1 for code in values}
        if (
            self.models.keep_only(models)
            | self.classes.keep_only(classes)
            | self.slices.values.keep_only(places)
        ):
            self.normaliser.forget_codes()

    def snapshot(self, now_ms: int, refilling: bool = False) -> Snapshot:
        windows = self.counts.totals(now_ms)
        models = self.models.by_code()
        if not self.joiner:  # with a join, a model whose predictions all wait is worth showing
            models = {code: models[code] for code in self.counts.models()}
        tallier = self.counts.tallier
        codes = {value: code for code, (value, _) in tallier.thresholds.items()}
        # Predictions that were waiting when a slice was added pair without it.
        wait_ms = self.config.labels.wait_ms if self.config.labels else 0
        return Snapshot(
            binary=self.config.binary,
            models=models,
            classes=self.normaliser.classes.names(),
            slices=self.slices.names(),
            bins=tallier.bins,
            thresholds={value: codes.get(value) for value in self.config.score_thresholds},
            weighted=tallier.weighted,
            windows=windows,
            coverage=self.counts.coverage(self.history_since_ms),
            slice_coverage={
                one.name: self.counts.coverage(max(self.history_since_ms, one.since_ms + wait_ms))
                for one in self.slices.slices
            },
            history=self.counts.history.buckets,
            spans_ms=self.counts.spans(),
            refilling=refilling,
        )
