"""A monitor's counts at one moment. It is immutable, so it is scored without holding up the stream."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streameval.core.cohorts.view import CohortView
from streameval.core.losses.causes import Cause, Withheld
from streameval.core.standing import Standing
from streameval.core.sums.tally import Tally
from streameval.core.tasks.task import Task
from streameval.kernels.arrays import NEVER, Array
from streameval.normalise.codes import NO_MODEL


class PredictedWindow(NamedTuple):
    """A window that holds the predictions of its whole length."""

    length_ms: int
    history_until_ms: int  # the buckets of the history that start before this lie wholly before the window


@dataclass(frozen=True)
class Snapshot:
    now_ms: int
    task: Task  # only what never changes in it may be used
    models: dict[int, tuple[str, str]]  # name and version, by code
    classes: dict[int, str]
    slices: dict[int, tuple[str, str]]  # slice and value, by code
    thresholds: dict[float, int | None]  # the code of each that is no edge of a bin
    weighted: bool
    windows: dict[str, Tally]
    lengths_ms: dict[str, int]  # of the sliding windows; 0 for a count window
    coverage: dict[str, float]  # of time windows
    slice_coverage: dict[str, dict[str, float]]  # the same for each slice
    history: dict[int, Tally]  # by the start of each bucket, oldest first
    spans_ms: dict[int, tuple[int, int]]  # the times of each model's first and last pair
    traffic: dict[int, tuple[int, int, int]]  # the same for its events, and how many
    cohorts: CohortView
    standing: tuple[Standing, ...]  # of each shard
    withheld: dict[tuple[int, str], list[Withheld]]  # by model and window
    unjudged: dict[int, list[Cause]]  # by model: why its new pairs are kept from drop detection
    predicted_history: dict[int, Tally]  # as `history`, of predictions and with their slices
    predicted_windows: dict[str, PredictedWindow]
    unread_ms: int  # how far some partition trails the others
    baselines_ms: dict[str, int]  # by the model's name: alerts leave out what came before
    refilling: bool = False

    def after_baseline(self, models: Array, times_ms: Array) -> Array:
        """For rows of these models' codes and these times."""
        by_code = np.full(NO_MODEL + 1, NEVER)
        by_code[list(self.models)] = [self.baselines_ms[name] for name, _ in self.models.values()]
        after: Array = times_ms >= by_code[models]
        return after
