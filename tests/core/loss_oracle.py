"""
By brute force, what a window holds and whether it must be withheld or shown.

It knows every record that was ever written, and so each one that the daemon lost. Between "must be withheld"
and "must be shown" the daemon is free, since it often cannot tell which pairs a loss has spoilt.
"""

from collections import Counter, defaultdict
from copy import copy
from itertools import takewhile
from typing import NamedTuple

from tests.core.loss_world import LABELS, PREDICTIONS, TICK_MS, Record, Settings, World

LONG_AGO = -(2**62)
WITHOUT_VERSION = {"malformed", "corrupt_batch", "bad_model"}


class Arrival(NamedTuple):
    number: int
    read_until_ms: int  # how far every partition had been read when it came
    kept_from_ms: int  # it is remembered for `wait` plus `grace` from then
    kept_from_at_most_ms: int  # ids are forgotten in order, so one that came earlier can hold it up
    rejected: bool
    certain: bool = True  # false if an old checkpoint may have forgotten it


class Pair(NamedTuple):
    time_ms: int
    actual: str
    predicted: str
    stands_in: bool  # the default took the place of a lost label


class Tallied(NamedTuple):
    """An event that a window should have had."""

    time_ms: int
    version: str | None  # None if the daemon cannot tell
    lost: bool
    deleted: bool = False


def passes(lost, total):
    return lost >= 20 and lost > 0.05 * total


