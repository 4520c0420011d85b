"""
Turns a line's counts into hits and trials that can be compared from one cohort to the next.

A young cohort has its quick outcome and little of its slow one. So both are scaled to what they will be, and
the cohort then counts for as much as has come of the slower. What it will be is known only within bounds,
which gives the readings of `change_points`.
"""

import numpy as np

from streameval.config.durations import HOUR_MS
from streameval.core.cohorts.cells import FN, FP, PREDICTED, TP, Measure
from streameval.core.cohorts.line import Line
from streameval.core.cohorts.maturing import FLAT, Maturing
from streameval.core.figures.confusion import design_effect
from streameval.core.sums.keys import HEAVY_UNIT
from streameval.kernels.arrays import Array

RATES = {"recall": FN, "precision": FP}  # each with its mistake
MOST_RISE = 3  # times their usual share of the traffic: more hits than that are not supposed
RELIEF, MOST_RELIEF = 1.3, 7
RECENT_COHORTS, NEARLY_COMPLETE = 8, 0.8

Readings = dict[str, Array]  # for each rate: by class, reading, HITS or TRIALS, and cohort


def exact_readings(line: Line) -> Readings:
    counts, whole = line.total(Measure.DELAYS), np.ones(line.shape[1:])
    effects = _design_effects(counts, line)
    return {
        rate: _stacked(*[(counts[TP], counts[wrong], whole)] * 3) / effects[rate]
        for rate, wrong in RATES.items()
    }


def bounded_readings(maturing: Maturing) -> Readings:
    seen, predicted, implied = maturing.seen, maturing.predicted, maturing.implied[:, :, None]
    least, likely, most = maturing.least, maturing.likely, maturing.most
    low, high = _scaled(seen, most), _scaled(seen, least)
    # Cohorts that no job has reached would look flawless, and water down a drop.
    reached = np.where(maturing.unreached, least, most)
    reached[TP] = most[TP]
    usual_hits, more_hits = _usual_hits(maturing)
    scaled = _scaled(seen, likely.clip(least, most))
    scaled, readings = _with_implied(scaled, scaled, predicted, implied), {}
    for rate, wrong in RATES.items():
        # Hits that may be held up are taken to be as many as usual, so that a fall must show in the mistakes.
        supposed = more_hits if wrong == FN else usual_hits
        to_come = np.minimum(supposed * (1 - least[TP]), maturing.unlabelled[TP])
        high[TP] = np.minimum(seen[TP] + to_come, np.maximum(supposed, low[TP]))
        lows, highs = (
            _with_implied(own, other, predicted, implied) for own, other in ((low, high), (high, low))
        )
        # An implied outcome is known as well as the one that it is the rest of.
        known_at_most = np.where(
            implied, [reached[FP], _mean(least[TP], predicted, implied), least[TP], most[FP]], reached
        )
        known_at_least = np.where(implied, known_at_most, least)
        known_at_least[TP] = np.where(implied[TP], least[FP], least[TP])
        kind = highs[TP], lows[wrong], np.minimum(known_at_most[TP], known_at_most[wrong])
        harsh = lows[TP], highs[wrong], np.minimum(known_at_least[TP], known_at_least[wrong])
        weights = np.minimum(kind[2], np.where(implied, 1, likely.clip(least, most))[[TP, wrong]].min(axis=0))
        readings[rate] = _stacked(kind, harsh, (scaled[TP], scaled[wrong], weights)) * maturing.sound
        # What takes the default has no labels to be weighed against, so the other side's curve must be known.
        alone = maturing.implied[[TP, wrong]].any(axis=0) & (wrong == FP)
        readings[rate][alone & (maturing.tails[[TP, FP]].max(axis=0) > FLAT)] = 0
    effects = _design_effects(_with_implied(seen, seen, predicted, implied), maturing.line, implied)
    return {rate: one / effects[rate] for rate, one in readings.items()}


def reliefs(maturing: Maturing, wrong: int) -> Array:
    """For each class, how much less evidence will do. Slow labels give chance fewer tries in a year."""
    delays_ms = maturing.curves.quantiles_ms(0.25).reshape(maturing.implied.shape) * ~maturing.implied
    return np.asarray((RELIEF * np.log1p(delays_ms[[TP, wrong]].max(axis=0) / HOUR_MS)).clip(max=MOST_RELIEF))


def _scaled(seen: Array, shares: Array) -> Array:
    return np.asarray(np.divide(seen, shares, out=np.zeros(seen.shape), where=shares > 0))


def _mean(shares: Array, predicted: Array, implied: Array) -> Array:
    """Over the predictions of the classes other than the default, for each class."""
    weights = predicted * implied[FP]
    mean = _scaled((shares * weights).sum(axis=0), weights.sum(axis=0))
    return np.broadcast_to(np.where(weights.any(axis=0), mean, 1), shares.shape)


def _with_implied(own: Array, other: Array, predicted: Array, implied: Array) -> Array:
    """
    What takes the default is the rest of the predictions.
    The rest is at one bound when `other` is at the other.
    """
    rest = np.array([predicted - other[FP], own[FN], predicted - other[TP], own[PREDICTED]])
    if implied[FN].any():
        # The default class is missed by each wrong prediction of another class that no label puts in a third.
        rest[FN] = (rest[FP] * implied[FP] - own[FN] * ~implied[FN] + own[FP] * implied[FN]).sum(axis=0)
    return np.where(implied, rest, own)


def _usual_hits(maturing: Maturing) -> tuple[Array, Array]:
    """
    By class and cohort: its hits at the usual precision; and the same, if any more predictions are all hits.
    """
    predicted, traffic = maturing.predicted, maturing.predicted.sum(axis=0)
    complete = (maturing.least[TP] >= NEARLY_COMPLETE) & (predicted > 0) & maturing.sound
    recent = complete & (complete[:, ::-1].cumsum(axis=1)[:, ::-1] <= RECENT_COHORTS)
    lately = _scaled(
        (maturing.seen[TP] * recent).sum(axis=1), (predicted * maturing.likely[TP] * recent).sum(axis=1)
    )
    precision = maturing.usual[TP, :, None]
    usual = np.maximum(precision, lately[:, None]).clip(max=1) * predicted
    as_ever = traffic * predicted.sum(axis=1, keepdims=True) / max(traffic.sum(), 1e-9)
    more = np.maximum(usual, predicted - (1 - precision) * as_ever)
    return usual, np.minimum(more, MOST_RISE * precision * as_ever)


def _stacked(*readings: tuple[Array, Array, Array]) -> Array:
    """From each reading's hits, mistakes and weights."""
    counts = np.array([(hits * weights, (hits + wrong) * weights) for hits, wrong, weights in readings])
    return np.ascontiguousarray(counts.transpose(2, 0, 1, 3))


def _design_effects(counts: Array, line: Line, implied: Array | None = None) -> dict[str, Array]:
    """Weights count only as far as the effective sample size goes."""
    if not len(line.measures[Measure.SQUARES].amounts):
        return dict.fromkeys(RATES, np.ones(1))
    squares = HEAVY_UNIT * line.total(Measure.SQUARES)
    if implied is not None:
        squares = _with_implied(squares, squares, squares[PREDICTED], implied)
    sums, squares = counts.sum(axis=2).clip(0), squares.sum(axis=2).clip(0)
    return {
        rate: np.array([*map(design_effect, sums[TP], sums[wrong], squares[TP], squares[wrong])]).reshape(
            -1, 1, 1, 1
        )
        for rate, wrong in RATES.items()
    }
