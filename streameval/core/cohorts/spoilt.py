"""
Finds the cohorts of a join that lost events may have biased.

A lost prediction spoils the cohort of its time. Lost labels spoil those whose labels were then due.
"""

import numpy as np

from streameval.core.cohorts.cells import FP, PREDICTED, TP, Measure
from streameval.core.cohorts.delays import LEAST, MOST, DelayCurves
from streameval.core.cohorts.line import Line
from streameval.core.losses.bursts import MAX_LOST_SHARE, Burst
from streameval.kernels.arrays import Array
from streameval.normalise.codes import NO_MODEL
from streameval.normalise.columns import Doubt


def by_doubts(line: Line, labelled: Array, usual_class: int | None) -> Array:
    """Contested ids are weighed against the pairs that tell most, as they are in a window."""
    doubts = line.measures[Measure.DOUBTS]
    contested = doubts.details == Doubt.CONTESTED
    every = labelled[[TP, FP]].sum(axis=(0, 1))
    telling = every - labelled[TP, line.classes == usual_class].sum(axis=0)
    spoilt = np.zeros(len(every), np.bool_)
    for rows, beside in ((contested, telling), (~contested, every)):
        spoilt |= line.summed(doubts.where(rows))[PREDICTED].sum(axis=0) > MAX_LOST_SHARE * beside
    return spoilt


def by_lost_predictions(line: Line, predictions: Array, bursts: list[Burst]) -> Array:
    """`predictions` has the number in each cohort."""
    models, starts_ms, ends_ms, lost, _ = (
        np.array(bursts, np.float64).reshape(-1, len(Burst._fields), 1).swapaxes(0, 1)
    )
    overlaps_ms = np.minimum(ends_ms, line.ends_ms) - np.maximum(starts_ms, line.starts_ms) + 1
    shares = (
        overlaps_ms.clip(0) / (ends_ms - starts_ms + 1) * ((models == NO_MODEL) | (models == line.versions))
    )
    # A burst may have lost only at the times when there were any predictions.
    by_volume = (shares > 0) * predictions * overlaps_ms / (line.ends_ms - line.starts_ms + 1)
    by_volume = np.minimum(
        by_volume, lost * by_volume / np.maximum(by_volume.sum(axis=1, keepdims=True), 1e-9)
    )
    spoilt: Array = by_volume.sum(axis=0) > MAX_LOST_SHARE * predictions
    return spoilt


def by_lost_labels(
    line: Line, expected: Array, curves: DelayCurves, unevenness_ms: Array, bursts: list[Burst]
) -> Array:
    """`expected` has the number of labels that each series would get in each cohort."""
    lost = np.zeros(expected.shape)
    for burst in bursts:
        due = curves.at(burst.end_ms - line.ends_ms, burst.end_ms - line.starts_ms, unevenness_ms, MOST)
        due -= curves.at(
            burst.start_ms - line.ends_ms, burst.start_ms - line.starts_ms, -unevenness_ms, LEAST
        )
        due = due.clip(0) * expected
        lost += due * min(1, burst.lost / max(due.sum(), 1e-9))
    return np.asarray((lost > MAX_LOST_SHARE * expected).any(axis=0))
