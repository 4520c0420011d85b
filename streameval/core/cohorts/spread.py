"""
Measures how much more a healthy rate varies than independent trials would make it.

Mistakes that come in bursts multiply the variance at every scale. A rate that really moves from day to day
adds to it, however many trials there are. Both are read from the differences between neighbouring blocks of
cohorts, leaving out steps and outliers, so that a real drop or an old outage counts for nothing.
"""

import math

from streameval.config.durations import DAY_MS, HOUR_MS
from streameval.kernels.arrays import Array
from streameval.kernels.jit import inlined, kernel

# Of a difference: itself; its variance by chance, and by a swing of 1.
DIFFERENCE, SAMPLING, DAILY = range(3)
MAX_BLOCKS, MIN_BLOCKS = 64, 6
ROOM = 3, MAX_BLOCKS
SMALLEST_BLOCK, SMALL_BLOCK, LARGEST_BLOCK = 2, 32, 512  # the variance of its hits
BURSTS_A_BLOCK = 8
MEDIAN_SQUARE = 0.455  # of a standard normal variable
STEP, BORNE_OUT = 3, 0.6  # times its variance; the share of it that lasts a block further each way
OUTLIER = 10  # times the usual square
SURE = 2.0  # about as many standard errors, by which the differences must pass chance
CAUTION = 1.6  # a factor that is learnt from few blocks may be too low


@inlined
def _without_steps(found: Array, count: int) -> int:
    """A large difference that the next blocks on both sides bear out is a real change, and no spread."""
    kept, newer = 0, 0.0
    for at in range(count):
        own, older = found[DIFFERENCE, at], found[DIFFERENCE, at + 1] if at + 1 < count else 0.0
        if own**2 < STEP * found[SAMPLING, at] or (newer + own + older) / own < BORNE_OUT:
            for row in range(len(found)):
                found[row, kept] = found[row, at]
            kept += 1
        newer = own
    return kept


@inlined
def _differences(
    hits: Array, trials: Array, widths_ms: Array, size: float, spans_ms: tuple[float, float], found: Array
) -> int:
    """
    Merges cohorts from the newest back into blocks of at least that size, with a span between those two.
    Returns how many differences it found.
    """
    rate = min(1.0, hits.sum() / trials.sum())
    count, block_hits, block_trials, block_ms = 0, 0.0, 0.0, 0.0
    newer_hits = newer_trials = newer_ms = 0.0
    for cohort in range(len(hits) - 1, -1, -1):
        block_hits, block_trials = block_hits + hits[cohort], block_trials + trials[cohort]
        block_ms += widths_ms[cohort] * (trials[cohort] > 0)
        if block_trials * rate * (1 - rate) < size or block_ms < spans_ms[0]:
            continue
        if block_ms > spans_ms[1]:
            break
        if newer_trials:
            both = (block_hits + newer_hits) / (block_trials + newer_trials)
            variance = max(both * (1 - both), rate * (1 - rate) / 4)
            found[DIFFERENCE, count] = block_hits / block_trials - newer_hits / newer_trials
            found[SAMPLING, count] = variance * (1 / block_trials + 1 / newer_trials)
            found[DAILY, count] = DAY_MS / (DAY_MS + block_ms) + DAY_MS / (DAY_MS + newer_ms)
            count += 1
            if count == MAX_BLOCKS:
                break
        newer_hits, newer_trials, newer_ms = block_hits, block_trials, block_ms
        block_hits = block_trials = block_ms = 0.0
    return _without_steps(found, count)


@inlined
def _mean_square(found: Array, count: int, factor: float, swing: float) -> float:
    """Of the differences, each over the variance that it would have. Outliers are left out."""
    usual = 1.0
    while True:
        small = total = kept = 0.0
        for at in range(count):
            square = found[DIFFERENCE, at] ** 2 / (factor * found[SAMPLING, at] + swing**2 * found[DAILY, at])
            small += square <= MEDIAN_SQUARE * usual
            if square <= OUTLIER * usual:
                total, kept = total + square, kept + 1
        if 2 * small >= count:
            return total / kept
        usual *= 1.5


@inlined
def _is_excess(mean_square: float, count: int) -> bool:
    return math.sqrt(mean_square) > 1 + SURE / math.sqrt(count)


@kernel
def learn_spread(
    hits: Array, trials: Array, widths_ms: Array, burst_ms: float, found: Array
) -> tuple[float, float]:
    """
    The factor for bursts, and the standard deviation of a day's true rate.

    Blocks longer than `burst_ms` are not searched for bursts. `found` is an array of the shape ROOM.
    """
    if not 0 < hits.sum() < trials.sum():
        return 1.0, 0.0
    rate = hits.sum() / trials.sum()
    factor, swing, size = 1.0, 0.0, float(SMALLEST_BLOCK)
    while size <= LARGEST_BLOCK:
        count = _differences(hits, trials, widths_ms, size, (0.0, burst_ms), found)
        if count < (2 if size <= SMALL_BLOCK else 4) * MIN_BLOCKS:
            break
        mean_square = _mean_square(found, count, 1.0, 0.0)
        # Bursts show in full in blocks that hold a few. What only larger blocks show is a swing.
        if _is_excess(mean_square, count) and BURSTS_A_BLOCK * mean_square >= size:
            factor = max(factor, CAUTION * mean_square)
        size *= 4
    for span_ms in (4.0 * HOUR_MS, 16.0 * HOUR_MS):
        count = _differences(hits, trials, widths_ms, BURSTS_A_BLOCK * factor, (span_ms, 10 * span_ms), found)
        if count < MIN_BLOCKS:
            continue
        if _is_excess(_mean_square(found, count, factor, 0.0), count):
            swing = max(swing, 0.01 * min(rate, 1 - rate))
            while _mean_square(found, count, factor, swing) > 1:
                swing *= 1.1
    return factor, swing
