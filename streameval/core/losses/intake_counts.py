"""Reads from a tally how many events were accepted and rejected, by side, model and reason."""

from collections import defaultdict

from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.sums.lookup import pairs_by_model
from streameval.core.sums.tally import Tally
from streameval.decode.batch import Side
from streameval.decode.reasons import ACCEPTED, BEFORE_LABEL, Reason
from streameval.normalise.codes import NO_MODEL

ByReason = defaultdict[int, float]  # by code


class IntakeCounts:
    def __init__(self, tally: Tally, joined: bool, weighted: bool) -> None:
        """Without a join the accepted events are the pairs, and are not tallied a second time."""
        self.labels = self.labels_of(tally)
        self._predictions: dict[int, ByReason] = defaultdict(lambda: ByReason(float))
        for model, reason, amount in _rows(tally, Side.PREDICTION):
            self._predictions[model][reason] = amount
        if not joined and self._predictions:
            for model, pairs in pairs_by_model(tally, weighted).items():
                self._predictions[model][ACCEPTED] = pairs
        self._unnamed = self._predictions.pop(NO_MODEL, ByReason(float))
        every = [self._unnamed, *self._predictions.values()]
        unlabelled = sum(one.pop(Reason.MISSING_LABEL.code, 0) for one in every)
        self._named = sum(sum(one.values()) for one in self._predictions.values())
        self._labelled_share = self._named / (self._named + unlabelled) if unlabelled else 1

    @staticmethod
    def labels_of(tally: Tally) -> ByReason:
        return ByReason(float, {reason: amount for _, reason, amount in _rows(tally, Side.LABEL)})

    def accepted(self) -> dict[int, float]:
        return {model: counts[ACCEPTED] for model, counts in self._predictions.items()}

    def predictions(self, model: int) -> tuple[ByReason, float]:
        """
        The model's events, with its part of those that name none; and how many rejections that rests on.

        A model with no events takes the monitor's shares, since its own may be those that cannot be read.
        """
        own = self._predictions.get(model) or ByReason(float, {ACCEPTED: self._named})
        part = sum(own.values()) / self._named if self._named else 1
        shared = {reason: own.get(reason, 0) + part * amount for reason, amount in self._unnamed.items()}
        evidence = sum(self._unnamed.values()) + sum(own.values()) - own.get(ACCEPTED, 0)
        counts = own | shared
        for reason in counts.keys() & BEFORE_LABEL:  # only so many of them would have made a pair
            counts[reason] *= self._labelled_share
        return counts, evidence


def _rows(tally: Tally, side: Side) -> list[tuple[int, int, float]]:
    own = tally.where((keys.kind_of(tally.keys) == Kind.INTAKE) & (keys.first_of(tally.keys) == side))
    columns = keys.model_of(own.keys), keys.second_of(own.keys), own.amounts
    return list(zip(*(column.tolist() for column in columns), strict=True))
