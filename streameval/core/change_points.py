"""
Whether a rate of hits has fallen, from its counts in time order.

Every boundary between buckets is tried as the moment of change, by the binomial log-likelihood ratio of
"one rate before and another since" against "one rate throughout". A fall that is followed by a rise was
a dip, which is struck out before looking again. So the answer is about now, and depends on nothing but
the counts.
"""

import math

from streameval.core.columns import Array
from streameval.core.jit import inlined, kernel

EVIDENCE = 15.0  # the log-likelihood ratio to beat, for one series
# Healthy models drift, and with enough traffic any drift is significant. A small change must beat a margin.
SMALL_CHANGE, MARGIN = 0.07, 0.03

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
    if high - low < SMALL_CHANGE:
        high -= min(MARGIN, high / 4)  # a rate near 0 must be able to fall too
    trials, hits = high_trials + low_trials, high * high_trials + low * low_trials
    # Pearson's statistic bounds the ratio from above, and needs no logarithm.
    if high <= low or (high - low) ** 2 * high_trials * low_trials * trials < needed * hits * (trials - hits):
        return 0.0
    apart = _log_likelihood(high * high_trials, high_trials) + _log_likelihood(low * low_trials, low_trials)
    return apart - _log_likelihood(hits, trials)


@inlined
def _best_split(hits: Array, trials: Array, start: int, direction: int, needed: float) -> int:
    """The first bucket after the likeliest change from `start` on, or -1 if the evidence is too weak."""
    hits_since = trials_since = hits_before = trials_before = 0.0
    for bucket in range(start, len(hits)):
        hits_since, trials_since = hits_since + hits[bucket], trials_since + trials[bucket]
    best, nothing = -1, trials_since * 1e-12
    for bucket in range(start, len(hits)):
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
    return best


@kernel
def find_drop(hits: Array, trials: Array, needed: float) -> int:
    """
    The bucket in which a drop that still lasts began, or -1.

    Buckets that say nothing of the normal rate or of the present one are set to 0 in both arrays.
    """
    while True:
        fall = _best_split(hits, trials, 0, FALL, needed)
        # Without a fall, a rise sets a new normal, from which there may have been one.
        rise = _best_split(hits, trials, max(fall, 0), RISE, needed)
        if rise < 0:
            return fall
        for bucket in range(max(fall, 0), rise):
            hits[bucket] = trials[bucket] = 0