class Oracle:
    """What has reached the monitor under one meaning of its settings."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.arrivals: dict[Record, Arrival] = {}
        self.offsets: dict[tuple[str, int], int] = {}
        self.inherited: dict[Record, Arrival] = {}  # they join as reading passes their time
        self.read_until_ms = self.gap_until_ms = self._newest_ms = LONG_AGO

    def copy(self):
        other = copy(self)
        other.arrivals, other.offsets, other.inherited = (
            dict(self.arrivals),
            dict(self.offsets),
            dict(self.inherited),
        )
        return other

    def read(self, records):
        for one in records:
            if not one.tombstone:
                self._arrive(one, one.stamp_ms)
        self._keep_labels_for(records)

    def advance(self, read_until_ms):
        for one, old in list(self.inherited.items()):
            if (one.time_ms if one.topic == LABELS else old.kept_from_ms) <= read_until_ms:
                self._arrive(one, old.kept_from_ms, self.inherited.pop(one).certain)
        self.read_until_ms = max(self.read_until_ms, read_until_ms)

    def inherit(self, old):
        self.inherited |= old.inherited
        for one, arrival in old.arrivals.items():
            remembered = old.remembers(arrival, old.read_until_ms)
            if self.settings.join and remembered is not False and not arrival.rejected:
                self.inherited[one] = arrival._replace(certain=arrival.certain and bool(remembered))
        self.gap_until_ms = max(self.gap_until_ms, old.gap_until_ms)

    def _arrive(self, record, written_ms, certain=True):
        if (earlier := self.arrivals.get(record)) and earlier.certain:
            if record.topic == LABELS and not self.remembers(earlier, self.read_until_ms):
                # Where a change is undone, the other checkpoint may bring a forgotten label back.
                self.arrivals[record] = earlier._replace(
                    kept_from_at_most_ms=max(written_ms, self._newest_ms)
                )
            return
        kept_from_ms = max(written_ms, self.read_until_ms)
        self._newest_ms = max(self._newest_ms, kept_from_ms)
        if kept_from_ms > record.time_ms:  # lateness is kept in whole seconds
            kept_from_ms -= (kept_from_ms - record.time_ms) % 1000
        self.arrivals[record] = Arrival(
            len(self.arrivals),
            self.read_until_ms,
            kept_from_ms,
            self._newest_ms,
            self.rejects(record),
            certain,
        )

    def _keep_labels_for(self, records):
        """A label outlives a prediction that is read long after it, and may then queue to be forgotten."""
        if ids := {one.id for one in records if one.topic == PREDICTIONS and one.backfilled}:
            at_most_ms = self._newest_ms + self.settings.wait_ms + self.settings.grace_ms
            for one, arrival in self.arrivals.items():
                if (
                    one.topic == LABELS
                    and one.id in ids
                    and self.remembers(arrival, self.read_until_ms) is not False
                ):
                    self.arrivals[one] = arrival._replace(kept_from_at_most_ms=at_most_ms)

    def rejects(self, record):
        named = {record.label, record.prediction} - {None}
        return bool(record.damage) or not named <= set(self.settings.classes)

    def remembers(self, arrival, read_until_ms):
        """None where either is allowed."""
        since_ms = read_until_ms - self.settings.wait_ms - self.settings.grace_ms
        return (
            True
            if arrival.kept_from_ms >= since_ms
            else None
            if arrival.kept_from_at_most_ms >= since_ms
            else False
        )

    def meet(self, prediction, label):
        """Whether the one was still remembered when the other came. None where either is allowed."""
        if label not in self.arrivals or self.arrivals[label].rejected:
            return False
        first, second = sorted([self.arrivals[prediction], self.arrivals[label]])
        met = self.remembers(first, second.read_until_ms)
        return met if met is False or (first.certain and second.certain) else None


class Truth:
    """The pairs and the losses at one moment."""

    def __init__(self, oracle: Oracle, world: World) -> None:
        self._oracle, self._settings, self._now_ms = oracle, oracle.settings, world.now_ms
        self.pairs: dict[str, list[Pair]] = defaultdict(list)
        self._undecided_until_ms: dict[str, int] = defaultdict(lambda: LONG_AGO)
        self._events: dict[str, list[Tallied]] = {PREDICTIONS: [], LABELS: []}
        self._labels: dict[int, list[Record]] = defaultdict(list)
        self._unread_since_ms, self._troubled_until_ms = world.now_ms, LONG_AGO
        passed = []  # read, or lost for good. Nothing tells what compaction removed, so that is no loss
        for place, log in world.logs.items():
            offset = oracle.offsets.get(place, 0)
            passed += [
                one
                for one in log.records
                if one in oracle.arrivals or (one.offset < offset and not one.compacted and not one.tombstone)
            ]
            unread = (one.time_ms for one in log.since(offset) if not one.backfilled)
            self._unread_since_ms = min(self._unread_since_ms, next(unread, world.now_ms))
        for one in sorted(passed, key=lambda one: one.time_ms):
            self._tally(one)
            if one.topic == LABELS:
                self._labels[one.id].append(one)
        for one, arrival in oracle.arrivals.items():
            if one.topic == PREDICTIONS and not arrival.rejected:
                self._pair(one, arrival)
        for pairs in self.pairs.values():
            pairs.sort()
        if self._settings.default:
            self._troubled_until_ms = (
                max(self._troubled_until_ms, oracle.gap_until_ms) + self._settings.wait_ms
            )

    def _tally(self, record):
        settings, arrival = self._settings, self._oracle.arrivals.get(record)
        lost = not arrival or arrival.rejected
        if (self._oracle.rejects(record) and not record.background) or (
            record.backfilled and settings.default
        ):
            self._troubled_until_ms = max(self._troubled_until_ms, record.time_ms)
        if record.damage == "missing_label" and not settings.join:
            return
        version = record.version if arrival and record.damage not in WITHOUT_VERSION else None
        if not settings.default:
            if arrival:
                self._events[record.topic].append(Tallied(record.time_ms, version, lost))
        elif record.topic == PREDICTIONS and record.time_ms + settings.wait_ms < self._oracle.read_until_ms:
            self._events[PREDICTIONS].append(
                Tallied(record.time_ms + settings.wait_ms, version, lost, not arrival)
            )

    def _pair(self, prediction, arrival):
        settings, time_ms = self._settings, prediction.time_ms
        predicted = prediction.prediction or str(int(prediction.score >= settings.threshold))
        pairs = self.pairs[prediction.version]
        if not settings.join:
            pairs.append(Pair(time_ms, prediction.label, predicted, False))
            return
        true_labels = [
            one for one in self._labels[prediction.id] if abs(one.time_ms - time_ms) <= settings.wait_ms
        ]
        meetings = [self._oracle.meet(prediction, one) for one in true_labels]
        labels = [one for one, met in zip(true_labels, meetings, strict=True) if met]
        if settings.default and time_ms + settings.wait_ms >= self._oracle.read_until_ms:
            return
        if None in meetings or (settings.default and not arrival.certain):
            until_ms = self._undecided_until_ms
            until_ms[prediction.version] = max(until_ms[prediction.version], time_ms + settings.wait_ms)
        elif settings.default:
            default = predicted if settings.default == "$prediction" else settings.default
            actual = labels[-1].label if labels else default
            pairs.append(
                Pair(time_ms + settings.wait_ms, actual, predicted, bool(true_labels and not labels))
            )
        elif labels:
            *_, standing = takewhile(lambda one: one.label == labels[-1].label, reversed(labels))
            time_ms = time_ms if settings.by_prediction else max(time_ms, standing.time_ms)
            pairs.append(Pair(time_ms, standing.label, predicted, False))

    def window(self, version, name):
        """None while it holds a pair that the rules leave open."""
        pairs = self.pairs[version]
        if name.isdigit():
            start_ms = earliest_ms = pairs[-int(name)].time_ms if len(pairs) >= int(name) else LONG_AGO + 1
        else:
            length_ms = 60_000 * int(name.removesuffix("m"))
            start_ms, earliest_ms = self._now_ms - length_ms, self._now_ms - length_ms - length_ms // 60
        if self._undecided_until_ms[version] >= earliest_ms:
            return None
        held = [one for one in pairs if one.time_ms >= earliest_ms]
        optional = sum(one.time_ms < start_ms for one in held)
        if name.isdigit():  # what it rejected, a count window knows only by stretches that grow with age
            earliest_ms -= (self._now_ms - start_ms) // 4
            start_ms = held[0].time_ms if held else start_ms
        return Window(
            [Counter((one.actual, one.predicted) for one in held[left:]) for left in range(optional + 1)],
            self._passed_thresholds(version, held[optional:], len(held), start_ms, earliest_ms),
            self._troubled_until_ms < max(earliest_ms - TICK_MS, LONG_AGO + 10**9),
        )

    def _passed_thresholds(self, version, pairs, most_pairs, start_ms, earliest_ms):
        if not pairs:
            return {}
        found = {
            "backlog": (sum(one.time_ms > self._unread_since_ms for one in pairs), most_pairs),
            "lost_labels": (sum(one.stands_in for one in pairs), most_pairs),
        }
        for topic, events in self._events.items():
            cause = "lost_predictions" if self._settings.default else f"rejected_{topic}"
            # What was deleted before or after all its pairs leaves a shorter window, and no less fair a one.
            events = [
                one
                for one in events
                if one.time_ms >= earliest_ms
                and (not one.deleted or pairs[0].time_ms < one.time_ms < pairs[-1].time_ms)
            ]
            lost = Counter(one.version for one in events if one.lost and one.time_ms >= start_ms)
            totals = Counter(one.version for one in events)
            # Those that name no version are shared out by traffic.
            named = totals.total() - totals[None]
            share = totals[version] / named if named else 1
            if events:
                found[cause] = lost[version] + share * lost[None], totals[version] + share * totals[None]
        return {cause: counts for cause, counts in found.items() if passes(*counts)}


class Window(NamedTuple):
    confusions: list[Counter]  # one for each place where its old end may lie
    losses: dict[str, tuple[float, float]]  # those past the thresholds: how many, and of how many
    sound: bool  # no loss can have touched it
