"""
The bins that scores are counted in.

There is an edge at every hundredth of the range, so counts at those thresholds are exact. Towards either
end there are 32 more for each halving of the distance, since that is where a good model's scores crowd.
Saved counts are numbered by these edges, so they cannot change without a migration.
"""

from functools import cache

import numpy as np

from streameval.config.score_range import PROBABILITY, divisions
from streameval.kernels.arrays import Array
from streameval.kernels.jit import kernel

_STEP_BITS = 5
_STEPS = 1 << _STEP_BITS  # for each halving
_CELL_SHIFT = 52 - _STEP_BITS  # a float's exponent and the first bits of its fraction name its cell
_HALF_CELL = 0x3FE * _STEPS  # the cell of 0.5


class ScoreBins:
    """Bin n holds the scores from `edges[n]` up to the next edge. The last holds the range's top alone."""

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high
        self.hundredths = np.array(divisions(low, high, 100))
        cells = (np.arange(_HALF_CELL + 1) << _CELL_SHIFT).view(np.float64)
        near = np.concatenate([cells[: -64 * _STEPS : _STEPS], cells[-64 * _STEPS :]]) * (high - low)
        # Margins crowd in the middle of a generous range.
        even = self.hundredths if (low, high) == PROBABILITY else divisions(low, high, 1000)
        self.edges = np.unique(np.concatenate([even, self.hundredths, low + near, high - near]))
        self.widths = np.append(np.diff(self.edges), 0)
        reach = cells * (high - low)
        self._guesses = np.searchsorted(self.edges, [low + reach, high - reach], "right").astype(np.int16) - 1

    def locate(self, scores: Array) -> tuple[Array, Array]:
        """Each score's bin, and how far into it the score lies, from 0 to 1. Scores must be in range."""
        bins, offsets = np.empty(len(scores), np.int64), np.empty(len(scores))
        shares = (scores - self.low) * (1 / (self.high - self.low))
        cells = np.abs(np.minimum(shares, 1 - shares)).view(np.int64) >> _CELL_SHIFT
        _locate(scores, cells, shares >= 0.5, self._guesses, self.edges, bins, offsets)
        return bins, offsets


score_bins = cache(ScoreBins)


@kernel
def _locate(
    scores: Array, cells: Array, upper: Array, guesses: Array, edges: Array, bins: Array, offsets: Array
) -> None:
    """`guesses` has a bin at or next to the right one for each half of the range and each cell."""
    last = len(edges) - 1
    for i in range(len(scores)):
        at = guesses[int(upper[i]), cells[i]] - int(upper[i] and cells[i] > 0)
        while at < last and scores[i] >= edges[at + 1]:
            at += 1
        while scores[i] < edges[at]:
            at -= 1
        bins[i] = at
        offsets[i] = (scores[i] - edges[at]) / (edges[at + 1] - edges[at]) if at < last else 0.0
