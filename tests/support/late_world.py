"""A simulated model whose labels come late, by a delay that depends on the outcome."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from streameval.config.durations import DAY_MS, HOUR_MS, MINUTE_MS
from streameval.kernels.arrays import FOREVER
from streameval.normalise.columns import Columns

MONDAY_MS = 1_750_032_000_000  # 2025-06-16T00:00:00Z
SLOT_MS = 10 * MINUTE_MS  # rates are constant for this long
OUTCOMES = {"tp": (1, 1), "fn": (1, 0), "fp": (0, 1), "tn": (0, 0)}  # actual and predicted

# From a generator and the times of predictions to the times of their labels.
Delay = Callable[[np.random.Generator, np.ndarray], np.ndarray]
# From the time in days since the world began to a level.
Course = Callable[[np.ndarray], np.ndarray | float]


def weekday(times_ms):
    """In days from Monday's midnight, with the fraction."""
    return (times_ms - MONDAY_MS) / DAY_MS % 7


def lognormal(median_ms: float, sigma: float = 0.8) -> Delay:
    return lambda rng, times: times + (median_ms * rng.lognormal(0, sigma, len(times))).astype(np.int64)


def resting_at_weekends(delay: Delay) -> Delay:
    """What falls due at a weekend is done in the course of Monday."""

    def known(rng, times):
        due = delay(rng, times)
        late_days = np.where(weekday(due) >= 5, 7 - weekday(due) + rng.random(len(due)), 0)
        return due + (late_days * DAY_MS).astype(np.int64)

    return known


def sampled(share: float, delay: Delay) -> Delay:
    return lambda rng, times: np.where(rng.random(len(times)) < share, delay(rng, times), FOREVER)


def in_a_job(start_ms: int, length_ms: int = 5 * MINUTE_MS, days: tuple[int, ...] = (*range(7),)) -> Delay:
    """A job that starts so long after midnight, on these days of the week, labels all until that midnight."""

    def known(rng, times):
        midnights = times - (times - MONDAY_MS) % DAY_MS + DAY_MS
        for _ in range(7):
            midnights += DAY_MS * ~np.isin(weekday(midnights), days)
        return midnights + start_ms + rng.integers(length_ms, size=len(times))

    return known


def step(day: float, before: float, after: float) -> Course:
    return lambda days: np.where(days < day, before, after)


@dataclass(frozen=True)
class World:
    """By default recall is 0.8 and precision 0.5, and only positives are labelled."""

    positives_a_day: float = 1000
    positive_share: float = 0.02
    daily_spread: float = 0.2  # of that share, from one day to the next
    recall: Course = lambda days: 0.8
    false_positives: Course = lambda days: 1.0  # times their usual number
    version: Course = lambda days: days // 30
    group: int = 1  # mistakes come this many at a time
    delays: dict[str, Delay] = field(
        default_factory=lambda: {"tp": resting_at_weekends(lognormal(DAY_MS)), "fn": lognormal(14 * DAY_MS)}
    )
    labels: dict = field(default_factory=lambda: {"wait": "60d", "default": 0})

    def day(self, rng: np.random.Generator, start_ms: int, number: int) -> Columns:
        """
        Its predictions in order of time.
        A row stands for `sign` alike, and `known` is FOREVER for no label.
        """
        slots = start_ms + number * DAY_MS + np.arange(0, DAY_MS, SLOT_MS)
        days, swing = (slots - start_ms) / DAY_MS, 2 * np.pi * weekday(slots)
        usual = self.positives_a_day * SLOT_MS / DAY_MS * (1 - 0.5 * np.cos(swing))
        usual *= 1 + 0.25 * np.sin(swing / 7)
        positives = usual * max(0.1, rng.normal(1, self.daily_spread))
        false_positives = 0.8 * usual * self.false_positives(days)
        means = {"tp": positives * self.recall(days), "fn": positives * (1 - self.recall(days))}
        means |= {"fp": false_positives, "tn": usual / self.positive_share - positives - false_positives}
        rows = Columns.concatenate([self._rows(rng, slots, name, mean) for name, mean in means.items()])
        rows["version"] = np.broadcast_to(self.version((rows["time"] - start_ms) / DAY_MS), rows.size)
        return rows.take(np.argsort(rows["time"], kind="stable"))

    def _rows(self, rng, slots, outcome, means) -> Columns:
        if outcome in self.delays:
            group = self.group if outcome in ("fn", "fp") else 1
            times = np.repeat(slots, rng.poisson(means / group))
            times = np.repeat(times + rng.integers(SLOT_MS, size=len(times)), group)
            signs, known = np.ones(len(times), np.int64), self.delays[outcome](rng, times)
        else:
            signs = rng.poisson(means)
            times = (slots + rng.integers(SLOT_MS, size=len(slots)))[signs > 0]
            signs, known = signs[signs > 0], np.full(len(times), FOREVER)
        actual, predicted = (np.full(len(times), side) for side in OUTCOMES[outcome])
        return Columns(time=times, known=known, sign=signs, actual=actual, predicted=predicted)


def all_labelled(positives_a_day: float = 1000, wait: str = "60d", **settings) -> World:
    """Keyword arguments are a delay for each outcome, and other settings of the world."""
    delays = {name: settings.pop(name) for name in OUTCOMES}
    settings = {
        "positive_share": 0.2,
        "daily_spread": 0,
        "delays": delays,
        "labels": {"wait": wait},
    } | settings
    return World(positives_a_day, **settings)


PROMPTLY = dict.fromkeys(OUTCOMES, lognormal(MINUTE_MS))
NIGHTLY = dict.fromkeys(OUTCOMES, in_a_job(2 * HOUR_MS))
