"""Plays a `World` to a monitor, fast enough to cover years."""

from collections.abc import Iterator

import numpy as np

from streameval.config.durations import DAY_MS, HOUR_MS
from streameval.core.drops.detection import drop_statuses
from streameval.core.figures.confusion import Figures
from streameval.core.standing import Drop
from streameval.kernels.arrays import FOREVER
from streameval.normalise.columns import Columns
from tests.support.driver import Driver, label, prediction
from tests.support.late_world import MONDAY_MS, World


class LateRun:
    """
    The monitor is given what its join would publish.
    With `encoded` it is given events, which is far slower.
    """

    def __init__(self, world: World, seed: int | np.random.Generator = 0, encoded: bool = False, **settings):
        self.world, self._rng, self._encoded = world, np.random.default_rng(seed), encoded
        self.driver = Driver(labels={"topic": "labels"} | world.labels, **settings)
        self.start_ms = self.driver.now_ms = MONDAY_MS + int(self._rng.integers(7 * 52)) * DAY_MS
        self._days: list[Columns] = []
        self._unsent = self._new_day()
        self._unanswered = self._answered(self._unsent)

    @property
    def day(self) -> float:
        return (self.driver.now_ms - self.start_ms) / DAY_MS

    def _new_day(self) -> Columns:
        rows = self.world.day(self._rng, self.start_ms, len(self._days))
        rows["id"] = (len(self._days) << 32) + np.arange(rows.size)
        self._days.append(rows)
        return rows

    def _answered(self, rows: Columns) -> Columns:
        """A join leaves out the labels that come too late."""
        return rows.where(rows["known"] < (FOREVER if self._encoded else rows["time"] + self._wait_ms + 1))

    def until(self, day: float) -> "LateRun":
        until_ms = self.start_ms + round(day * DAY_MS)
        while self.driver.now_ms < until_ms:
            self._play(min(until_ms, self.driver.now_ms + 5 * DAY_MS))
        return self

    def _play(self, until_ms: int) -> None:
        while self.start_ms + len(self._days) * DAY_MS <= until_ms:
            rows = self._new_day()
            self._unsent = Columns.concatenate([self._unsent, rows])
            self._unanswered = Columns.concatenate([self._unanswered, self._answered(rows)])
        made, came = self._unsent["time"] <= until_ms, self._unanswered["known"] <= until_ms
        predictions, answers = self._unsent.where(made), self._unanswered.where(came)
        self._unsent, self._unanswered = self._unsent.where(~made), self._unanswered.where(~came)
        self.driver.now_ms = until_ms
        if self._encoded:
            self._feed(predictions, answers)
        else:
            self.driver.answer(predictions, answers)
        self.driver.advance()

    @property
    def _wait_ms(self) -> int:
        return self.driver.config.labels.wait_ms

    def _feed(self, predictions: Columns, answers: Columns) -> None:
        names = "id", "predicted", "time", "version", "sign"
        made = [
            prediction(f"{id}-{copy}", value, time_ms, version=str(int(version)))
            for id, value, time_ms, version, copies in zip(
                *(predictions[name].tolist() for name in names), strict=True
            )
            for copy in range(copies)
        ]
        rows = zip(*(answers[name].tolist() for name in ("id", "actual", "known")), strict=True)
        for events in (made, [label(f"{id}-0", value, time_ms) for id, value, time_ms in rows]):
            if events:
                self.driver.feed(*events)

    def drops(self) -> dict[str, Drop]:
        """By rate, of any version."""
        statuses = drop_statuses(self.driver.status().snapshot)
        return {rate: drop for status in statuses for rate, drop in status.drops.items() if drop}

    def figures(self, window: str) -> Figures:
        """Of the newest version."""
        found = (one for one in self.driver.results() if one.window == window)
        return max(found, key=lambda one: int(one.version)).figures

    def looks(self, until_day: float, every_hours: float = 3) -> Iterator[dict[str, Drop]]:
        """At random moments, that far apart on average."""
        while self.day < until_day:
            gap_days = self._rng.uniform(0.5, 1.5) * every_hours * HOUR_MS / DAY_MS
            yield self.until(self.day + gap_days).drops()

    def alarms(self, until_day: float, every_hours: float = 3) -> dict[str, list[float]]:
        """The days on which each rate was flagged anew."""
        raised: dict[str, set[int]] = {"recall": set(), "precision": set()}
        for drops in self.looks(until_day, every_hours):
            for rate, drop in drops.items():
                raised[rate].add(drop.flagged_ms)
        return {
            rate: [(ms - self.start_ms) / DAY_MS for ms in sorted(times)] for rate, times in raised.items()
        }

    def first_drop(self, rate: str, until_day: float, every_hours: float = 2) -> Drop | None:
        """The run stops where it is flagged."""
        return next((drops[rate] for drops in self.looks(until_day, every_hours) if rate in drops), None)

    def truth(self, length_ms: int, end_ms: int, version: int | None = None) -> Columns:
        """The predictions of a window, with the class that each will have been counted as."""
        first = max(0, (end_ms - length_ms - self.start_ms) // DAY_MS)
        rows = Columns.concatenate(self._days[first : (end_ms - self.start_ms) // DAY_MS + 1])
        rows = rows.where((rows["time"] >= end_ms - length_ms) & (rows["time"] <= end_ms))
        rows = rows if version is None else rows.where(rows["version"] == version)
        labelled = rows["known"] - rows["time"] <= self._wait_ms
        default = self.world.labels.get("default")
        if default is None:
            return rows.where(labelled)
        assumed = rows["predicted"] if default == "$prediction" else default
        return Columns(rows, actual=np.where(labelled, rows["actual"], assumed))
