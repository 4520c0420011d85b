"""
Follows the level of one outcome: its labels in each cohort, over the number that was expected by now.

The level is taken to be steady, but for rare jumps. Clear jumps split the history. In the last stretch, every
cohort is weighed as the start of one more, so that a few early labels move the level as far as they deserve.
"""

import math
from typing import NamedTuple

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.core.cohorts.line import Line
from streameval.kernels.arrays import Array

JUMP_SHAPE = 2.0  # of the gamma distribution of a jump, whose mean is 1
JUMP_ODDS = 1.0  # that the whole history has one
DEPLOY_ODDS = 0.5  # that a new version begins with one
CLEAR = 50.0  # odds


class Level(NamedTuple):
    """Each has a row for each way that the last stretch could have gone, and a column for each cohort."""

    chances: Array  # one column
    means: Array
    variances: Array

    @property
    def mean(self) -> Array:
        return np.asarray((self.chances * self.means).sum(axis=0))

    def relative_variance(self, weights: Array) -> float:
        """Of its mean over cohorts with these weights."""
        if not (total := float(self.mean @ weights)):
            return 0.0
        means, deviations = self.means @ weights, np.sqrt(self.variances) @ weights
        return float(self.chances[:, 0] @ ((means - total) ** 2 + deviations**2)) / total**2


def swing_variance(amounts: Array, widths_ms: Array) -> float:
    """Of the amounts' sum, if each day's are off by a factor whose variance is 1."""
    return float(amounts @ np.minimum(amounts.sum(), amounts * DAY_MS / widths_ms))


def luck_of_the_day(seen: Array, expected: Array, line: Line, swing: float) -> tuple[Array, Array]:
    """
    For each cohort: the factor that its day's own labels suggest, and the share of the swing left unknown.
    """
    middles = (line.starts_ms + line.ends_ms) / 2 / DAY_MS
    near = (1 - np.abs(middles - middles[:, None])).clip(0) * np.minimum(1, DAY_MS / line.widths_ms)
    unknown = 1 / (1 + swing**2 * near @ expected)
    return (1 + swing**2 * near @ seen) * unknown, unknown


def follow(seen: Array, expected: Array, widths_ms: Array, deploy: int, factor: float, swing: float) -> Level:
    """`deploy` is the version's first cohort. `factor` and the relative `swing` are as in `spread.py`."""
    size = len(seen)
    priors = JUMP_ODDS * widths_ms / widths_ms.sum() + DEPLOY_ODDS * (np.arange(size) == deploy)
    means, variances = np.ones(size), np.zeros(size)
    stretches, last = [slice(0, size)], None
    while stretches:
        part = stretches.pop()
        found = _Jumps(seen[part], expected[part], widths_ms[part], priors[part], factor, swing)
        if found.odds.sum() > CLEAR:
            at = part.start + int(found.odds.argmax())
            stretches += [slice(part.start, at), slice(at, part.stop)]
            continue
        means[part], variances[part] = found.steady
        last = (part.start, found) if part.stop == size else last
    assert last
    start, found = last
    likely = np.flatnonzero(found.odds > 1e-4)
    since = np.arange(size) >= start + likely[:, None]
    within = np.arange(size) >= start
    jumped = (
        np.where(since, after[likely, None], np.where(within, before[likely, None], steady))
        for after, before, steady in zip(found.since, found.before, (means, variances), strict=True)
    )
    odds = np.append(1, found.odds[likely])[:, None]
    return Level(odds / odds.sum(), np.vstack([means, next(jumped)]), np.vstack([variances, next(jumped)]))


class _Jumps:
    """
    Within one stretch.
    A level is a mean and a variance; `before` and `since` have those for each cohort.
    """

    def __init__(
        self, seen: Array, expected: Array, widths_ms: Array, priors: Array, factor: float, swing: float
    ) -> None:
        daily = expected * DAY_MS / widths_ms
        sums = np.array([seen, expected, expected * daily])
        since = sums[:, ::-1].cumsum(axis=1)[:, ::-1]
        before = (since[:, :1] - since).clip(0)

        def independent(sums: Array) -> tuple[Array, Array]:
            """Counts that would vary as much if labels were independent."""
            spread = factor + swing**2 * np.minimum(sums[1], sums[2] / np.maximum(sums[1], 1e-9))
            return sums[0] / spread, sums[1] / spread

        (seen_before, due_before), (seen_since, due_since) = independent(before), independent(since)
        self.before = _gamma(seen_before + 0.5, due_before + 0.5)
        self.steady = tuple(one[0] for one in _gamma(seen_since + 0.5, due_since + 0.5))
        self.since = _gamma(seen_since + JUMP_SHAPE, due_since + JUMP_SHAPE / self.before[0])
        # The level before is itself uncertain, which makes the labels since worth less.
        worth = due_before / np.maximum(due_before + due_since, 1e-9)
        counts, due = seen_since * worth, due_since * worth * self.before[0]
        log_factors = (
            np.array([math.lgamma(JUMP_SHAPE + one) for one in counts.tolist()])
            - math.lgamma(JUMP_SHAPE)
            + JUMP_SHAPE * math.log(JUMP_SHAPE)
            - (JUMP_SHAPE + counts) * np.log(JUMP_SHAPE + due)
            + due
        )
        odds = priors * np.exp(log_factors - max(0, log_factors.max() - 50))
        self.odds: Array = odds * (due_before > 0)


def _gamma(shape: Array, rate: Array) -> tuple[Array, Array]:
    return shape / rate, shape / rate**2
