"""The join by brute force: it forgets nothing and works everything out afresh. Times are in seconds."""

from itertools import takewhile
from typing import NamedTuple


class Record(NamedTuple):
    """Sorts as the join ranks events."""

    time: int
    partition: int
    offset: int
    id: int
    value: str
    version: str | None  # None for a label


class Pair(NamedTuple):
    time: int
    offset: int
    version: str
    actual: str
    predicted: str


class BruteJoin:
    def __init__(self, read: dict[Record, int], read_until: int, wait: int, grace: int) -> None:
        """`read` has each record with how far all partitions had been read when it came."""
        self._read, self._read_until, self._wait = read, read_until, wait
        self._labels = sorted(one for one in read if one.version is None)
        self._predictions = sorted(one for one in read if one.version is not None)
        self.standing: list[Record] = []
        for one in self._predictions:
            same = [first for first in self.standing if (first.id, first.version) == (one.id, one.version)]
            if all(one.time - first.time > wait + grace for first in same):
                self.standing.append(one)

    def _in_reach(self, one: Record, others: list[Record]) -> list[Record]:
        return [other for other in others if other.id == one.id and abs(other.time - one.time) <= self._wait]

    def _waits(self, one: Record) -> bool:
        return one.time + self._wait >= self._read_until

    def _deadline(self, one: Record) -> int:
        """The counters give an event that is read late a whole wait from then."""
        return max(one.time, self._read[one]) + self._wait

    def _pending(self, one: Record) -> bool:
        return self._deadline(one) >= self._read_until

    def _alone_at_the_end(self, one: Record, others: list[Record]) -> bool:
        in_time = [other for other in self._in_reach(one, others) if self._read[other] <= self._deadline(one)]
        return not self._pending(one) and not in_time

    def _label(self, prediction: Record) -> Record | None:
        """The first of the final run of equal labels."""
        labels = self._in_reach(prediction, self._labels)
        return min(takewhile(lambda one: one.value == labels[-1].value, reversed(labels)), default=None)

    def pairs(self, default: str | None, time_by: str | None) -> list[Pair]:
        pairs = []
        for one in self.standing:
            label = self._label(one)
            if default and not self._waits(one):
                actual = label.value if label else one.value if default == "$prediction" else default
                pairs.append(Pair(one.time + self._wait, one.offset, one.version, actual, one.value))
            elif label and not default:
                later = one if time_by == "prediction" or one.time > label.time else label
                pairs.append(Pair(later.time, later.offset, one.version, label.value, one.value))
        return sorted(pairs)

    def counters(self) -> dict[str, int]:
        return {
            "predictions": len(self.standing),
            "repeats": len(self._predictions) - len(self.standing),
            "labels": len(self._labels),
            "pending": sum(self._pending(one) and not self._label(one) for one in self.standing),
            "expired": sum(self._alone_at_the_end(one, self._labels) for one in self.standing),
        }

    def ranges(self) -> dict[str, tuple[int, int]]:
        """A repeat read before its original stands for a while, and what it matched stays counted."""
        repeats, labelled = self._predictions, sum(bool(self._label(one)) for one in self.standing)
        return {
            "unmatched_labels": tuple(
                sum(self._alone_at_the_end(one, among) for one in self._labels)
                for among in (repeats, self.standing)
            ),
            "waiting_labels": tuple(
                sum(self._pending(one) and not self._in_reach(one, among) for one in self._labels)
                for among in (repeats, self.standing)
            ),
            "labelled": (labelled, labelled + sum(map(self._reaches_further, repeats))),
        }

    def _reaches_further(self, one: Record) -> bool:
        """Whether this is a repeat with a label that is too late for an earlier copy."""
        copies = [other for other in self._predictions if other.version == one.version and other < one]
        labels = self._in_reach(one, self._labels)
        return any(
            late.time > copy.time + self._wait for copy in self._in_reach(one, copies) for late in labels
        )
