"""
Learns each outcome's delay curve: the share of its labels that has come, by the age of the prediction.

Young cohorts have had no time for slow labels, so a plain histogram would be too quick. The chain-ladder
method asks instead by how much each bin of delay adds to the labels before it, in the cohorts that are old
enough to tell.
"""

import numpy as np

from streameval.core.cohorts.cells import DELAY_EDGES_MS, UNTIMED
from streameval.core.cohorts.line import Sparse
from streameval.kernels.arrays import Array
from streameval.kernels.jit import inlined, kernel

LEAST, EVENLY, MOST = -1, 0, 1  # how a delay that ends within a bin is counted
POINTS = 4  # at which a cohort's age is taken


class DelayCurves:
    """`shares` has a row for each series, and a column for each of `edges_ms`. Its last column is 1."""

    def __init__(
        self, labels: Sparse, series: int, seen_bins: Array, weights: Array, edges_ms: Array
    ) -> None:
        """Each cohort has its number of bins that it has lived through, and a weight."""
        self.edges_ms, size = edges_ms, len(edges_ms)
        seen_bins = seen_bins.clip(max=size - 1)
        labels = labels.where(labels.details < seen_bins[labels.cohorts])
        amounts = labels.amounts * weights[labels.cohorts]
        added, ended = (
            np.bincount(labels.series * size + bins, amounts, series * size).reshape(series, size)[:, :-1]
            for bins in (labels.details, seen_bins[labels.cohorts])
        )
        so_far = (added - ended).cumsum(axis=1)
        self.added, self.so_far = (
            added,
            so_far,
        )  # by series and bin, in the cohorts that have lived through it
        earlier = 1 - np.divide(added, so_far, out=np.zeros(added.shape), where=so_far > 1e-9).clip(0, 1)
        earlier[:, 0] = 0
        self.shares = np.ones((series, size))
        self.shares[:, :-1] = earlier[:, ::-1].cumprod(axis=1)[:, ::-1]

    def at(self, youngest_ms: Array, oldest_ms: Array, shifts_ms: Array, bound: int = EVENLY) -> Array:
        """By series and cohort, given the cohorts' ages and what to add to them for each series."""
        found = np.empty((len(self.shares), len(youngest_ms)))
        youngest_ms, oldest_ms = youngest_ms.astype(float), oldest_ms.astype(float)
        _look_up(self.shares, self.edges_ms, youngest_ms, oldest_ms, shifts_ms, bound, found)
        return found

    def quantiles_ms(self, share: float) -> Array:
        """For each series, an age by which that share has come."""
        return np.asarray(self.edges_ms[(self.shares >= share).argmax(axis=1)])


def bin_edges_ms(wait_ms: int) -> Array:
    """No delay is longer than the wait, so the last bin ends there."""
    edges_ms = DELAY_EDGES_MS[: min(UNTIMED, int(np.searchsorted(DELAY_EDGES_MS, wait_ms, "right")))]
    return np.append(edges_ms, max(wait_ms, edges_ms[-1] + 1))


@inlined
def _share(shares: Array, edges_ms: Array, at: int, age_ms: float, bound: int) -> float:
    """The age is in the bin `at`. Labels may lie anywhere in a bin that stands out, as with a fixed delay."""
    held = shares[at + 1] - shares[at]
    passed = (age_ms - edges_ms[at]) / (edges_ms[at + 1] - edges_ms[at])
    if bound == MOST:
        after = shares[at + 2] - shares[at + 1] if at + 2 < len(shares) else 0.0
        passed = (
            1.0 if passed * held >= after and held > after else passed * max(1.0, held / max(after, 1e-300))
        )
    elif bound == LEAST:
        before = shares[at] - shares[at - 1] if at else 0.0
        rest = 1 - passed
        passed = (
            0.0
            if rest * held >= before and held > before
            else 1 - rest * max(1.0, held / max(before, 1e-300))
        )
    share: float = shares[at] + passed * held
    return share


@kernel
def _look_up(
    shares: Array,
    edges_ms: Array,
    youngest_ms: Array,
    oldest_ms: Array,
    shifts_ms: Array,
    bound: int,
    found: Array,
) -> None:
    for series in range(len(shares)):
        at = 0
        for cohort in range(len(youngest_ms)):
            total, width_ms = 0.0, oldest_ms[cohort] - youngest_ms[cohort]
            for point in range(POINTS):
                age_ms = youngest_ms[cohort] + shifts_ms[series] + width_ms * (point + 0.5) / POINTS
                if age_ms >= edges_ms[-1]:
                    total += 1
                elif age_ms >= 0:
                    while age_ms < edges_ms[at]:
                        at -= 1
                    while age_ms >= edges_ms[at + 1]:
                        at += 1
                    total += _share(shares[series], edges_ms, at, age_ms, bound)
            found[series, cohort] = total / POINTS
