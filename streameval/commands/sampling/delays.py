"""
How long labels take, for each outcome: flagged cases may be reviewed in hours, and misses in weeks.

What the predictions do not reach back to is missing from the long end, so a doubtful figure is too short.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from streameval.commands.sampling.search import Search
from streameval.config.durations import HOUR_MS, describe_duration, duration_above, parse_duration_ms
from streameval.config.spelling import quoted
from streameval.normalise.columns import Columns

COVERED = 0.99  # of each outcome's labels, by the proposed wait
TAIL_Z = 1.64  # 95%, one-sided
MIN_LABELS = 20  # of an outcome, to be evidence
COMMON_CLASSES = 8  # the others are pooled
STRAY = 10  # a delay this many times the next longest is taken for an accident
HEADROOM = 2  # delays that pass half of the predictions' reach may go on beyond it
TOGETHER_MS = HOUR_MS  # predictions of one id further apart are taken for different uses of it


@dataclass(frozen=True)
class Outcome:
    name: str
    delays_ms: list[int]  # sorted, one for each label

    @property
    def enough(self) -> bool:
        return len(self.delays_ms) >= MIN_LABELS

    @property
    def median_ms(self) -> int:
        return self.delays_ms[len(self.delays_ms) // 2]

    @property
    def has_stray(self) -> bool:
        return self.enough and self.delays_ms[-1] > STRAY * max(self.delays_ms[-2], HOUR_MS)

    @property
    def tail_ms(self) -> int:
        """The upper end of the quantile's interval: the sample's own is too short half of the time."""
        size = len(self.delays_ms)
        rank = COVERED * size + TAIL_Z * math.sqrt(size * COVERED * (1 - COVERED))
        return self.delays_ms[min(size - self.has_stray, math.ceil(rank)) - 1]

    def lost(self, wait_ms: int) -> int:
        return sum(delay_ms > wait_ms for delay_ms in self.delays_ms)


@dataclass(frozen=True)
class Delays:
    outcomes: list[Outcome]
    unfound: list[tuple[str, int, int]]  # a class, its labels without a prediction, and all its labels
    reach_ms: int  # from the oldest prediction searched to the typical label
    searched_all: bool

    @property
    def slowest(self) -> Outcome | None:
        """Of those with enough labels."""
        judged = (one for one in self.outcomes if one.enough)
        return max(judged, key=lambda one: (one.tail_ms, one.has_stray), default=None)

    @property
    def wait(self) -> str | None:
        return duration_above(self.slowest.tail_ms) if self.slowest else None

    def wait_at_least(self, least: str) -> str:
        return max(least, self.wait or least, key=parse_duration_ms)

    def summary(self) -> str:
        if not (one := self.slowest):
            return "the labels' delay is not measured"
        return (
            f"the slowest outcome is {one.name}: of {len(one.delays_ms):,} labels, half came within "
            f"{describe_duration(one.median_ms)} and {COVERED:.0%} within {describe_duration(one.tail_ms)}"
        ) + (f", leaving out one of {describe_duration(one.delays_ms[-1])}" if one.has_stray else "")

    def doubts(self, wait_ms: int) -> list[str]:
        """Why more labels than were seen may come after that wait."""
        doubts = []
        extent = "the predictions" if self.searched_all else "the predictions searched"
        reach = f"{extent} go back only {describe_duration(self.reach_ms)} before the labels"
        if self.unfound:
            name, missing, labels = max(self.unfound, key=lambda one: one[1] / one[2])
            doubts.append(
                f"{missing:,} of {labels:,} sampled labels of {name} found no prediction, "
                f"and may be over {describe_duration(self.reach_ms)} late"
            )
        if self.reach_ms < max(wait_ms, HEADROOM * self.slowest.tail_ms if self.slowest else 0):
            doubts.append(f"{reach}, so slower labels cannot be seen")
        if few := [f"{one.name} ({len(one.delays_ms)})" for one in self.outcomes if not one.enough]:
            doubts.append(f"there are too few labels to judge {', '.join(few)}")
        return doubts


def standing(labels: Columns) -> Columns:
    """Each id's last verdict, when it first came: the join must wait for a correction, not for a repeat."""
    labels = labels.take(np.lexsort((labels["time"], labels["id"])))
    ids, classes = labels["id"], labels["actual"]
    labels = labels.where(np.append(True, (ids[1:] != ids[:-1]) | (classes[1:] != classes[:-1])))
    return labels.where(np.append(labels["id"][1:] != labels["id"][:-1], True))


def reach_ms(search: Search) -> int:
    return max(0, int(np.median(search.wanted["time"])) - search.oldest_ms)


def nearest_gaps_ms(search: Search) -> dict[int, int]:
    """By row of `wanted`."""
    gaps_ms: dict[int, int] = {}
    for (row, _), gap_ms in search.gaps_ms.items():
        gaps_ms[row] = min(gap_ms, gaps_ms.get(row, gap_ms))
    return gaps_ms


def seen_enough(search: Search, wait_ms: int) -> bool:
    """Every label has its prediction, and the topic has proved old enough for slower ones to have shown."""
    return (
        len(search.gaps_ms) >= search.wanted.size
        and len(gaps_ms := nearest_gaps_ms(search)) == search.wanted.size
        and reach_ms(search) >= max(wait_ms, HEADROOM * max(gaps_ms.values()))
    )


def overdue(search: Search, wait_ms: int) -> Columns:
    """The labels that came after the wait, each with its `row` and the time of its nearest prediction."""
    nearest_ms = nearest_gaps_ms(search)
    times_ms = {
        key[0]: search.times_ms[key]
        for key, gap_ms in search.gaps_ms.items()
        if wait_ms < gap_ms == nearest_ms[key[0]]
    }
    rows, times = np.array(list(times_ms.items()), np.int64).reshape(-1, 2).T
    return Columns(search.wanted.take(rows), row=rows, time=times)


def first_copies_ms(search: Search) -> dict[int, int]:
    """From a search of the labels for `overdue` ones: the delay of each one's promptest copy, by `row`."""
    rows, actual = search.wanted["row"].tolist(), search.wanted["actual"].tolist()
    return {rows[place]: gap_ms for (place, code), gap_ms in search.gaps_ms.items() if code == actual[place]}


def measure(search: Search, copies_ms: dict[int, int], names: dict[int, str]) -> Delays:
    """From a search of the predictions for `standing` labels, and their `first_copies_ms`."""
    actual = search.wanted["actual"].tolist()
    common = {code: quoted(names[code]) for code, _ in Counter(actual).most_common(COMMON_CLASSES)}
    classes = [common.get(code, "the rarer classes") for code in actual]
    # By row, so that a label counts once in an outcome however many models predicted its id.
    groups: dict[str, dict[int, int]] = defaultdict(dict)
    nearest_ms = nearest_gaps_ms(search)
    for (row, predicted), gap_ms in search.gaps_ms.items():
        if gap_ms <= nearest_ms[row] + TOGETHER_MS:
            verdict = "rightly" if predicted == actual[row] else "wrongly"
            groups[f"{classes[row]} predicted {verdict}"][row] = copies_ms.get(row, nearest_ms[row])
    labels, found = Counter(classes), Counter(classes[row] for row in nearest_ms)
    return Delays(
        [Outcome(name, sorted(group.values())) for name, group in sorted(groups.items())],
        [(name, size - found[name], size) for name, size in labels.items() if found[name] < COVERED * size],
        reach_ms(search),
        search.finished,
    )
