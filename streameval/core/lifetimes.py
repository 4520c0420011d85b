"""Tracks when each model version was active, and so which ones have gone idle."""

from collections.abc import Iterable, Mapping

import numpy as np

from streameval.config.limits import MAX_MODELS
from streameval.core.accumulator import Accumulator
from streameval.core.saving import Archive, Json
from streameval.kernels.arrays import FOREVER, NEVER, Array
from streameval.kernels.jit import kernel
from streameval.normalise.codes import NO_MODEL
from streameval.normalise.columns import Columns
from streameval.normalise.intake import Intake

NO_SPAN = FOREVER, NEVER, 0
# A silence is one of at least this long, and of this many of a version's usual gaps.
SILENCE_MS, SILENCE_GAPS = 60_000, 20


class Lifetimes(Accumulator):
    name = "lifetimes"

    def __init__(self) -> None:
        # A row for each model: the first time, the last time, and how many.
        self.pairs = np.full((NO_MODEL + 1, 3), NO_SPAN)
        self.events = self.pairs.copy()

    def add_pairs(self, pairs: Columns, now_ms: int) -> None:
        widen_spans(self.pairs, pairs["model"], pairs["time"])

    def add_intake(self, intake: Intake, now_ms: int) -> None:
        widen_spans(self.events, intake.models, intake.times)

    def models(self) -> list[int]:
        known = (self.pairs[:MAX_MODELS, 1] > NEVER) | (self.events[:MAX_MODELS, 1] > NEVER)
        return list(np.flatnonzero(known).tolist())

    def spans(self) -> dict[int, tuple[int, int]]:
        """The times of the first and the last pair, for each model that has any."""
        spans = {model: (self.pairs.item(model, 0), self.pairs.item(model, 1)) for model in self.models()}
        return {model: span for model, span in spans.items() if span[1] > NEVER}

    def traffic(self, models: Iterable[int]) -> dict[int, tuple[int, int, int]]:
        return {code: tuple(self.events[code].tolist()) for code in models}

    def idle_since(self, since_ms: int) -> list[int]:
        models = self.models()
        last_ms = np.maximum(self.pairs[models, 1], self.events[models, 1]).tolist()
        return [model for model, time_ms in zip(models, last_ms, strict=True) if time_ms < since_ms]

    def forget(self, models: list[int]) -> None:
        self.pairs[models] = self.events[models] = NO_SPAN

    def save(self, archive: Archive) -> Json:
        models = self.models()
        return {
            "models": models,
            "pairs": self.pairs[models].tolist(),
            "events": self.events[models].tolist(),
        }

    def restore(self, saved: Json, archive: Archive) -> None:
        if models := saved["models"]:
            self.pairs[models], self.events[models] = saved["pairs"], saved["events"]


def serving(models: Mapping[int, tuple[str, str]], traffic: Mapping[int, tuple[int, int, int]]) -> list[int]:
    """The versions that no other one of their model has replaced. `traffic` has the span of their events."""
    newest_ms: dict[str, int] = {}
    for code, (name, _) in models.items():
        newest_ms[name] = max(newest_ms.get(name, NEVER), traffic[code][1])
    return [code for code, (name, _) in models.items() if not fell_silent(*traffic[code], newest_ms[name])]


def fell_silent(first_ms: int, last_ms: int, events: float, until_ms: int) -> bool:
    """For a version that had these events between the first two times, and none from then on."""
    return is_silence(until_ms - last_ms, events, last_ms - first_ms)


def is_silence(length_ms: float, events: float, busy_ms: float) -> bool:
    return length_ms > SILENCE_MS and length_ms * events > SILENCE_GAPS * busy_ms


@kernel
def widen_spans(spans_ms: Array, models: Array, times: Array) -> None:
    for i in range(len(models)):
        if times[i] < spans_ms[models[i], 0]:
            spans_ms[models[i], 0] = times[i]
        if times[i] > spans_ms[models[i], 1]:
            spans_ms[models[i], 1] = times[i]
        spans_ms[models[i], 2] += 1
