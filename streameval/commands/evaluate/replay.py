"""
Works out when the daemon would have flagged a drop in a file's events.

Confusion counts are gathered by time, in steps that double until they fit a budget, and then played in
order through the daemon's history and detector. The cost depends on the budgets, not on the rows.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from streameval.core.drops.detection import drop_statuses
from streameval.core.losses.history_filter import HistoryFilter
from streameval.core.snapshot import Snapshot
from streameval.core.standing import Drop
from streameval.core.sums import keys
from streameval.core.sums.table import SumTable
from streameval.core.sums.tallier import Tallier
from streameval.core.sums.tally import Tally
from streameval.core.windows.history import FINEST_MS, History
from streameval.kernels.arrays import Array
from streameval.normalise.columns import Columns

MAX_STEPS, MIN_STEPS = 8192, 32  # that hold any pair
MAX_SUMS = 1 << 19
MAX_CHECKS = 1000
MAX_CHECKED_CELLS = 100_000  # checks times the cells of the confusion matrices
_COUNTED = ("time", "model", "actual", "predicted", "sign", "weight")


@dataclass
class Alert:
    model: str
    version: str
    class_name: str
    rate: str
    drop: Drop  # as it stood when it was first flagged
    fired_ms: int
    cleared_ms: int | None = None


@dataclass(frozen=True)
class Replay:
    alerts: list[Alert]
    checks: int
    step_ms: int
    history_ms: int


class Timeline:
    def __init__(self, tallier: Tallier) -> None:
        self._tallier = tallier
        self._table = SumTable()
        self._step_ms = FINEST_MS  # times a power of two, as are the history's edges
        self._starts: Array = np.zeros(0, np.int64)

    def add(self, pairs: Columns) -> None:
        pairs = Columns({name: pairs[name] for name in _COUNTED if name in pairs})
        self._starts = _distinct(np.concatenate([self._starts, self._floored(pairs["time"])]))
        self._coarsen(MAX_STEPS)
        times = self._floored(pairs["time"])
        self._tallier.add(self._table, times, times, pairs)
        while len(self._table) > MAX_SUMS and len(self._starts) > MIN_STEPS:
            self._coarsen(len(self._starts) // 2)
            for start, tally in self._drain():
                self._table.add(np.full(len(tally), start), tally.keys.copy(), tally.amounts)

    def _floored(self, times: Array) -> Array:
        return np.asarray(times // self._step_ms * self._step_ms)

    def _coarsen(self, steps: int) -> None:
        while len(self._starts) > steps:
            self._step_ms *= 2
            self._starts = _distinct(self._floored(self._starts))

    def _drain(self) -> list[tuple[int, Tally]]:
        merged = defaultdict(list)
        for time, tally in self._table.drain():
            if len(tally):
                merged[time - time % self._step_ms].append(tally)
        return [(start, Tally.sum(tallies)) for start, tallies in merged.items()]

    def replay(self, final: Snapshot, history_filter: HistoryFilter, history_ms: int, end_ms: int) -> Replay:
        alerts: list[Alert] = []
        firing: dict[tuple[str, str, str, str], Alert] = {}
        checks = 0
        for now_ms, snapshot in self._moments(final, history_filter, History(history_ms), end_ms):
            checks += 1
            flagged = {
                (status.model, status.version, status.class_name, rate): drop
                for status in drop_statuses(snapshot)
                for rate, drop in status.drops.items()
                if drop
            }
            for series in firing.keys() - flagged:
                firing.pop(series).cleared_ms = now_ms
            for series in sorted(flagged.keys() - firing):
                firing[series] = Alert(*series, flagged[series], now_ms)
                alerts.append(firing[series])
        return Replay(alerts, checks, self._step_ms, history_ms)

    def _moments(
        self, final: Snapshot, history_filter: HistoryFilter, history: History, end_ms: int
    ) -> Iterator[tuple[int, Snapshot]]:
        steps = self._drain()
        steps = history_filter.passed(
            steps, np.array([start + self._step_ms for start, _ in steps], np.int64)
        )
        cells = max(1, len(Tally.sum(tally for _, tally in steps)))
        checks = min(MAX_CHECKS, max(MIN_STEPS, MAX_CHECKED_CELLS // cells))
        stride = len(steps) // checks + 1
        spans_ms: dict[int, tuple[int, int]] = {}
        for first in range(0, len(steps), stride):
            arrivals = steps[first : first + stride]
            for start, tally in arrivals:
                for model in set(keys.model_of(tally.keys).tolist()):
                    spans_ms[model] = spans_ms.get(model, (start, start))[0], start
            now_ms = min(end_ms, arrivals[-1][0] + self._step_ms - 1)
            history.update(arrivals, now_ms)
            yield (
                now_ms,
                replace(
                    final,
                    now_ms=now_ms,
                    history=history.buckets,
                    departed=history.departed,
                    spans_ms=spans_ms,
                ),
            )


def _distinct(values: Array) -> Array:
    """Sorted. Runs of equal neighbours go first, which in a file that is in order leaves little to sort."""
    values = np.sort(values[np.diff(values, prepend=-1) != 0])
    return values.compress(np.diff(values, prepend=-1) != 0)
