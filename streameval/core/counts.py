"""All the windows of one monitor: pairs in, totals out."""

from collections.abc import Sequence

import numpy as np

from streameval.core import keys
from streameval.core.columns import FOREVER, NEVER, Array, Columns
from streameval.core.count_window import CountWindow
from streameval.core.history import History
from streameval.core.jit import kernel
from streameval.core.stage import Stage
from streameval.core.tally import Tally
from streameval.core.tallying import Tallier
from streameval.core.windows import TimeWindow, WindowSpec
from streameval.durations import DAY_MS

MAX_STAGED = 1 << 17
NO_SPAN = FOREVER, NEVER


class Counts:
    def __init__(self, specs: Sequence[WindowSpec], tallier: Tallier, corrections: bool) -> None:
        self.specs = specs
        self.tallier = tallier
        self.by_time = {spec.length_ms: TimeWindow(spec.length_ms) for spec in specs if spec.length_ms}
        self._corrections = corrections
        self.by_count: dict[int, CountWindow] = {}
        for spec in specs:
            if spec.size:
                self.add_count_window(spec.size)
        # Windows that left the config are kept up unseen for a day, so that a slip there loses nothing.
        self.retired_ms: dict[TimeWindow | CountWindow, int] = {}
        self.history = History(max(DAY_MS, *(spec.length_ms for spec in specs)))
        self.spans_ms = np.full((keys.ALL_LABELS + 1, 2), NO_SPAN)  # each model's first and last pair
        self.now_ms = NEVER
        self.read_until_ms = FOREVER  # a model is not idle while its pairs may lie unread
        self._stage = Stage()

    def add_count_window(self, size: int) -> CountWindow:
        self.by_count[size] = CountWindow(size, self.tallier, self._corrections)
        return self.by_count[size]

    @property
    def _timed(self) -> list[History | TimeWindow]:
        return [self.history, *self.by_time.values()]

    @property
    def idle_ms(self) -> int:
        """How long a model without pairs is kept."""
        return max([DAY_MS, *(window.length_ms + window.step_ms for window in self.by_time.values())])

    def add(self, pairs: Columns, now_ms: int) -> None:
        """No pair's time may be after `now_ms`."""
        self._set_clock(now_ms)
        if not pairs.size:
            return
        _widen_spans(self.spans_ms, pairs["model"], pairs["time"])
        edges = [np.array([NEVER]), *(window.edges(now_ms) for window in self.by_time.values())]
        times, fine_times = (
            _floored(pairs["time"], edges),
            _floored(pairs["time"], [*edges, self.history.edges(now_ms)]),
        )
        self.tallier.add(self._stage, times, fine_times, pairs)
        for window in self.by_count.values():
            window.add(pairs)
        if len(self._stage) > MAX_STAGED:
            self.flush()

    def add_labels(self, times: Array, orders: Array, sound: Array, now_ms: int) -> None:
        """Tally a join's labels, of which those that are not `sound` were rejected for their class."""
        model, zeros = np.full(len(times), keys.ALL_LABELS), np.zeros(len(times), np.int64)
        predicted = np.where(sound, 0, keys.OTHER)
        rows = Columns(
            time=times, order=orders, model=model, actual=zeros, predicted=predicted, sign=zeros + 1
        )
        if self.tallier.weighted:
            rows["weight"] = np.ones(rows.size)
        self.add(rows, now_ms)

    def _set_clock(self, now_ms: int) -> None:
        if now_ms < self.now_ms:
            self.flush()  # staged times were rounded for windows that had moved further
        self.now_ms = now_ms

    def flush(self) -> None:
        arrivals = list(self._stage.drain())
        for one in self._timed:
            one.update(arrivals, self.now_ms)

    def _bring_up_to(self, now_ms: int) -> None:
        self._set_clock(now_ms)
        self.flush()
        for window in self.by_count.values():
            window.settle()
        self._forget_idle_models()
        self._forget_retired_windows()

    def totals(self, now_ms: int) -> dict[str, Tally]:
        self._bring_up_to(now_ms)
        return {
            spec.name: self.by_count[spec.size].total() if spec.size else self.by_time[spec.length_ms].total
            for spec in self.specs
        }

    def _forget_idle_models(self) -> None:
        since_ms = min(self.now_ms, self.read_until_ms) - self.idle_ms
        idle = [model for model in self.models() if self.spans_ms[model, 1] < since_ms]
        if idle:
            self.spans_ms[idle] = NO_SPAN
            self.history.forget(idle)
            for window in self.by_count.values():
                window.forget(idle)

    def _forget_retired_windows(self) -> None:
        for window, since_ms in list(self.retired_ms.items()):
            if self.now_ms > since_ms + DAY_MS:
                del self.retired_ms[window]
                if isinstance(window, TimeWindow):
                    del self.by_time[window.length_ms]
                else:
                    del self.by_count[window.size]

    def coverage(self, history_since_ms: int) -> dict[str, float]:
        """For each time window, the share of its length for which no event is missing."""
        return {
            spec.name: min(1, max(0, (self.now_ms - max(history_since_ms, window.since_ms)) / spec.length_ms))
            for spec in self.specs
            if (window := self.by_time.get(spec.length_ms))
        }

    def models(self) -> list[int]:
        return list(np.flatnonzero(self.spans_ms[: keys.MAX_MODELS, 1] > NEVER).tolist())

    def spans(self) -> dict[int, tuple[int, int]]:
        return {
            model: (self.spans_ms.item(model, 0), self.spans_ms.item(model, 1)) for model in self.models()
        }

    def codes_in_use(self, now_ms: int) -> tuple[set[int], set[int]]:
        """The classes and the slice values that any window or the history holds."""
        self._bring_up_to(now_ms)
        totals = [one.total for one in self.by_time.values()] + [one.held for one in self.by_count.values()]
        held = np.concatenate([total.keys for total in (*totals, *self.history.buckets.values())])
        cells = held[(keys.kind_of(held) == keys.Kind.CONFUSION) & (keys.model_of(held) != keys.ALL_LABELS)]
        classes = np.union1d(keys.first_of(cells), keys.second_of(cells))
        return set(classes.tolist()), set(np.unique(keys.slice_of(held)).tolist())


def _floored(times: Array, edges: list[Array]) -> Array:
    floors, every = np.empty(len(times), np.int64), np.sort(np.concatenate(edges))
    first, last = np.searchsorted(every, [times.min(), times.max()], "right")
    if first == last:
        floors.fill(every[first - 1])
    else:
        _floor_to_edges(times, every, floors)
    return floors


@kernel
def _widen_spans(spans_ms: Array, models: Array, times: Array) -> None:
    for i in range(len(models)):
        if times[i] < spans_ms[models[i], 0]:
            spans_ms[models[i], 0] = times[i]
        if times[i] > spans_ms[models[i], 1]:
            spans_ms[models[i], 1] = times[i]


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
