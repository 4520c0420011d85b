"""
One monitor: batches of events in, snapshots out. It does no I/O, and is told the time.

It normalises each batch, joins it if labels come separately, and publishes the predictions and the pairs to
its accumulators. Only its own methods change it: other code may read its parts, and never writes to them.
"""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from streameval.config import MonitorConfig
from streameval.config.durations import DAY_MS, MINUTE_MS
from streameval.config.limits import MAX_AHEAD_MS
from streameval.config.shard_id import UNSHARDED, ShardId
from streameval.core.accumulator import Accumulator
from streameval.core.cohorts.record import Cohorts
from streameval.core.cohorts.retiring import keep_histories
from streameval.core.cohorts.view import CohortView
from streameval.core.counts import Counts
from streameval.core.figures.stability import SCORE_BANDS
from streameval.core.join.inheritance import Inheritance
from streameval.core.join.joiner import Joiner, Sink
from streameval.core.losses.bursts import Burst
from streameval.core.losses.record import Losses
from streameval.core.pairing import Pairing
from streameval.core.saving import Archive, Json
from streameval.core.snapshot import PredictedWindow, Snapshot
from streameval.core.standing import Standing
from streameval.core.sums.tallier import Tallier
from streameval.core.sums.tally import Tally
from streameval.core.tasks import task_of
from streameval.core.windows.time_window import STEPS
from streameval.core.withholding.judge import Withholding, unjudged
from streameval.core.withholding.views import View, views
from streameval.decode.batch import Fault, RawBatch, Side
from streameval.decode.reasons import Reason
from streameval.kernels.arrays import FOREVER, NEVER
from streameval.normalise.codes import NO_MODEL, OTHER
from streameval.normalise.columns import Columns
from streameval.normalise.intake import Intake
from streameval.normalise.normaliser import Normaliser
from streameval.sources.records import Gap

# Looking through every count, and even more every remembered id, for names in use is not free.
SWEEP_MS, JOIN_SWEEP_MS = MINUTE_MS, 10 * MINUTE_MS
MAX_UNREAD_EVENTS = 1 << 20  # of one unreadable batch, whose own count may be garbage


