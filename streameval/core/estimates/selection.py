"""
Finds whether some predicted classes get labels more often than others, as when only flagged cases are
reviewed.

Counts cannot prove that the labelled predictions of a class are a fair sample of it. They are taken to be one
unless labels look as if they came *because* a prediction was wrong, as complaints do.
"""

from typing import NamedTuple

import numpy as np

from streameval.core.cohorts.cells import PREDICTED
from streameval.core.cohorts.maturing import Maturing
from streameval.core.estimates.groups import RIGHT, SIDES, WRONG, Groups
from streameval.core.losses.bursts import EVIDENCE
from streameval.kernels.arrays import Array

UNEVEN = 0.9  # a group is sampled if it gets under this share of the labels that another would
MOST_WRONG = 0.25  # of a fair sample's labels
DELAY_RATIO = 2  # by which the median delays of a fair sample's two sides may differ


class Selection(NamedTuple):
    weights: Array  # for each group: the predictions that one label stands for. Infinite if it gets none
    fair: bool


def selection(maturing: Maturing, groups: Groups, weighted: bool) -> Selection:
    """A default labels everything, and weights are the user's own correction."""
    even = Selection(np.ones(len(groups)), True)
    if weighted or maturing.labelling.defaults:
        return even
    predicted = (maturing.exposed[PREDICTED] * maturing.sound).sum(axis=1)
    # The curves may not reach the slowest labels that have come.
    labels = np.maximum(maturing.usual[SIDES] * predicted, maturing.labelled[SIDES] @ maturing.sound)
    labels, predicted = groups.summed(labels), groups.summed(predicted)
    shares = labels.sum(axis=0) / np.maximum(predicted, 1e-9)
    due = shares.max() * predicted
    sampled = (labels.sum(axis=0) < UNEVEN * due - 3 * np.sqrt(due)) & (due >= EVIDENCE)
    if not sampled.any():
        return even
    medians_ms = groups.summed(maturing.curves.quantiles_ms(0.5).reshape(maturing.implied.shape)[SIDES])
    alike = (medians_ms.max(axis=0) <= DELAY_RATIO * medians_ms.min(axis=0)) | (labels.min(axis=0) < EVIDENCE)
    fair = alike & (labels[WRONG] <= MOST_WRONG * (labels[RIGHT] + labels[WRONG]))
    with np.errstate(divide="ignore"):
        return Selection(np.where(sampled, shares.max() / shares, 1), bool(fair[sampled].all()))
