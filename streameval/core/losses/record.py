"""
Records what a monitor has lost, and works out the times of the pairs that each loss spoils.

A loss is kept under its own side and time. Where it lands is worked out when asked, from how the join times
its pairs: with `default`, a label that is lost now spoils a pair up to a whole wait later.
"""

from collections.abc import Iterator
from enum import StrEnum, auto

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.core.accumulator import Accumulator
from streameval.core.join.joiner import Joiner
from streameval.core.join.rules import NO_DEFAULT
from streameval.core.losses import causes
from streameval.core.losses.bursts import MAX_BURSTS, Burst, Bursts, merged
from streameval.core.losses.causes import Cause, Withheld
from streameval.core.saving import Archive, Json
from streameval.decode.batch import Side
from streameval.decode.reasons import ACCEPTED, BEFORE_LABEL, Reason
from streameval.kernels.arrays import FOREVER, Array
from streameval.normalise.codes import NO_MODEL, OTHER
from streameval.normalise.columns import Columns, Doubt
from streameval.normalise.intake import Intake

# A label that is rejected for one of these has an id and a time, so the join marks the pairs that it spoils.
PLACED_REASONS = (Reason.MISSING_LABEL, Reason.UNKNOWN_CLASS, Reason.CLASS_LIMIT)


class LossKind(StrEnum):
    """What is lost in a burst. Checkpoints use these names."""

    PREDICTIONS = auto()  # rejected, by model, or for all where the model is unknown
    LABELS = auto()  # rejected
    UNPLACED_LABELS = auto()  # rejected, with nothing to tell which prediction took the default instead
    LATE_LABELS = auto()  # read after the predictions of their time had been forgotten
    REJECTED_PAIRS = auto()  # whose prediction was rejected for its class
    CONTESTED = auto()  # these three are pairs with that `Doubt`
    LABEL_REJECTED = auto()
    LABEL_FORGOTTEN = auto()


_OF_PAIRS = {
    LossKind.REJECTED_PAIRS: Cause.REJECTED_EVENTS,
    LossKind.CONTESTED: Cause.REUSED_IDS,
    LossKind.LABEL_REJECTED: Cause.LOST_LABELS,
    LossKind.LABEL_FORGOTTEN: Cause.LOST_LABELS,
}
OF_REJECTIONS = LossKind.PREDICTIONS, LossKind.LABELS
CAUSES = dict.fromkeys(OF_REJECTIONS, Cause.REJECTED_EVENTS) | _OF_PAIRS


