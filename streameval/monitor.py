"""One monitor: batches in, snapshots out. It knows nothing of where they come from or go."""

from collections import Counter
from functools import partial

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.columns import FOREVER, NEVER, Columns
from streameval.core.counts import Counts
from streameval.core.gaps import Gap
from streameval.core.join import arrivals, rules
from streameval.core.join.inheritance import Inheritance
from streameval.core.join.joiner import Joiner, JoinSpec, Sink
from streameval.core.keys import NEGATIVE, NO_MODEL, OTHER
from streameval.core.losses import Losses
from streameval.core.reasons import Intake, Reason, Role
from streameval.core.score_bins import score_bins
from streameval.core.snapshot import Snapshot
from streameval.core.tally import Tally
from streameval.core.tallying import Tallier
from streameval.core.views import View, views
from streameval.core.vocabulary import Vocabulary
from streameval.core.windows import STEPS
from streameval.core.withholding import Withholding, unjudged
from streameval.durations import DAY_MS, MINUTE_MS
from streameval.events.batch import Fault, RawBatch
from streameval.events.inherited import recoded
from streameval.events.normaliser import Normaliser
from streameval.events.selection import MAX_AHEAD_MS
from streameval.share import WHOLE, Share

# Looking through every count, and even more every remembered id, for names in use is not free.
SWEEP_MS, JOIN_SWEEP_MS = MINUTE_MS, 10 * MINUTE_MS
MAX_UNREAD_EVENTS = 1 << 20  # of one unreadable batch, whose own count may be garbage


