"""Evidence against the figures from scores: too many are unusable, or they contradict the decisions."""

from collections.abc import Iterator

import numpy as np

from streameval.core.figures.score_bins import ScoreBins
from streameval.core.losses import causes
from streameval.core.losses.bursts import MAX_LOST_SHARE
from streameval.core.sums.kinds import Kind
from streameval.core.tasks.binary.scores import decisions
from streameval.core.withholding.evidence import Evidence
from streameval.core.withholding.views import View

MAX_UNUSABLE_SHARE = 0.01
# Of all couples of a negative and a positive decision. Rules and thresholds by segment invert some.
MAX_INVERTED_SHARE = 0.25


def of_scores(view: View, model: int, bins: ScoreBins) -> Iterator[Evidence]:
    if not view.kinds & {Kind.BINS, Kind.UNUSABLE_SCORES}:
        return
    scored, unusable = view.sums.total(model, Kind.BINS), view.sums.total(model, Kind.UNUSABLE_SCORES)
    yield Evidence(causes.UNUSABLE_SCORES, unusable, scored + unusable, limit=MAX_UNUSABLE_SHARE)
    negatives, positives = by_decision = decisions(view.sums, model)
    if inverted := float(negatives[1:] @ positives.cumsum()[:-1]):
        # A confidence in the predicted class of two is never under a half.
        upper_half = bins.edges[np.flatnonzero(by_decision.any(axis=0))[0]] >= (bins.low + bins.high) / 2
        sizes = by_decision.sum(axis=1)
        events = sizes.min() * view.pairs.get(model, 0) / view.sums.total(model, Kind.CONFUSION)
        limit = MAX_LOST_SHARE if upper_half else MAX_INVERTED_SHARE
        yield Evidence(causes.CONTRADICTING_SCORES, inverted, sizes.prod(), events, limit)
