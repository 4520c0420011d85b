"""Computes how a model version's four headline figures have moved, from the buckets of its history."""

import math
from typing import NamedTuple

import numpy as np

from streameval.core.figures.confusion import Figures
from streameval.core.snapshot import Snapshot
from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.sums.lookup import Sums
from streameval.core.sums.tally import Tally
from streameval.normalise.codes import OTHER

MIN_PAIRS = 200
MIN_POSITIVES = 50  # recall is a share of these alone
MIN_PAIRS_A_CLASS = 20  # with fewer, undefined terms pull a macro average down
MAX_CLASS_POINTS = 10_000  # the work is classes times points


class Point(NamedTuple):
    start_ms: int
    end_ms: int
    figures: Figures


def trend(snapshot: Snapshot, model: int) -> list[Point]:
    """Oldest first. Buckets merge from the newest back until a point is more than noise."""
    own = {start: tally.of_models(model) for start, tally in snapshot.history.items()}
    buckets = [(start, tally) for start, tally in own.items() if len(tally)]
    if not buckets or model not in snapshot.spans_ms:
        return []
    tallies = [tally for _, tally in buckets]
    firsts = _first_buckets(
        tallies, snapshot.task.headline_classes, _heaviest(tallies, model) if snapshot.weighted else 1
    )
    first_ms, last_ms = snapshot.spans_ms[model]
    starts = [start for start, _ in buckets]
    next_start = dict(zip(own, [*list(own)[1:], last_ms], strict=True))
    points = []
    for first, after in zip(firsts, [*firsts[1:], len(buckets)], strict=False):
        cells = Sums(Tally.sum(tallies[first:after])).cells(model, Kind.CONFUSION)
        span = max(starts[first], first_ms), min(next_start[starts[after - 1]], last_ms)
        points.append(Point(*span, snapshot.task.headline(snapshot.task.confusion(cells))))
    return points


def _first_buckets(tallies: list[Tally], positives: tuple[int, ...], weight: float) -> list[int]:
    """Where each point begins. The oldest takes in what is left over."""
    classes = len(np.unique(keys.first_of(np.concatenate([tally.keys for tally in tallies]))))
    min_buckets = math.ceil(classes * len(tallies) / MAX_CLASS_POINTS)
    needed = weight * np.array([max(MIN_PAIRS, MIN_PAIRS_A_CLASS * classes), MIN_POSITIVES * len(positives)])
    firsts, held = [len(tallies)], np.zeros(2)
    for at, tally in reversed(list(enumerate(tallies))):
        cells = tally.where(keys.kind_of(tally.keys) == Kind.CONFUSION)
        actual = keys.first_of(cells.keys)
        held += cells.amounts[actual != OTHER].sum(), cells.amounts[np.isin(actual, positives)].sum()
        if (held >= needed).all() and firsts[-1] - at >= min_buckets:
            firsts.append(at)
            held = np.zeros(2)
    return [0, *reversed(firsts[1:-1])] if firsts[1:] else []


def _heaviest(tallies: list[Tally], model: int) -> float:
    """The history sums weights, not pairs, so a pair is taken to weigh what those of the heaviest cell do."""
    sums = Sums(Tally.sum(tallies))
    squares, cells = sums.cells(model, Kind.SQUARES), sums.cells(model, Kind.CONFUSION)
    return max((squares.get(cell, 0) / amount for cell, amount in cells.items() if amount), default=1)
