"""
What a monitor has lost, and the times of the pairs that this spoils.

A loss is kept under its own side and time. Where it lands is worked out when asked, from how the join times
its pairs: with `default`, a label that is lost now spoils a pair up to a whole wait later.
"""

from collections.abc import Iterator
from enum import StrEnum, auto

import numpy as np

from streameval.core import causes
from streameval.core.causes import Cause, Withheld
from streameval.core.columns import FOREVER, Array, Columns, Doubt
from streameval.core.join.joiner import Joiner
from streameval.core.join.rules import NO_DEFAULT
from streameval.core.keys import NO_MODEL, OTHER
from streameval.core.reasons import ACCEPTED, BEFORE_LABEL, Intake, Reason, Role
from streameval.core.spells import MAX_SPELLS, Spell, Spells, merged
from streameval.durations import DAY_MS

# A label that is rejected for one of these has an id and a time, so the join marks the pairs that it spoils.
PLACED_REASONS = (Reason.MISSING_LABEL, Reason.UNKNOWN_CLASS, Reason.CLASS_LIMIT)


class Stream(StrEnum):
    """What a spell is a stretch of. Checkpoints use these names."""

    PREDICTIONS = auto()  # rejected, by model, or for all where the model is unknown
    LABELS = auto()  # rejected
    UNPLACED_LABELS = auto()  # rejected, with nothing to tell which prediction took the default instead
    LATE_LABELS = auto()  # read after the predictions of their time had been forgotten
    REJECTED_PAIRS = auto()  # whose prediction was rejected for its class
    CONTESTED = auto()  # these three are pairs with that `Doubt`
    LABEL_REJECTED = auto()
    LABEL_FORGOTTEN = auto()


_OF_PAIRS = {
    Stream.REJECTED_PAIRS: Cause.REJECTED_EVENTS,
    Stream.CONTESTED: Cause.REUSED_IDS,
    Stream.LABEL_REJECTED: Cause.LOST_LABELS,
    Stream.LABEL_FORGOTTEN: Cause.LOST_LABELS,
}
OF_REJECTIONS = Stream.PREDICTIONS, Stream.LABELS
CAUSES = dict.fromkeys(OF_REJECTIONS, Cause.REJECTED_EVENTS) | _OF_PAIRS