class Monitor:
    def __init__(self, config: MonitorConfig, share: Share = WHOLE, wait_ms: int | None = None) -> None:
        """`wait_ms` replaces `labels.wait`."""
        self.config = config
        self.models: Vocabulary[tuple[str, str]] = Vocabulary(config.limits.models)
        self.classes: Vocabulary[str] = Vocabulary(config.limits.classes)
        tallier = Tallier(score_bins(*config.score_range), weighted=bool(config.fields.weight))
        between_edges = [value for value in config.score_thresholds if value not in tallier.bins.edges]
        tallier.thresholds = {code: (value, NEVER) for code, value in enumerate(between_edges)}
        self.threshold_codes = len(between_edges)
        self.normaliser = Normaliser(config, self.models, self.classes, share)
        self.slices = self.normaliser.predictions.slices
        self.joiner = self._joiner(wait_ms)
        default = self.joiner.spec.default if self.joiner else rules.NO_DEFAULT
        losses = Losses(self.joiner, default if default >= 0 else NEGATIVE if config.binary else None)
        self.counts = Counts(config.window_specs, tallier, losses)
        self.withholding = Withholding(config.binary, config.limits.models)
        self.inheritances: list[Inheritance] = []
        self.events = 0
        self.rejected: Counter[str] = Counter()
        self.last_pair_ms = self.last_label_ms = NEVER
        self.history_since_ms = FOREVER  # of the oldest event there was to read
        self.refilled = False
        self._swept_ms = NEVER

    def _joiner(self, wait_ms: int | None) -> Joiner | None:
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
            wait_ms or labels.wait_ms,
            labels.grace_ms,
            self.config.limits.ids,
            default,
            labels.time_by == "prediction",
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
        if self.joiner and events.predictions is not None:
            for inheritance in self.inheritances:
                inheritance.note_read(events.predictions, int(self.joiner.state["keep_ms"]))
        joined: list[Columns] = []
        for role, rows in ((Role.PREDICTION, events.predictions), (Role.LABEL, events.labels)):
            if rows is not None:
                for fault in self._join(role, rows, joined.append):
                    events.intakes[role][0].reasons[fault.rows] = fault.reason.code
                    events.faults.append(fault)
        for intake, meant in events.intakes.values():
            self.counts.add_intake(intake.where(meant), now_ms)
        if events.strays:
            self._note_rejected(Role.PREDICTION, Reason.UNKNOWN_CLASS, events.strays, now_ms, now_ms)
        # With a default, pairs wait for every partition.
        uneven = batch.source in self.counts.backlog.topics and not self.counts.losses.defaults
        if uneven and batch.times_ms is not None:
            for pairs in joined if events.pairs is None else [events.pairs]:
                self.counts.backlog.add(batch.times_ms, pairs["time"], now_ms)
        for pairs in joined:
            self._count(now_ms, pairs)
        if events.pairs is not None:
            self._note_history(events.pairs)
            self._count(now_ms, events.pairs)
            self.last_label_ms = self.last_pair_ms
        self.events += batch.records
        for fault in events.faults:
            self.rejected[fault.reason] += len(fault.rows)
        return events.faults

    def skip(self, topic: str, records: int, time_ms: int, now_ms: int) -> None:
        """A record batch from about that time could not be read."""
        self.events += records
        self.rejected[Reason.CORRUPT_BATCH] += records
        sample = self.config.labels.sample if self.config.labels else 1
        for role in self._roles(topic):
            self._note_rejected(role, Reason.CORRUPT_BATCH, round(sample * records), time_ms, now_ms)

    def _note_rejected(self, role: Role, reason: Reason, events: int, time_ms: int, now_ms: int) -> None:
        size = min(events, MAX_UNREAD_EVENTS)
        columns = (
            np.full(size, min(time_ms, now_ms)),
            np.full(size, NO_MODEL),
            np.full(size, reason.code, np.uint8),
        )
        self.counts.add_intake(Intake(role, *columns), now_ms)

    def note_gap(self, gap: Gap) -> None:
        if (
            gap.start_ms == NEVER and self.refilled
        ):  # a checkpoint that does not say how far each partition was
            gap = gap._replace(
                start_ms=int(self.joiner.state["settled_ms"]) if self.joiner else self.last_pair_ms
            )
        for role in self._roles(gap.topic):
            parts = [gap]
            for inheritance in self.inheritances:
                parts = [rest for part in parts for rest in inheritance.still_missing(role, part)]
            for part in parts:
                # Nothing tells how many went with a recreated topic or a truncated log.
                records = part.records or (part.next_offset if part.start_ms == NEVER else 0) or 1 << 40
                self.counts.losses.add_deleted(role, part.start_ms, max(part.start_ms, part.end_ms), records)

    def _roles(self, topic: str) -> list[Role]:
        topics = {
            Role.PREDICTION: self.config.topic,
            Role.LABEL: self.config.labels and self.config.labels.topic,
        }
        return [role for role, name in topics.items() if name == topic]

    def _note_history(self, events: Columns) -> None:
        if not self.refilled:
            self.history_since_ms = int(events["time"].min(initial=self.history_since_ms))

    def finish_refill(self, since_ms: int) -> None:
        """Every event from `since_ms` on has been read, and perhaps earlier ones."""
        if not self.refilled:
            self.history_since_ms, self.refilled = min(since_ms, self.history_since_ms), True

    def _count(self, now_ms: int, pairs: Columns) -> None:
        self.counts.add(pairs, now_ms)
        self.last_pair_ms = int(
            pairs.where(pairs["predicted"] != OTHER)["time"].max(initial=self.last_pair_ms)
        )

    def _join(self, role: Role, events: Columns, sink: Sink) -> list[Fault]:
        """Events of the class OTHER have been rejected already, and join only to mark their pairs."""
        assert self.joiner
        losses = self.counts.losses
        if role is Role.LABEL and not losses.defaults:
            events = events.where(events["actual"] != OTHER)
        sound = events["actual" if role is Role.LABEL else "predicted"] != OTHER
        outcomes = self.joiner.add(events, sink)
        if role is Role.LABEL:
            self.last_label_ms = int(events["time"].max(initial=self.last_label_ms, where=sound))
            losses.add_late_labels(events["time"], self.joiner.too_late(events, outcomes))
        else:
            self._note_history(events)
        causes = {
            arrivals.OVER_LIMIT: f"past the limit of {self.config.limits.ids:,} remembered ids. Shorten "
            "`labels.wait`, lower `labels.sample`, or raise `limits.ids`",
            arrivals.CROWDED: "hundreds of events share its id. Does the id field hold something else?",
        }
        rows = events.get("row", outcomes)
        refused = {cause: rows[(outcomes == outcome) & sound] for outcome, cause in causes.items()}
        return [Fault(Reason.ID_LIMIT, rows, cause) for cause, rows in refused.items() if len(rows)]

    def advance(self, read_until_ms: int, now_ms: int) -> None:
        """Every input has been read up to this time, so waits that end before it are over."""
        self.counts.read_until_ms = read_until_ms
        if self.joiner:
            self._inherit(min(read_until_ms, now_ms), now_ms)
            self.joiner.advance(min(read_until_ms, now_ms), partial(self._count, now_ms))

    def _inherit(self, until_ms: int, now_ms: int) -> None:
        for inheritance in self.inheritances:
            for events in inheritance.take_due(until_ms):
                predictions, labels = recoded(events, inheritance, self.models, self.normaliser)
                for role, rows in ((Role.LABEL, labels), (Role.PREDICTION, predictions)):
                    for fault in self._join(role, rows, partial(self._count, now_ms)):
                        self.rejected[fault.reason] += len(fault.rows)
                        self._note_rejected(role, fault.reason, len(fault.rows), until_ms, now_ms)
        self.inheritances = [one for one in self.inheritances if one.chunks or one.read_until_ms > until_ms]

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

    def snapshot(
        self, now_ms: int, refilling: bool = False, whole: dict[str, Tally] | None = None
    ) -> Snapshot:
        """`whole` has further windows that hold every pair there has been, and so every model."""
        windows = self.counts.totals(now_ms)
        models = self.models.by_code()
        if not self.joiner and not whole:  # with a join, a model whose predictions all wait is worth showing
            models = {code: models[code] for code in self.counts.models()}
        judged = views(self.counts, windows) | {
            name: View(self.counts, one) for name, one in (whole or {}).items()
        }
        withheld = self.withholding.judge(self.counts, judged, models, refilling)
        tallier = self.counts.tallier
        codes = {value: code for code, (value, _) in tallier.thresholds.items()}
        # Predictions that were waiting when a slice was added pair without it.
        wait_ms = self.config.labels.wait_ms if self.config.labels else 0
        return Snapshot(
            now_ms=now_ms,
            binary=self.config.binary,
            models=models,
            classes=self.normaliser.classes.names(),
            slices=self.slices.names(),
            bins=tallier.bins,
            thresholds={value: codes.get(value) for value in self.config.score_thresholds},
            weighted=tallier.weighted,
            windows=windows | (whole or {}),
            coverage=self.counts.coverage(self.history_since_ms),
            slice_coverage={
                one.name: self.counts.coverage(max(self.history_since_ms, one.since_ms + wait_ms))
                for one in self.slices.slices
            },
            history=self.counts.history.buckets,
            spans_ms=self.counts.spans(),
            departed=self.counts.history.departed,
            withheld=withheld,
            unjudged=unjudged(self.counts, models, withheld),
            lost_labels=[spell for _, spell in self.counts.screen.lost_labels(large=False)],
            refilling=refilling,
        )
