"""
Tests whether a rate has fallen, given its hits and trials in time order.

Every boundary between cohorts is tried as the moment of change, by the binomial log-likelihood ratio of
"one rate before and another since" against "one rate throughout". A fall that is followed by a rise was
a dip, which is struck out before looking again. So the answer is about now.

While labels are still to come there are three readings of the counts. A fall must show in the one that is
kindest to the model, and a rise in the harshest. The likeliest gives the levels.
"""

import math

from streameval.kernels.arrays import Array
from streameval.kernels.jit import inlined, kernel

EVIDENCE = 16.0  # the log-likelihood ratio to beat, for one series
HOLD = 0.25  # a change, once seen, stands while this share of the evidence remains
SAME_CHANGE = 16  # cohorts by which the likeliest moment of one change may wander
# Healthy models drift, and with enough traffic any drift is significant. A small change must beat a margin.
MARGIN = 0.03
LARGE_CHANGE = 0.1  # the margin shrinks to nothing here; a step would make the flag flicker
SWINGS = 2.5  # the margin of a rate that moves from day to day, in its standard deviations

KIND, HARSH, LIKELY = range(3)  # readings
HITS, TRIALS = range(2)
FALL, RISE = 1, -1


@inlined
def _log_likelihood(hits: float, trials: float) -> float:
    misses = trials - hits
    return (hits * math.log(hits / trials) if hits > 0 else 0) + (
        misses * math.log(misses / trials) if misses > 0 else 0
    )


@inlined
def _evidence(
    high: float, high_trials: float, low: float, low_trials: float, needed: float, swing: float
) -> float:
    """That the rate `high` is truly above the rate `low`; 0 where it plainly is less than `needed`."""
    high, low = min(high, 1.0), max(low, 0.0)
    margin = min(MARGIN, max(0.0, LARGE_CHANGE - (high - low)))
    high -= max(
        min(margin, high / 4), min(SWINGS * swing, high / 3)
    )  # a rate near 0 must be able to fall too
    trials, hits = high_trials + low_trials, high * high_trials + low * low_trials
    # Pearson's statistic bounds the ratio from above, and needs no logarithm.
    if high <= low or (high - low) ** 2 * high_trials * low_trials * trials < needed * hits * (trials - hits):
        return 0.0
    apart = _log_likelihood(high * high_trials, high_trials) + _log_likelihood(low * low_trials, low_trials)
    return apart - _log_likelihood(hits, trials)


@inlined
def _best_split(
    counts: Array, start: int, end: int, direction: int, needed: float, swing: float
) -> tuple[int, float]:
    """The first cohort after the likeliest change and its evidence, or -1 if that is not above `needed`."""
    hits, trials = counts[HITS], counts[TRIALS]
    hits_since = trials_since = hits_before = trials_before = 0.0
    for cohort in range(start, end):
        hits_since, trials_since = hits_since + hits[cohort], trials_since + trials[cohort]
    best, nothing = -1, trials_since * 1e-12
    for cohort in range(start, end):
        if trials_before > 0 and trials[cohort] > 0 and trials_since > nothing:
            before, since = hits_before / trials_before, hits_since / trials_since
            if direction == FALL:
                evidence = _evidence(before, trials_before, since, trials_since, needed, swing)
            else:
                evidence = _evidence(since, trials_since, before, trials_before, needed, swing)
            if evidence > needed:
                best, needed = cohort, evidence
        hits_before, trials_before = hits_before + hits[cohort], trials_before + trials[cohort]
        hits_since, trials_since = hits_since - hits[cohort], trials_since - trials[cohort]
    return best, needed


@inlined
def _change(counts: Array, start: int, direction: int, needed: float, swing: float) -> tuple[int, float]:
    """
    The first cohort after a change from `start` on, or -1, and the evidence for it now.

    Evidence wavers as it grows. To remember that it was enough, look again as of each earlier edge.
    """
    end = counts.shape[1]
    change, evidence = _best_split(counts, start, end, direction, HOLD * needed, swing)
    earlier, evidence_then = change, evidence
    while earlier >= 0 and abs(earlier - change) <= SAME_CHANGE:
        if evidence_then > needed:
            return change, evidence
        end -= 1
        if counts[TRIALS, end] > 0:
            earlier, evidence_then = _best_split(counts, start, end, direction, HOLD * needed, swing)
    return -1, needed


@kernel
def find_drop(readings: Array, needed: float, swing: float) -> tuple[int, int]:
    """
    The cohort in which a drop that still lasts began, and that in which the last rise did; -1 for none.

    `readings` is by reading, HITS or TRIALS, and cohort. Cohorts that say nothing of the normal rate or
    of the present one are set to 0 in it.
    """
    last_rise = -1
    while True:
        fall, evidence = _change(readings[KIND], 0, FALL, needed, swing)
        # Without a fall, a rise sets a new normal, from which there may have been one.
        # After a fall, a rise need be no surer than the fall, or a dip would return as its edges blur.
        rise, _ = _change(readings[HARSH], max(fall, 0), RISE, min(needed, evidence), swing)
        if rise < 0:
            return fall, last_rise
        last_rise, trials = max(last_rise, rise), readings[KIND, TRIALS]
        # The dip may have begun within the cohort before. That goes too, if most of the normal remains.
        blurred = fall > 0 and trials[fall - 1] < trials[: fall - 1].sum()
        for cohort in range(fall - 1 if blurred else max(fall, 0), rise):
            for counts in readings:
                counts[HITS, cohort] = counts[TRIALS, cohort] = 0


@kernel
def may_have_fallen(readings: Array, needed: float) -> bool:
    """Quick. It is true wherever `find_drop` would find anything."""
    return (
        max(
            _change(readings[KIND], 0, FALL, needed, 0.0)[0],
            _change(readings[HARSH], 0, RISE, needed, 0.0)[0],
        )
        >= 0
    )


@kernel
def evidence_of_fall(before: Array, since: Array, swing: float) -> float:
    """Each has its HITS and TRIALS."""
    if min(before[TRIALS], since[TRIALS]) <= 0:
        return 0.0
    return _evidence(
        before[HITS] / before[TRIALS], before[TRIALS], since[HITS] / since[TRIALS], since[TRIALS], 0.0, swing
    )
