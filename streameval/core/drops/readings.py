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
LABELS_FOR_RELIEF = 200
SMALL_SAMPLE = 0.6
RECENT_COHORTS, NEARLY_COMPLETE = 8, 0.8

Readings = dict[str, Array]  # for each rate: by class, reading, HITS or TRIALS, and cohort


def exact_readings(line: Line) -> Readings:
    counts, whole = line.total(Measure.DELAYS), np.ones(line.shape[1:])
    effects = _design_effects(counts, line)
    return {
        rate: _stacked(*[(counts[TP], counts[wrong], whole)] * 3) / effects[rate]
        for rate, wrong in RATES.items()
    }


def bounded_readings(maturing: Maturing, sampled: float) -> Readings:
    """`sampled` is the usual share of the misses that get a label, beside the hits'."""
    seen, predicted, implied = maturing.seen, maturing.predicted, maturing.implied[:, :, None]
    least, likely, most = _shares(maturing, sampled)
    low, middle, high = (_scaled(seen, shares) for shares in (most, likely, least))
    middle = _with_implied(middle, middle, predicted, implied)
    kind_weights, harsh_weights, likely_weights = _weights(maturing, least, likely, most)
    effects = _design_effects(_with_implied(seen, seen, predicted, implied), maturing.line, implied)
    readings = {}
    for (rate, wrong), supposed in zip(RATES.items(), _supposed_hits(maturing), strict=True):
        # Hits that may be held up are taken to be as many as usual, so that a fall must show in the mistakes.
        to_come = np.minimum(supposed * (1 - least[TP]), maturing.unlabelled[TP])
        most_hits = np.minimum(seen[TP] + to_come, np.maximum(supposed, low[TP]))
        ceiling = np.concatenate([most_hits[None], high[1:]])
        lows, highs = (
            _with_implied(low, ceiling, predicted, implied),
            _with_implied(ceiling, low, predicted, implied),
        )
        readings[rate] = _stacked(
            (highs[TP], lows[wrong], kind_weights[[TP, wrong]].min(axis=0)),
            (lows[TP], highs[wrong], harsh_weights[[TP, wrong]].min(axis=0)),
            (middle[TP], middle[wrong], likely_weights[[TP, wrong]].min(axis=0)),
        ) * (maturing.sound / effects[rate])
    # What takes the default has no labels to be weighed against, so the other side's curve must be known.
    readings["precision"][
        maturing.implied[[TP, FP]].any(axis=0) & (maturing.tails[[TP, FP]].max(axis=0) > FLAT)
    ] = 0
    return readings


def _shares(maturing: Maturing, sampled: float) -> Array:
    """The least, likely and most share of each outcome that has been labelled."""
    shares = np.array([maturing.least, maturing.likely.clip(maturing.least, maturing.most), maturing.most])
    if sampled < SMALL_SAMPLE:
        # The sample's size may change, but a young cohort with few labels may only be waiting for them.
        pace = maturing.pace[FN]
        paces = np.array([pace, pace, pace + (1 - pace).clip(0) * (1 - maturing.least[FN])])
        shares[:, FN] = (shares[:, FN] * sampled * paces).clip(max=1)
    return shares


def _weights(maturing: Maturing, least: Array, likely: Array, most: Array) -> tuple[Array, Array, Array]:
    """How much each outcome of a cohort counts for, in each reading."""
    implied = maturing.implied[:, :, None]
    # Cohorts that no job has reached would look flawless, and water down a drop.
    reached = np.where(maturing.unreached, least, most)
    reached[TP] = most[TP]
    # An implied outcome is known as well as the one that it is the rest of.
    of_rest = np.array([reached[FP], _mean(least[TP], maturing.predicted, implied), least[TP], most[FP]])
    kind = np.where(implied, of_rest, reached)
    of_rest[TP] = least[FP]
    return kind, np.where(implied, of_rest, least), np.where(implied, kind, np.minimum(kind, likely))


def reliefs(maturing: Maturing, wrong: int) -> Array:
    """
    For each class, how much less evidence will do. Slow labels give chance fewer tries in a year.

    Curves from few labels give it more, so those earn less.
    """
    delays_ms = maturing.curves.quantiles_ms(0.25).reshape(maturing.implied.shape) * ~maturing.implied
    labels = np.where(maturing.implied, np.inf, maturing.labelled.sum(axis=2) / maturing.units)
    relief = (RELIEF * np.log1p(delays_ms[[TP, wrong]].max(axis=0) / HOUR_MS)).clip(max=MOST_RELIEF)
    return np.asarray(relief * (labels[[TP, wrong]].min(axis=0) / LABELS_FOR_RELIEF).clip(max=1))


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


def _supposed_hits(maturing: Maturing) -> tuple[Array, Array]:
    """
    For each of RATES, by class and cohort: the hits at the usual precision.

    For recall, any predictions of the class beyond the usual ones may all be hits.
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
    return np.minimum(more, MOST_RISE * precision * as_ever), usual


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