class Losses(Accumulator):
    name = "losses"

    def __init__(self, joiner: Joiner | None, usual_class: int | None) -> None:
        """Pairs that have `usual_class` on both sides are most of the traffic, and tell least."""
        self._joiner, self.usual_class = joiner, usual_class
        self.joined = bool(joiner)
        self.defaults = bool(joiner and joiner.spec.default != NO_DEFAULT)
        self.bursts = {loss_kind: Bursts() for loss_kind in LossKind}
        self.deleted: dict[Side, list[Burst]] = {side: [] for side in Side}  # in order, and apart

    @property
    def labelled_share(self) -> float:
        """The share of pairs that have a label of their own."""
        counters = self._joiner.counters() if self._joiner and self.defaults else None
        return counters["labelled"] / max(1, counters["predictions"]) if counters else 1.0

    def add_intake(self, intake: Intake, now_ms: int) -> None:
        lost, times = intake.reasons != ACCEPTED, intake.times
        if intake.side is Side.LABEL:
            self.bursts[LossKind.LABELS].add(intake.models, times, lost)
            if self.defaults:
                placed = np.isin(intake.reasons, [reason.code for reason in PLACED_REASONS])
                self.bursts[LossKind.UNPLACED_LABELS].add(intake.models, times, lost, counted=lost & ~placed)
            return
        bursts, named = self.bursts[LossKind.PREDICTIONS], intake.models != NO_MODEL
        if lost.any() or not bursts.at_rest:
            # An event without a label is no loss. It outweighs only the losses that could have befallen it.
            unlabelled = intake.reasons == Reason.MISSING_LABEL.code
            named, unnamed = named & ~unlabelled, ~named & ~unlabelled
            rows = ~unlabelled | np.isin(intake.reasons[unnamed], BEFORE_LABEL).all()
            bursts.add(np.full(np.count_nonzero(rows), NO_MODEL), times[rows], unnamed[rows])
            bursts.add(intake.models[named], times[named], lost[named])

    def add_late_labels(self, times: Array, late: Array) -> None:
        if self.defaults:
            self.bursts[LossKind.LATE_LABELS].add(np.full(len(times), NO_MODEL), times, late)

    def add_pairs(self, pairs: Columns, now_ms: int) -> None:
        if not self.joined:
            return
        rejected = pairs["predicted"] == OTHER
        if "doubt" not in pairs and not rejected.any() and all(self.bursts[one].at_rest for one in _OF_PAIRS):
            return
        pairs = pairs.where(pairs["sign"] > 0)
        doubts, predicted = pairs.get("doubt", np.zeros(pairs.size)), pairs["predicted"]
        telling = (predicted != self.usual_class) | (pairs["actual"] != self.usual_class)
        rows = pairs["model"], pairs["time"]
        self.bursts[LossKind.REJECTED_PAIRS].add(*rows, predicted == OTHER)
        self.bursts[LossKind.CONTESTED].add(*rows, doubts == Doubt.CONTESTED, telling)
        self.bursts[LossKind.LABEL_REJECTED].add(*rows, doubts == Doubt.LABEL_REJECTED, self.labelled_share)
        self.bursts[LossKind.LABEL_FORGOTTEN].add(*rows, doubts == Doubt.LABEL_FORGOTTEN)

    def add_deleted(self, side: Side, start_ms: int, end_ms: int, records: int) -> None:
        """At most `records` were deleted unread between these times."""
        apart: list[Burst] = []
        for one in sorted([*self.deleted[side], Burst(NO_MODEL, start_ms, end_ms, records, records)]):
            joins = apart and (one.start_ms <= apart[-1].end_ms or len(apart) >= MAX_BURSTS)
            apart.append(merged(apart.pop(), one) if joins else one)
        self.deleted[side] = apart

    def expire(self, now_ms: int, idle_ms: int) -> None:
        """No window holds a pair that is `idle_ms` old, unless it counts pairs."""
        keep_ms = max(idle_ms, 90 * DAY_MS) + 2 * (self._joiner.spec.wait_ms if self._joiner else 0)
        for bursts in self.bursts.values():
            bursts.expire(now_ms - idle_ms, now_ms - keep_ms)
        for deleted in self.deleted.values():
            deleted[:] = [one for one in deleted if one.end_ms >= now_ms - keep_ms]

    def forget(self, models: list[int]) -> None:
        for bursts in self.bursts.values():
            bursts.forget(models)

    def landed(self, side: Side, burst: Burst) -> Burst:
        """With the times of the pairs that its events would have made."""
        if not self._joiner:
            return burst
        spec = self._joiner.spec
        if self.defaults:
            lead_ms = int(self._joiner.state["lead_ms"])
            lags_ms = (0, spec.wait_ms + lead_ms) if side is Side.LABEL else (spec.wait_ms, spec.wait_ms)
        elif spec.by_prediction:
            lags_ms = (-spec.wait_ms if side is Side.LABEL else 0), 0
        else:
            lags_ms = 0, (0 if side is Side.LABEL else spec.wait_ms)
        return burst._replace(start_ms=burst.start_ms + lags_ms[0], end_ms=burst.end_ms + lags_ms[1])

    def missing(self) -> list[tuple[int, int]]:
        """The spans of time in which pairs are missing because Kafka had deleted their records."""
        return [self.landed(side, one)[1:3] for side, deleted in self.deleted.items() for one in deleted]

    def filled_in(self) -> Iterator[tuple[Side, Withheld, list[Burst]]]:
        """With `default`: the losses that no pair is marked with, as they land."""
        sources = (
            (Side.LABEL, causes.LABELS_DELETED, self.deleted[Side.LABEL]),
            (Side.LABEL, causes.LABELS_REJECTED, self.bursts[LossKind.UNPLACED_LABELS].all),
            (Side.LABEL, causes.READ_APART, self.bursts[LossKind.LATE_LABELS].all),
            (Side.PREDICTION, causes.PREDICTIONS_DELETED, self.deleted[Side.PREDICTION]),
            (Side.PREDICTION, causes.PREDICTIONS_REJECTED, self.bursts[LossKind.PREDICTIONS].all),
        )
        for side, withheld, bursts in sources if self.defaults else ():
            if bursts:
                yield side, withheld, [self.landed(side, burst) for burst in bursts]

    def biased_stretches(self) -> Iterator[tuple[Cause, Burst]]:
        """The bursts among pairs, in their times. One that is still open ends at FOREVER."""
        for loss_kind, cause in CAUSES.items():
            if self.defaults and loss_kind is LossKind.LABELS:
                continue  # their pairs come later, marked or unplaced
            bursts, delayed = self.bursts[loss_kind], self.defaults and loss_kind is LossKind.PREDICTIONS
            # Doubted pairs are weighed against a few of the others, so their number says too little.
            events = {} if loss_kind in OF_REJECTIONS else {"events": FOREVER}
            # By the prediction's time, the pairs that rejected labels bias are up to a wait older.
            still_open = [
                self.landed(Side.LABEL, one) if loss_kind is LossKind.LABELS else one for one in bursts.open
            ]
            for burst in bursts.closed + [burst._replace(end_ms=FOREVER, **events) for burst in still_open]:
                if loss_kind in OF_REJECTIONS and burst.could_be_chance:
                    continue
                yield (
                    (Cause.LOST_PREDICTIONS, self.landed(Side.PREDICTION, burst))
                    if delayed
                    else (cause, burst)
                )

    def of_side(self, side: Side) -> list[Burst]:
        """The losses that no pair is marked with, in their own times."""
        kinds = [LossKind.PREDICTIONS]
        if side is Side.LABEL:
            kinds = [LossKind.UNPLACED_LABELS, LossKind.LATE_LABELS] if self.defaults else [LossKind.LABELS]
        bursts = [burst for kind in kinds for burst in self.bursts[kind].all]
        chance = side is Side.PREDICTION or not self.defaults
        return [one for one in bursts if not (chance and one.could_be_chance)] + self.deleted[side]

    def save(self, archive: Archive) -> Json:
        return {
            "deleted": [list(self.deleted[side]) for side in Side],
            "bursts": {
                str(loss_kind): bursts.save(archive)
                for loss_kind, bursts in self.bursts.items()
                if bursts.closed or not bursts.at_rest
            },
        }

    def restore(self, saved: Json, archive: Archive) -> None:
        self.deleted = {side: [Burst(*one) for one in saved["deleted"][side]] for side in Side}
        for loss_kind, one in saved["bursts"].items():
            self.bursts[LossKind(loss_kind)].restore(one, archive)