class Monitor:
    def __init__(
        self, config: MonitorConfig, shard_id: ShardId = UNSHARDED, file_wait_ms: int | None = None
    ) -> None:
        """`file_wait_ms` is for events from files, and replaces `labels.wait`."""
        self.config = config
        self.task = task = task_of(config)
        self.normaliser = Normaliser(config, task.classes, task.columns, shard_id)
        self._pairing = (
            Pairing(config, self.normaliser, task.usual_class, file_wait_ms) if config.labels else None
        )
        losses = self._pairing.losses if self._pairing else Losses(None, task.usual_class)
        tallier = Tallier(
            bool(config.fields.weight), task.add_sums, partial(task.score_bands, count=SCORE_BANDS)
        )
        self.counts = Counts(config.window_specs, tallier, losses, self.new_cohorts())
        self._listener: Accumulator = self.counts
        self._withholding, self._standing = Withholding(), Standing()
        self.events = 0
        self.rejected: Counter[str] = Counter()
        self.last_pair_ms = self.last_label_ms = NEVER
        self._swept_ms = NEVER

    @property
    def joiner(self) -> Joiner | None:
        return self._pairing.joiner if self._pairing else None

    @property
    def inherited_offsets(self) -> list[list[Any]]:
        """How far the checkpoints that it is taking over from had read."""
        return [place for one in self._pairing.inheritances for place in one.offsets] if self._pairing else []

    @property
    def refilled(self) -> bool:
        return self.counts.coverage.refilled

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

    def new_cohorts(self) -> Cohorts:
        longest_ms = max(spec.length_ms for spec in self.config.window_specs)
        return Cohorts(self.joiner.spec.wait_ms if self.joiner else None, longest_ms, self.task.score_bands)

    def cohort_view(self, cohorts: Cohorts) -> CohortView:
        """As of the time that they were last brought up to."""
        history, unread_ms = cohorts.history, self.counts.timed.backlog.unread_since_ms
        return CohortView(
            cohorts.now_ms,
            history.edges(cohorts.now_ms),
            history.buckets,
            self.normaliser.models.by_code(),
            cohorts.spans(),
            self._pairing.labelling(unread_ms) if self._pairing else None,
        )

    def publish_to(self, listener: Accumulator) -> None:
        """In place of `counts`. The listener passes on to that whatever the snapshots should show."""
        self._listener = listener

    def add(self, batch: RawBatch, now_ms: int) -> list[Fault]:
        events = self.normaliser.normalise(batch, now_ms)
        if self._pairing and events.predictions is not None:
            self._pairing.note_read(events.predictions)
        made: list[Columns] = []
        for side, rows in ((Side.PREDICTION, events.predictions), (Side.LABEL, events.labels)):
            if rows is not None:
                for fault in self._join(side, rows, made.append, now_ms):
                    events.intakes[side][0].reasons[fault.rows] = fault.reason.code
                    events.faults.append(fault)
        if events.pairs is not None:
            self.counts.coverage.note_read(events.pairs)
            self._listener.add_predictions(events.pairs, now_ms)
            made.append(events.pairs)
        if events.unlabelled is not None:
            self._listener.add_predictions(events.unlabelled, now_ms)
        # Before the pairs, which a loss in the same batch may have to keep from drop detection.
        for intake, meant in events.intakes.values():
            self._listener.add_intake(intake.where(meant), now_ms)
        if events.strays:
            self._note_rejected(Side.PREDICTION, Reason.UNKNOWN_CLASS, events.strays, now_ms, now_ms)
        backlog = self.counts.timed.backlog
        # With a default, pairs wait for every partition.
        if batch.source in backlog.topics and not self.counts.losses.defaults and batch.times_ms is not None:
            for pairs in made:
                backlog.add(batch.times_ms, pairs["time"], now_ms)
        for pairs in made:
            self._publish_pairs(pairs, now_ms)
        if events.pairs is not None:
            self.last_label_ms = self.last_pair_ms
        self.events += batch.records
        for fault in events.faults:
            self.rejected[fault.reason] += len(fault.rows)
        return events.faults

    def _join(self, side: Side, events: Columns, paired: Sink, now_ms: int) -> list[Fault]:
        assert self._pairing
        if side is Side.LABEL:
            self.last_label_ms = int(
                events["time"].max(initial=self.last_label_ms, where=events["actual"] != OTHER)
            )
        else:
            self.counts.coverage.note_read(events)
        predicted, answered = (
            partial(add, now_ms=now_ms)
            for add in (self._listener.add_predictions, self._listener.add_answers)
        )
        return self._pairing.add(side, events, predicted, paired, answered)

    def _publish_pairs(self, pairs: Columns, now_ms: int) -> None:
        self._listener.add_pairs(pairs, now_ms)
        self.last_pair_ms = int(
            pairs.where(pairs["predicted"] != OTHER)["time"].max(initial=self.last_pair_ms)
        )

    def skip(self, topic: str, records: int, time_ms: int, now_ms: int) -> None:
        """A record batch from about that time could not be read."""
        self.events += records
        self.rejected[Reason.CORRUPT_BATCH] += records
        sample = self.config.labels.sample if self.config.labels else 1
        for side in self._sides(topic):
            self._note_rejected(side, Reason.CORRUPT_BATCH, round(sample * records), time_ms, now_ms)

    def _note_rejected(self, side: Side, reason: Reason, events: int, time_ms: int, now_ms: int) -> None:
        size = min(events, MAX_UNREAD_EVENTS)
        columns = (
            np.full(size, min(time_ms, now_ms)),
            np.full(size, NO_MODEL),
            np.full(size, reason.code, np.uint8),
        )
        self._listener.add_intake(Intake(side, *columns), now_ms)

    def _sides(self, topic: str) -> list[Side]:
        topics = {
            Side.PREDICTION: self.config.topic,
            Side.LABEL: self.config.labels and self.config.labels.topic,
        }
        return [side for side, name in topics.items() if name == topic]

    def note_gap(self, gap: Gap) -> None:
        """Kafka can no longer supply these records."""
        if gap.start_ms == NEVER and self.refilled:  # the checkpoint did not say how far each partition was
            gap = gap._replace(
                start_ms=int(self.joiner.state["settled_ms"]) if self.joiner else self.last_pair_ms
            )
        for side in self._sides(gap.topic):
            for part in self._pairing.still_missing(side, gap) if self._pairing else [gap]:
                # Nothing tells how many went with a recreated topic or a truncated log.
                records = part.records or (part.next_offset if part.start_ms == NEVER else 0) or 1 << 40
                self.counts.losses.add_deleted(side, part.start_ms, max(part.start_ms, part.end_ms), records)

    def note_backlog(self, unread_since_ms: int, topics: set[str]) -> None:
        """Some partition has unread records from that time on, so records of `topics` may be ahead of it."""
        self.counts.timed.backlog.move_to(unread_since_ms, topics)

    def finish_refill(self, since_ms: int) -> None:
        """Every event from `since_ms` on has been read, and perhaps earlier ones."""
        self.counts.coverage.finish_refill(since_ms)

    def inherit(self, inheritances: list[Inheritance], deleted: list[tuple[Side, Burst]]) -> None:
        """Take over the remembered events of a checkpoint under other settings, and what that had lost."""
        if self._pairing:
            self._pairing.inheritances += inheritances
        for side, burst in deleted:
            self.counts.losses.add_deleted(side, burst.start_ms, burst.end_ms, burst.lost)

    def advance(self, read_until_ms: int, now_ms: int) -> None:
        """Every input has been read up to this time, so waits that end before it are over."""
        self.counts.read_until_ms = read_until_ms
        if not self._pairing:
            return
        until_ms, paired = min(read_until_ms, now_ms), partial(self._publish_pairs, now_ms=now_ms)
        for side, events in self._pairing.take_inherited(until_ms):
            for fault in self._join(side, events, paired, now_ms):
                self.rejected[fault.reason] += len(fault.rows)
                self._note_rejected(side, fault.reason, len(fault.rows), until_ms, now_ms)
        self._pairing.joiner.advance(until_ms, paired)

    def release_names(self, now_ms: int) -> None:
        """Make room under the limits by forgetting the names that nothing refers to any more."""
        if 0 <= now_ms - self._swept_ms < (JOIN_SWEEP_MS if self._pairing else SWEEP_MS):
            return
        self._swept_ms = now_ms
        self.counts.bring_up_to(now_ms)
        in_use = set(self.counts.lifetimes.models()), *self.counts.codes_in_use()
        cohorts, limits = self.counts.cohorts, self.config.limits
        # A long history is worth keeping, but not at the cost of room for new names.
        if len(self.normaliser.classes.names()) <= limits.classes // 2:
            in_use[1].update(cohorts.classes())
        if len(self.normaliser.models) <= limits.models // 2:
            in_use[0].update(cohorts.spans())
        if self._pairing:
            self._pairing.add_codes_in_use(*in_use)
        in_use[0].update(keep_histories(cohorts, self.cohort_view(cohorts), in_use[0], limits.models // 2))
        if self.normaliser.keep_only(*in_use):
            self._standing.keep_only(set(self.normaliser.models.by_code().values()))
            self.counts.keep_only([*self.normaliser.classes.names()], [*self.normaliser.slices.names()])

    def snapshot(
        self, now_ms: int, refilling: bool = False, whole: dict[str, Tally] | None = None
    ) -> Snapshot:
        """`whole` has further windows that hold every pair there has been, and so every model."""
        counts, timed, slices = self.counts, self.counts.timed, self.normaliser.slices
        counts.bring_up_to(now_ms)
        windows, models = counts.totals(), self.normaliser.models.by_code()
        cohorts = self.cohort_view(counts.cohorts)
        if not whole:
            shown = set(counts.lifetimes.models())
            if joiner := self.joiner:  # a model whose predictions all wait is worth showing
                forgotten_ms = joiner.state["settled_ms"] - joiner.state["keep_ms"]
                shown |= models.keys() - {
                    code for code, span in cohorts.spans.items() if span[1] < forgotten_ms
                }
            models = {code: name for code, name in models.items() if code in shown}
        judged = views(counts, windows) | {name: View(counts, one) for name, one in (whole or {}).items()}
        withheld = self._withholding.judge(counts, judged, models, refilling, self.task.evidence)
        predicted = {
            spec.name: PredictedWindow(spec.length_ms, until_ms)
            for spec in counts.specs
            if spec.length_ms and (until_ms := timed.predicted_before(spec.length_ms)) is not None
        }
        # Predictions that were waiting when a slice was added pair without it.
        wait_ms = self.config.labels.wait_ms if self.config.labels else 0
        return Snapshot(
            now_ms=now_ms,
            task=self.task,
            models=models,
            classes=self.normaliser.classes.names(),
            slices=slices.names(),
            thresholds=self.task.threshold_codes(),
            weighted=counts.tallier.weighted,
            windows=windows | (whole or {}),
            lengths_ms={spec.name: spec.length_ms for spec in counts.specs},
            coverage=counts.covered_shares(),
            slice_coverage={one.name: counts.covered_shares(one.since_ms + wait_ms) for one in slices.slices},
            history=timed.history.buckets,
            spans_ms=counts.lifetimes.spans(),
            traffic=counts.lifetimes.traffic(models),
            cohorts=cohorts,
            standing=(self._standing,),
            withheld=withheld,
            unjudged=unjudged(counts, models, withheld),
            predicted_history=timed.predicted.buckets,
            predicted_windows=predicted | dict.fromkeys(whole or (), PredictedWindow(FOREVER, NEVER)),
            unread_ms=max(0, now_ms - timed.backlog.unread_since_ms),
            baselines_ms={name: self.config.alerts.baseline_ms(name) for name, _ in models.values()},
            refilling=refilling,
        )

    def save(self, archive: Archive) -> Json:
        """Quick. Until the archive is written, the monitor may be looked at but not added to."""
        return {
            "events": self.events,
            "rejected": {str(reason): count for reason, count in self.rejected.items()},
            "last_pair_ms": self.last_pair_ms,
            "last_label_ms": self.last_label_ms,
            "names": self.normaliser.save(),
            "task": self.task.save(),
            "counts": self.counts.save(archive),
            "withheld": self._withholding.save(),
            "standing": self._standing.save(),
            "join": self._pairing and self._pairing.save(archive),
        }

    def mark_saved(self, saved: Json) -> None:
        """What `save` returned has been stored, so the next one need only add to it."""
        if self._pairing:
            self._pairing.mark_saved(saved["join"])

    def restore(self, saved: Json, archive: Archive) -> None:
        """Fill a new monitor. Windows, slices and thresholds may differ from those that were saved."""
        self.events, self.rejected = saved["events"], Counter(saved["rejected"])
        self.last_pair_ms, self.last_label_ms = saved["last_pair_ms"], saved["last_label_ms"]
        self.normaliser.restore(saved["names"], saved["counts"]["now_ms"])
        self.task.restore(saved["task"], saved["counts"]["now_ms"])
        self.counts.restore(saved["counts"], archive)
        self._withholding.restore(saved["withheld"])
        self._standing.restore(saved["standing"])
        if self._pairing:
            self._pairing.restore(saved["join"], archive)
