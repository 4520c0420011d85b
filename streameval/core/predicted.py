"""Computes the figures that need no label, from the predictions that were made in a window."""

from collections import defaultdict

import numpy as np

from streameval.core.figures.stability import SCORE_BANDS, population_stability_index
from streameval.core.losses.bursts import EVIDENCE, MAX_LOST_SHARE
from streameval.core.losses.causes import biases_predictions
from streameval.core.snapshot import Snapshot
from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.sums.lookup import Sums
from streameval.core.sums.tally import Tally
from streameval.kernels.arrays import Array


class EarlierScores:
    """Each model version's scores from before a window, by band."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._history = snapshot.predicted_history
        self._sums: dict[int, Sums] = {}

    def before(self, until_ms: int, model: int) -> Array:
        if until_ms not in self._sums:
            earlier = (one for start_ms, one in self._history.items() if start_ms < until_ms)
            self._sums[until_ms] = Sums(Tally.sum(one.where(keys.slice_of(one.keys) == 0) for one in earlier))
        return _by_band(self._sums[until_ms], model)


class Predicted:
    """One model version in one window. In a count window, which holds only pairs, it is empty."""

    def __init__(self, snapshot: Snapshot, sums: Sums, model: int, window: str) -> None:
        self._snapshot, self._sums, self._model = snapshot, sums, model
        self._window = snapshot.predicted_windows.get(window)
        causes = snapshot.withheld.get((model, window), [])
        _, bands, amounts = sums.columns(model, Kind.PREDICTED)
        total, rejected = float(amounts.sum()), float(amounts[bands == keys.NOT_READ].sum())
        self._count = total - rejected
        self._fair = bool(
            self._window
            # The causes weigh only the events that have a label, unless there is a join.
            and (rejected < EVIDENCE or rejected <= MAX_LOST_SHARE * total)
            and snapshot.unread_ms <= MAX_LOST_SHARE * self._window.length_ms
            and not any(map(biases_predictions, causes))
        )

    @property
    def count(self) -> float | None:
        return self._count if self._window else None

    @property
    def slice_codes(self) -> list[int]:
        codes = self._sums.slices(self._model, [Kind.PREDICTED]) if self._fair else []
        return [code for code in codes if code in self._snapshot.slices]

    def class_count(self, slice_code: int = 0) -> int:
        """About as many as `shares` gives, without working those out."""
        classes = self._sums.columns(self._model, Kind.PREDICTED, slice_code)[0]
        return len(set(classes[self._snapshot.task.reports(classes)].tolist())) if self._fair else 0

    def shares(self, slice_code: int = 0) -> dict[str, float]:
        """By class. One that was never predicted is left out, unless it is of the headline."""
        classes, _, amounts = _accepted(self._sums, self._model, slice_code)
        if not self._fair or not (total := amounts.sum()):
            return {}
        task, shares = self._snapshot.task, defaultdict[int, float](float)
        reported = task.reports(classes)
        for code, amount in zip(classes[reported].tolist(), amounts[reported].tolist(), strict=True):
            shares[code] += amount
        return {
            self._snapshot.classes[code]: shares[code] / float(total)
            for code in (*task.headline_classes, *shares)
        }

    def slice_shares(self) -> dict[tuple[str, str], dict[str, float]]:
        """By slice and value, and then by class."""
        return {self._snapshot.slices[code]: self.shares(code) for code in self.slice_codes}

    def score_shift(self, earlier: EarlierScores) -> float | None:
        if not self._window or not self._fair or not (now := _by_band(self._sums, self._model)).any():
            return None
        return population_stability_index(now, earlier.before(self._window.history_until_ms, self._model))


def _accepted(sums: Sums, model: int, slice_code: int = 0) -> tuple[Array, Array, Array]:
    classes, bands, amounts = sums.columns(model, Kind.PREDICTED, slice_code)
    read = bands != keys.NOT_READ
    return classes[read], bands[read], amounts[read]


def _by_band(sums: Sums, model: int) -> Array:
    _, bands, amounts = _accepted(sums, model)
    return np.bincount(bands, amounts, SCORE_BANDS + 1)[1:]
