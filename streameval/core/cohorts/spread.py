"""
Measures how much more a healthy rate varies than independent trials would make it.

Mistakes that come in bursts multiply the variance at every scale. A rate that really moves from day to day
adds to it, however many trials there are. Both are read from the differences between neighbouring blocks of
cohorts, leaving out the largest, so that a real drop or an old outage counts for nothing.
"""

import math

from streameval.config.durations import DAY_MS, HOUR_MS
from streameval.kernels.arrays import Array
from streameval.kernels.jit import inlined, kernel

SQUARE, SAMPLING, DAILY = range(3)  # of a difference: its square; its variance by chance, and by a swing of 1
MAX_BLOCKS, MIN_BLOCKS = 48, 6
SMALLEST_BLOCK, LARGEST_BLOCK = 8, 2048  # the variance of its hits
MEDIAN_SQUARE = 0.455  # of a standard normal variable
OUTLIER = 12  # times the usual square
SURE = 3.5  # standard errors by which the squares must pass 1
CAUTION = 1.6  # a factor that is learnt from few blocks may be too low


@inlined
def _differences(
    hits: Array, trials: Array, widths_ms: Array, size: float, span_ms: float, found: Array
) -> int:
    """
    Merges cohorts from the newest back into blocks of at least that size and span.
    Returns how many differences.
    """
    rate = min(1.0, hits.sum() / trials.sum())
    count, block_hits, block_trials, block_ms = 0, 0.0, 0.0, 0.0
    newer_hits = newer_trials = newer_ms = 0.0
    for cohort in range(len(hits) - 1, -1, -1):
        block_hits, block_trials = block_hits + hits[cohort], block_trials + trials[cohort]
        block_ms += widths_ms[cohort] * (trials[cohort] > 0)
        if block_trials * rate * (1 - rate) < size or block_ms < span_ms:
            continue
        if newer_trials:
            both = (block_hits + newer_hits) / (block_trials + newer_trials)
            variance = max(both * (1 - both), rate * (1 - rate) / 4)
            found[SQUARE, count] = (block_hits / block_trials - newer_hits / newer_trials) ** 2
            found[SAMPLING, count] = variance * (1 / block_trials + 1 / newer_trials)
            found[DAILY, count] = DAY_MS / (DAY_MS + block_ms) + DAY_MS / (DAY_MS + newer_ms)
            count += 1
            if count == MAX_BLOCKS or (span_ms and block_ms > 6 * span_ms):
                break
        newer_hits, newer_trials, newer_ms = block_hits, block_trials, block_ms
        block_hits = block_trials = block_ms = 0.0
    return count


@inlined
def _mean_square(found: Array, count: int, factor: float, swing: float) -> float:
    """Of the differences, each over the variance that it would have. Outliers are left out."""
    usual = 1.0
    while True:
        small = total = kept = 0.0
        for at in range(count):
            square = found[SQUARE, at] / (factor * found[SAMPLING, at] + swing**2 * found[DAILY, at])
            small += square <= MEDIAN_SQUARE * usual
            if square <= OUTLIER * usual:
                total, kept = total + square, kept + 1
        if 2 * small >= count:
            return total / kept
        usual *= 1.5


@inlined
def _is_excess(mean_square: float, count: int) -> bool:
    return mean_square > 1 + SURE * math.sqrt(3 / count)


@kernel
def learn_spread(hits: Array, trials: Array, widths_ms: Array, found: Array) -> tuple[float, float]:
    """The factor for bursts, and the standard deviation of a day's true rate. `found` is room to work in."""
    if not 0 < hits.sum() < trials.sum():
        return 1.0, 0.0
    rate = hits.sum() / trials.sum()
    factor, swing, size = 1.0, 0.0, float(SMALLEST_BLOCK)
    while size <= LARGEST_BLOCK:
        count = _differences(hits, trials, widths_ms, size, 0.0, found)
        if count < MIN_BLOCKS:
            break
        mean_square = _mean_square(found, count, 1.0, 0.0)
        # Bursts show in full in blocks that hold a few. What only larger blocks show is a swing.
        if _is_excess(mean_square, count) and SMALLEST_BLOCK * mean_square >= size:
            factor = max(factor, CAUTION * mean_square)
        size *= 4
    for span_ms in (4.0 * HOUR_MS, 16.0 * HOUR_MS):
        count = _differences(hits, trials, widths_ms, SMALLEST_BLOCK * factor, span_ms, found)
        if count >= MIN_BLOCKS and _is_excess(_mean_square(found, count, factor, 0.0), count):
            swing = max(swing, 0.01 * min(rate, 1 - rate))
            while _mean_square(found, count, factor, swing) > 1:
                swing *= 1.1
    return factor, swing
