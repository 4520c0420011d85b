"""All the windows of one monitor: pairs in, totals out."""

from collections.abc import Sequence

import numpy as np

from streameval.core import keys
from streameval.core.columns import NEVER, Array, Columns
from streameval.core.count_window import CountWindow
from streameval.core.jit import kernel
from streameval.core.tally import Stage, Tally
from streameval.core.tallying import Tallier
from streameval.core.windows import TimeWindow, WindowSpec
from streameval.durations import DAY_MS

MAX_STAGED = 1 << 17


class Counts:
    def __init__(self, specs: Sequence[WindowSpec], tallier: Tallier, max_models: int) -> None:
        self.specs = specs
        self.tallier = tallier
        self.by_time = {spec.length_ms: TimeWindow(spec.length_ms) for spec in specs if spec.length_ms}
        self.by_count = {spec.size: CountWindow(spec.size, tallier) for spec in specs if spec.size}
        self.last_pair_ms = np.full(max_models, NEVER)  # by model
        self.now_ms = NEVER
        self._stage = Stage()

    @property
    def idle_ms(self) -> int:
        """How long a model without pairs is kept."""
        return max([DAY_MS, *(window.length_ms + window.step_ms for window in self.by_time.values())])

    def add(self, pairs: Columns, now_ms: int) -> None:
        """No pair's time may be after `now_ms`."""
        self._set_clock(now_ms)
        if not pairs.size:
            return
        np.maximum.at(self.last_pair_ms, pairs["model"], pairs["time"])
        edges = [np.array([NEVER]), *(window.edges(now_ms) for window in self.by_time.values())]
        times = np.empty(pairs.size, np.int64)
        _floor_to_edges(pairs["time"], np.sort(np.concatenate(edges)), times)
        self.tallier.add(self._stage, times, pairs)
        for window in self.by_count.values():
            window.add(pairs)
        if len(self._stage) > MAX_STAGED:
            self.flush()

    def _set_clock(self, now_ms: int) -> None:
        if now_ms < self.now_ms:
            self.flush()  # staged times were rounded for windows that had moved further
        self.now_ms = now_ms

    def flush(self) -> None:
        arrivals = list(self._stage.drain())
        for window in self.by_time.values():
            window.update(arrivals, self.now_ms)

    def totals(self, now_ms: int) -> dict[str, Tally]:
        self._set_clock(now_ms)
        self.flush()
        self._forget_idle_models()
        return {
            spec.name: self.by_count[spec.size].total() if spec.size else self.by_time[spec.length_ms].total
            for spec in self.specs
        }

    def _forget_idle_models(self) -> None:
        idle = [model for model in self.models() if self.last_pair_ms[model] < self.now_ms - self.idle_ms]
        if idle:
            self.last_pair_ms[idle] = NEVER
            for window in self.by_count.values():
                window.forget(idle)

    def models(self) -> list[int]:
        return list(np.flatnonzero(self.last_pair_ms > NEVER).tolist())

    def classes(self, now_ms: int) -> set[int]:
        """The class codes that any window holds."""
        held = Tally.sum(self.totals(now_ms).values()).keys
        held = held[keys.kind_of(held) == keys.Kind.CONFUSION]
        return set(np.union1d(keys.first_of(held), keys.second_of(held)).tolist())


@kernel
def _floor_to_edges(times: Array, edges: Array, floors: Array) -> None:
    """The last of the sorted `edges` at or before each time. Neighbours mostly share theirs."""
    low = 0
    for i in range(len(times)):
        if times[i] < edges[low] or (low + 1 < len(edges) and times[i] >= edges[low + 1]):
            low, high = 0, len(edges)
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if edges[middle] <= times[i] else (low, middle)
        floors[i] = edges[low]
