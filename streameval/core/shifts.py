"""
Finds predicted shares that are far from their history. It needs no label.

For each class of each model version and slice value, every recent edge of the history is tried as the moment
of change. The evidence is the log-likelihood ratio against a share that moved by exactly FACTOR, so daily
swings raise nothing however much traffic there is. Only recent edges count, so a shift ends with its cause.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streameval.config.durations import MINUTE_MS
from streameval.core.lifetimes import serving
from streameval.core.snapshot import Snapshot
from streameval.core.sums import keys
from streameval.core.sums.tally import Tally
from streameval.kernels.arrays import Array
from streameval.normalise.codes import OTHER

FACTOR = 1.9  # a swing of 30% either way has its peak at 1.86 times its trough
SHIFT_EVIDENCE = 8.0  # for one series
RECENT = 500  # predictions of the class, seen or expected, that a shift is looked for in
MAX_UNREAD_MS = MINUTE_MS  # further behind, the newest predictions may be those of a few partitions
SERIES_AT_ONCE = 2048


class Shift(NamedTuple):
    model: int
    slice_code: int  # 0 for the whole version
    class_code: int
    shifted: bool


def most_series(snapshot: Snapshot, sliced: bool) -> int:
    """About as many as `shifts` would test, without doing so."""
    counts = (
        np.count_nonzero((keys.slice_of(one.keys) > 0) == sliced)
        for one in snapshot.predicted_history.values()
    )
    return int(max(counts, default=0))


def shifts(snapshot: Snapshot, sliced: bool) -> Iterator[Shift]:
    """Of whole versions, or of their slice values."""
    if snapshot.refilling or snapshot.unread_ms > MAX_UNREAD_MS or not snapshot.predicted_history:
        return
    series, rows, buckets, amounts = _rows(snapshot, sliced)
    _, groups = np.unique(series >> keys.SLICE_SHIFT, return_inverse=True)
    size = len(snapshot.predicted_history)
    totals = np.bincount(groups[rows] * size + buckets, amounts, (groups.max(initial=-1) + 1) * size).reshape(
        -1, size
    )
    released, nameless = np.zeros(totals.shape, np.bool_), keys.first_of(series)[rows] == OTHER
    released[groups[rows[nameless]], buckets[nameless]] = True
    in_service = set(serving(snapshot.models, snapshot.traffic))
    tested = np.flatnonzero(snapshot.task.reports(keys.first_of(series)))
    needed = SHIFT_EVIDENCE + math.log(max(1, len(tested)))
    for at in range(0, len(tested), SERIES_AT_ONCE):
        chosen, places = tested[at : at + SERIES_AT_ONCE], np.full(len(series), -1)
        places[chosen] = np.arange(len(chosen))
        own = places[rows] >= 0
        hits = np.bincount(places[rows[own]] * size + buckets[own], amounts[own], len(chosen) * size)
        hits = hits.reshape(-1, size)
        known = _known(hits, released[groups[chosen]])
        found = _evidence(hits * known, totals[groups[chosen]] * known) > needed
        for key, shifted in zip(series[chosen].tolist(), found.tolist(), strict=True):
            model, slice_code = keys.model_of(key), keys.slice_of(key)
            if model in snapshot.models and (not sliced or slice_code in snapshot.slices):
                yield Shift(model, slice_code, keys.first_of(key), shifted and model in in_service)


def _rows(snapshot: Snapshot, sliced: bool) -> tuple[Array, Array, Array, Array]:
    """The sorted keys of the series; and for each sum of the history its series, bucket and amount."""
    tallies = list(snapshot.predicted_history.values())
    table = Tally(np.concatenate([one.table for one in tallies]))
    buckets = np.repeat(np.arange(len(tallies)), [len(one) for one in tallies])
    starts_ms = np.array(list(snapshot.predicted_history))[buckets]
    wanted = ((keys.slice_of(table.keys) > 0) == sliced) & snapshot.after_baseline(
        keys.model_of(table.keys), starts_ms
    )
    wanted &= keys.second_of(table.keys) != keys.NOT_READ
    series, rows = np.unique(table.keys[wanted] & ~OTHER, return_inverse=True)  # whatever the score's band
    return series, rows, buckets[wanted], table.amounts[wanted]


def _known(hits: Array, released: Array) -> Array:
    """The buckets whose hits are complete. Up to its first hit, a class may be among those released."""
    doubtful = released & (hits.cumsum(axis=1) == hits)
    known: Array = doubtful[:, ::-1].cumsum(axis=1)[:, ::-1] == 0
    return known


def _evidence(hits: Array, totals: Array) -> Array:
    """For each row, the most that any recent edge gives. Columns are buckets, oldest first."""
    hits_since, since = (counts[:, ::-1].cumsum(axis=1) for counts in (hits, totals))
    hits_before, before = hits_since[:, -1:] - hits_since, since[:, -1:] - since
    expected = since * hits_before / np.maximum(before, 1)
    recent = np.ones(hits.shape, np.bool_)
    recent[:, 1:] = np.logical_and.accumulate(np.maximum(hits_since, expected) < RECENT, axis=1)[:, :-1]
    rose, fell = hits_since > FACTOR * expected, FACTOR * hits_since < expected
    edges = np.nonzero(recent & (rose | fell) & (before > 0))
    # Given all hits, this share of them would be recent if the change were exactly FACTOR.
    weighted = since[edges] * np.where(rose[edges], FACTOR, 1 / FACTOR)
    share, new, old = weighted / (weighted + before[edges]), hits_since[edges], hits_before[edges]
    ratios = sum(
        part * np.log(np.maximum(part, 1) / ((new + old) * chance))
        for part, chance in ((new, share), (old, 1 - share))
    )
    best = np.zeros(len(hits))
    np.maximum.at(best, edges[0], ratios)
    return best
