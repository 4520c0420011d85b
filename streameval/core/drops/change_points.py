"""
Tests whether a rate has fallen, given its hits and trials in time order.

Every boundary between buckets is tried as the moment of change, by the binomial log-likelihood ratio of
"one rate before and another since" against "one rate throughout". A fall that is followed by a rise was
a dip, which is struck out before looking again. So the answer is about now, and depends on nothing but
the counts.
"""

import math

from streameval.kernels.arrays import Array
from streameval.kernels.jit import inlined, kernel

EVIDENCE = 16.0  # the log-likelihood ratio to beat, for one series
HOLD = 0.25  # a change, once seen, stands while this share of the evidence remains
SAME_CHANGE = 16  # buckets by which the likeliest moment of one change may wander
# Healthy models drift, and with enough traffic any drift is significant. A small change must beat a margin.
MARGIN = 0.03
LARGE_CHANGE = 0.1  # the margin shrinks to nothing here; a step would make the flag flicker

FALL, RISE = 1, -1


@inlined
def _log_likelihood(hits: float, trials: float) -> float:
    misses = trials - hits
    return (hits * math.log(hits / trials) if hits > 0 else 0) + (
        misses * math.log(misses / trials) if misses > 0 else 0
    )


@inlined
def _evidence(high: float, high_trials: float, low: float, low_trials: float, needed: float) -> float:
    """That the rate `high` is truly above the rate `low`; 0 where it plainly is less than `needed`."""
    margin = min(MARGIN, max(0.0, LARGE_CHANGE - (high - low)))
    high -= min(margin, high / 4)  # a rate near 0 must be able to fall too
    trials, hits = high_trials + low_trials, high * high_trials + low * low_trials
    # Pearson's statistic bounds the ratio from above, and needs no logarithm.
    if high <= low or (high - low) ** 2 * high_trials * low_trials * trials < needed * hits * (trials - hits):
        return 0.0
    apart = _log_likelihood(high * high_trials, high_trials) + _log_likelihood(low * low_trials, low_trials)
    return apart - _log_likelihood(hits, trials)


@inlined
def _best_split(
    hits: Array, trials: Array, start: int, end: int, direction: int, needed: float
) -> tuple[int, float]:
    """The first bucket after the likeliest change and its evidence, or -1 if that is not above `needed`."""
    hits_since = trials_since = hits_before = trials_before = 0.0
    for bucket in range(start, end):
        hits_since, trials_since = hits_since + hits[bucket], trials_since + trials[bucket]
    best, nothing = -1, trials_since * 1e-12
    for bucket in range(start, end):
        if trials_before > 0 and trials[bucket] > 0 and trials_since > nothing:
            before, since = hits_before / trials_before, max(0.0, hits_since) / trials_since
            if direction == FALL:
                evidence = _evidence(before, trials_before, since, trials_since, needed)
            else:
                evidence = _evidence(since, trials_since, before, trials_before, needed)
            if evidence > needed:
                best, needed = bucket, evidence
        hits_before, trials_before = hits_before + hits[bucket], trials_before + trials[bucket]
        hits_since, trials_since = hits_since - hits[bucket], trials_since - trials[bucket]
    return best, needed


@inlined
def _change(hits: Array, trials: Array, start: int, direction: int, needed: float) -> tuple[int, float]:
    """
    The first bucket after a change from `start` on, or -1, and the evidence for it now.

    Evidence wavers as it grows. To remember that it was enough, look again as of each earlier edge.
    """
    change, evidence = _best_split(hits, trials, start, len(hits), direction, HOLD * needed)
    earlier, evidence_then, end = change, evidence, len(hits)
    while earlier >= 0 and abs(earlier - change) <= SAME_CHANGE:
        if evidence_then > needed:
            return change, evidence
        end -= 1
        if trials[end] > 0:
            earlier, evidence_then = _best_split(hits, trials, start, end, direction, HOLD * needed)
    return -1, needed


@kernel
def find_drop(hits: Array, trials: Array, needed: float) -> int:
    """
    The bucket in which a drop that still lasts began, or -1.

    Buckets that say nothing of the normal rate or of the present one are set to 0 in both arrays.
    """
    while True:
        fall, evidence = _change(hits, trials, 0, FALL, needed)
        # Without a fall, a rise sets a new normal, from which there may have been one.
        # After a fall, a rise need be no surer than the fall, or a dip would return as its edges blur.
        rise, _ = _change(hits, trials, max(fall, 0), RISE, min(needed, evidence))
        if rise < 0:
            return fall
        # The dip may have begun within the bucket before. That goes too, if most of the normal remains.
        blurred = fall > 0 and trials[fall - 1] < trials[: fall - 1].sum()
        for bucket in range(fall - 1 if blurred else max(fall, 0), rise):
            hits[bucket] = trials[bucket] = 0