class Losses:
    def __init__(self, joiner: Joiner | None, usual_class: int | None) -> None:
        """Pairs that have `usual_class` on both sides are most of the traffic, and tell least."""
        self._joiner, self.usual_class = joiner, usual_class
        self.joined = bool(joiner)
        self.defaults = bool(joiner and joiner.spec.default != NO_DEFAULT)
        self.spells = {stream: Spells() for stream in Stream}
        self.deleted: dict[Role, list[Spell]] = {role: [] for role in Role}  # in order, and apart

    @property
    def labelled_share(self) -> float:
        """The share of pairs that have a label of their own."""
        counters = self._joiner.counters() if self._joiner and self.defaults else None
        return counters["labelled"] / max(1, counters["predictions"]) if counters else 1.0

    def add_intake(self, intake: Intake) -> None:
        lost, times = intake.reasons != ACCEPTED, intake.times
        if intake.role is Role.LABEL:
            self.spells[Stream.LABELS].add(intake.models, times, lost)
            if self.defaults:
                placed = np.isin(intake.reasons, [reason.code for reason in PLACED_REASONS])
                self.spells[Stream.UNPLACED_LABELS].add(intake.models, times, lost, counted=lost & ~placed)
            return
        spells, named = self.spells[Stream.PREDICTIONS], intake.models != NO_MODEL
        if lost.any() or not spells.at_rest:
            # An event without a label is no loss. It outweighs only the losses that could have befallen it.
            unlabelled = intake.reasons == Reason.MISSING_LABEL.code
            unnamed = ~named & ~unlabelled
            rows = ~unlabelled | np.isin(intake.reasons[unnamed], BEFORE_LABEL).all()
            spells.add(np.full(np.count_nonzero(rows), NO_MODEL), times[rows], unnamed[rows])
            spells.add(intake.models[named], times[named], lost[named])

    def add_late_labels(self, times: Array, late: Array) -> None:
        if self.defaults:
            self.spells[Stream.LATE_LABELS].add(np.full(len(times), NO_MODEL), times, late)

    def add_joined(self, pairs: Columns) -> None:
        rejected = pairs["predicted"] == OTHER
        if "doubt" not in pairs and not rejected.any() and all(self.spells[one].at_rest for one in _OF_PAIRS):
            return
        pairs = pairs.where(pairs["sign"] > 0)
        doubts, predicted = pairs.get("doubt", np.zeros(pairs.size)), pairs["predicted"]
        telling = (predicted != self.usual_class) | (pairs["actual"] != self.usual_class)
        rows = pairs["model"], pairs["time"]
        self.spells[Stream.REJECTED_PAIRS].add(*rows, predicted == OTHER)
        self.spells[Stream.CONTESTED].add(*rows, doubts == Doubt.CONTESTED, telling)
        self.spells[Stream.LABEL_REJECTED].add(*rows, doubts == Doubt.LABEL_REJECTED, self.labelled_share)
        self.spells[Stream.LABEL_FORGOTTEN].add(*rows, doubts == Doubt.LABEL_FORGOTTEN)

    def add_deleted(self, role: Role, start_ms: int, end_ms: int, records: int) -> None:
        """At most `records` were deleted unread between these times."""
        apart: list[Spell] = []
        for one in sorted([*self.deleted[role], Spell(NO_MODEL, start_ms, end_ms, records, records)]):
            joins = apart and (one.start_ms <= apart[-1].end_ms or len(apart) >= MAX_SPELLS)
            apart.append(merged(apart.pop(), one) if joins else one)
        self.deleted[role] = apart

    def expire(self, now_ms: int, idle_ms: int) -> None:
        """No window holds a pair that is `idle_ms` old, unless it counts pairs."""
        keep_ms = max(idle_ms, 90 * DAY_MS) + 2 * (self._joiner.spec.wait_ms if self._joiner else 0)
        for spells in self.spells.values():
            spells.expire(now_ms - idle_ms, now_ms - keep_ms)
        for deleted in self.deleted.values():
            deleted[:] = [one for one in deleted if one.end_ms >= now_ms - keep_ms]

    def forget(self, models: list[int]) -> None:
        """Their codes will be used again."""
        for spells in self.spells.values():
            spells.forget(models)

    def landed(self, role: Role, spell: Spell) -> Spell:
        """With the times of the pairs that its events would have made."""
        if not self._joiner:
            return spell
        spec = self._joiner.spec
        if self.defaults:
            lead_ms = int(self._joiner.state["lead_ms"])
            lags_ms = (0, spec.wait_ms + lead_ms) if role is Role.LABEL else (spec.wait_ms, spec.wait_ms)
        elif spec.by_prediction:
            lags_ms = (-spec.wait_ms if role is Role.LABEL else 0), 0
        else:
            lags_ms = 0, (0 if role is Role.LABEL else spec.wait_ms)
        return spell._replace(start_ms=spell.start_ms + lags_ms[0], end_ms=spell.end_ms + lags_ms[1])

    def missing(self) -> list[tuple[int, int]]:
        """The spans of time in which pairs are missing because Kafka had deleted their records."""
        return [self.landed(role, one)[1:3] for role, deleted in self.deleted.items() for one in deleted]

    def filled_in(self) -> Iterator[tuple[Role, Withheld, list[Spell]]]:
        """With `default`: the losses that no pair is marked with, as they land."""
        sources = (
            (Role.LABEL, causes.LABELS_DELETED, self.deleted[Role.LABEL]),
            (Role.LABEL, causes.LABELS_REJECTED, self.spells[Stream.UNPLACED_LABELS].all),
            (Role.LABEL, causes.READ_APART, self.spells[Stream.LATE_LABELS].all),
            (Role.PREDICTION, causes.PREDICTIONS_DELETED, self.deleted[Role.PREDICTION]),
            (Role.PREDICTION, causes.PREDICTIONS_REJECTED, self.spells[Stream.PREDICTIONS].all),
        )
        for role, withheld, spells in sources if self.defaults else ():
            if spells:
                yield role, withheld, [self.landed(role, spell) for spell in spells]

    def biased_stretches(self) -> Iterator[tuple[Cause, Spell]]:
        """The spells among pairs, in their times. One that is still open ends at FOREVER."""
        for stream, cause in CAUSES.items():
            if self.defaults and stream is Stream.LABELS:
                continue  # their pairs come later, marked or unplaced
            spells, delayed = self.spells[stream], self.defaults and stream is Stream.PREDICTIONS
            # Doubted pairs are weighed against a few of the others, so their number says too little.
            events = {} if stream in OF_REJECTIONS else {"events": FOREVER}
            # By the prediction's time, the pairs that rejected labels bias are up to a wait older.
            still_open = [
                self.landed(Role.LABEL, one) if stream is Stream.LABELS else one for one in spells.open
            ]
            for spell in spells.closed + [spell._replace(end_ms=FOREVER, **events) for spell in still_open]:
                if stream in OF_REJECTIONS and spell.could_be_chance:
                    continue
                yield (
                    (Cause.LOST_PREDICTIONS, self.landed(Role.PREDICTION, spell))
                    if delayed
                    else (cause, spell)
                )
