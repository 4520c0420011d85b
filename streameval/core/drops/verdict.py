"""Decides whether one rate of one version is in a drop, from its readings and the drops known before."""

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.core.cohorts.line import Line
from streameval.core.cohorts.spread import ROOM, learn_spread
from streameval.core.drops.change_points import (
    HITS,
    HOLD,
    KIND,
    LIKELY,
    SWINGS,
    TRIALS,
    evidence_of_fall,
    find_drop,
)
from streameval.core.standing import Drop, KnownDrop, Stage
from streameval.kernels.arrays import Array

FURTHER = 0.05  # the least margin of a further fall


class Verdict:
    def __init__(self, line: Line, readings: Array, needed: float, now_ms: int) -> None:
        self._line, self._now_ms, self._whole = line, now_ms, readings
        hits, trials = readings[LIKELY]
        factor, self._swing = learn_spread(hits, trials, line.widths_ms, np.inf, np.empty(ROOM))
        self._needed, self._enough_to_hold, self._readings = needed * factor, HOLD * needed, readings.copy()
        self._fall, self._rise = find_drop(self._readings, self._needed, self._swing)
        # What is learnt wavers. It must not hide the end of an old dip, which would then return.
        if (factor > 1 or self._swing) and find_drop(readings.copy(), needed, 0.0)[0] < 0:
            self._fall = -1

    def given(self, own: KnownDrop | None, others: list[KnownDrop], provisional: bool) -> KnownDrop | None:
        """`own` is this version's at the last look, and `others` are those of the model's other versions."""
        if not own or own.stage is not Stage.STANDING:
            return self._raised(own, others, provisional) or own
        if self._fall >= 0:
            return self._standing(self._fall, own, provisional)
        fall = self._cohort_at(own.drop.began_ms)
        if self._rise > fall:
            return own._replace(stage=Stage.RECOVERED, seen_ms=int(self._line.starts_ms[self._rise]))
        if self._evidence(fall, np.arange(len(self._line.own)) >= fall, 0.0) > self._enough_to_hold:
            return self._standing(fall, own, provisional)
        # A loss or a backlog that hides its cohorts does not end it.
        hidden = fall and self._readings[KIND, TRIALS, fall:].sum() < own.trials / 2
        return own._replace(seen_ms=self._now_ms) if hidden else None

    def _raised(self, own: KnownDrop | None, others: list[KnownDrop], provisional: bool) -> KnownDrop | None:
        """A fall that a known drop accounts for may have to show again, in the cohorts since that one."""
        line, fall = self._line, self._fall
        if fall < 0:
            return None
        recovered = [own] if own and own.stage is Stage.RECOVERED else []
        earlier = recovered + ([] if line.own[fall] else others)
        known = max(earlier, key=lambda one: one.seen_ms, default=None)
        if not known or known.seen_ms <= line.ends_ms[fall]:
            return self._standing(fall, None, provisional)
        since = line.starts_ms >= known.seen_ms
        if known.stage is Stage.RECOVERED:
            again = self._evidence(fall, since, self._swing) > self._needed
            return self._standing(fall, None, provisional) if again else None
        if known.confined and self._evidence(fall, since | line.own, self._swing) <= HOLD * self._needed:
            return None
        return self._standing(fall, known, provisional)

    def _standing(self, fall: int, known: KnownDrop | None, provisional: bool) -> KnownDrop:
        began_ms = int(self._line.starts_ms[fall])
        flagged_ms, level_since_ms = self._deepened(known) if known else (self._now_ms, began_ms)
        before, since = self._level(slice(fall)), self._level(slice(fall, None))
        return KnownDrop(
            Drop(before, since, began_ms, flagged_ms, provisional),
            level_since_ms,
            float(self._readings[KIND, TRIALS, fall:].sum()),
            self._now_ms,
            self._is_confined(began_ms, level_since_ms, flagged_ms),
            Stage.STANDING,
        )

    def _is_confined(self, began_ms: int, level_since_ms: int, flagged_ms: int) -> bool:
        """
        It came with the version.
        Or it is news and mostly the version's own, so a deploy may be its cure.
        """
        age_ms = self._line.began_ms - began_ms
        is_news = self._now_ms - flagged_ms < DAY_MS and age_ms <= self._now_ms - self._line.began_ms
        is_news &= level_since_ms - began_ms <= flagged_ms - level_since_ms  # and no old one that deepened
        return is_news or 3 * abs(age_ms) <= flagged_ms - began_ms

    def _level(self, cohorts: slice) -> float:
        sums = self._readings[:, :, cohorts].sum(axis=2)
        counts = sums[LIKELY] if sums[LIKELY, TRIALS] > 0 else sums[KIND]
        return float(np.clip(counts[HITS] / counts[TRIALS], 0, 1))

    def _cohort_at(self, time_ms: int) -> int:
        """The first that ends at or after it."""
        return int(np.append(self._line.ends_ms >= time_ms, True).argmax())

    def _evidence(self, fall: int, cohorts: Array, swing: float) -> float:
        counts = self._readings[KIND]
        before, since = counts[:, :fall].sum(axis=1), counts[:, cohorts].sum(axis=1)
        return evidence_of_fall(before, since, swing)

    def _deepened(self, known: KnownDrop) -> tuple[int, int]:
        """A drop may last for months as a ticket. If the rate falls again meanwhile, it is flagged anew."""
        # The cohort in which the level began may hold some of the one before.
        first = self._cohort_at(known.level_since_ms) + 1
        after = max(first, self._cohort_at(known.drop.flagged_ms) + 1)
        level = self._whole[:, :, first:after].sum(axis=2, keepdims=True)
        since = np.concatenate([level, self._whole[:, :, after:]], axis=2)
        fall, _ = find_drop(since, self._needed, max(self._swing, FURTHER / SWINGS))
        if fall < 0:
            return known.drop.flagged_ms, known.level_since_ms
        return self._now_ms, int(self._line.starts_ms[after + fall - 1])
