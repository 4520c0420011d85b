"""All the windows of one monitor: pairs in, totals out."""

from collections.abc import Sequence

import numpy as np

from streameval.core import keys
from streameval.core.backlog import Backlog
from streameval.core.columns import FOREVER, NEVER, Array, Columns
from streameval.core.count_window import CountWindow
from streameval.core.history import History
from streameval.core.jit import kernel
from streameval.core.keys import Kind
from streameval.core.losses import Losses
from streameval.core.reasons import ACCEPTED, Intake
from streameval.core.screening import Screen
from streameval.core.stage import Stage
from streameval.core.tally import Tally
from streameval.core.tallying import Tallier, add_intake
from streameval.core.windows import TimeWindow, WindowSpec
from streameval.durations import DAY_MS

MAX_STAGED = 1 << 17
INTAKE_MS = 90 * DAY_MS  # how far back a count window's rejections are known
NO_SPAN = FOREVER, NEVER, 0


class Counts:
    def __init__(self, specs: Sequence[WindowSpec], tallier: Tallier, losses: Losses) -> None:
        self.specs, self.tallier, self.losses, self.joined = specs, tallier, losses, losses.joined
        self.by_time = {spec.length_ms: TimeWindow(spec.length_ms) for spec in specs if spec.length_ms}
        self.intake = History(INTAKE_MS, (Kind.INTAKE,))
        self.by_count: dict[int, CountWindow] = {}
        for spec in specs:
            if spec.size:
                self.add_count_window(spec.size)
        # Windows that left the config are kept up unseen for a day, so that a slip there loses nothing.
        self.retired_ms: dict[TimeWindow | CountWindow, int] = {}
        self.history = History(max(DAY_MS, *(spec.length_ms for spec in specs)))
        self.intake.length_ms = max(INTAKE_MS, self.history.length_ms)  # so that its edges serve both
        self.screen = Screen(losses, self.intake, tallier.weighted)
        self.backlog = Backlog(self.history.length_ms)
        # For each model: the first time, the last time and the number of its pairs; and of its events.
        self.spans_ms = np.full((keys.NO_MODEL + 1, 3), NO_SPAN)
        self.traffic = self.spans_ms.copy()
        self.now_ms = NEVER
        self.read_until_ms = FOREVER  # a model is not idle while its pairs may lie unread
        self._stage = Stage()

    def add_count_window(self, size: int) -> CountWindow:
        self.by_count[size] = CountWindow(size, self.tallier, self.joined)
        if not self.joined:  # the pairs are the accepted events
            self.intake.kinds = Kind.INTAKE, Kind.PAIRS if self.tallier.weighted else Kind.CONFUSION
        return self.by_count[size]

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
        if self.joined:
            self.losses.add_joined(pairs)
        times, fine_times = (_floored(pairs["time"], self._edges(fine)) for fine in (False, True))
        self.tallier.add(self._stage, times, fine_times, pairs)
        for window in self.by_count.values():
            window.add(pairs)
        if len(self._stage) > MAX_STAGED:
            self.flush()

    def add_intake(self, intake: Intake, now_ms: int) -> None:
        """Before the pairs of the same batch, which may have to be kept from the history."""
        self._set_clock(now_ms)
        _widen_spans(self.traffic, intake.models, intake.times)
        self.losses.add_intake(intake)
        if len((tallied := self.to_tally(intake)).times):
            add_intake(self._stage, _floored(tallied.times, self._edges(fine=True)), tallied)
        if len(self._stage) > MAX_STAGED:
            self.flush()

    def to_tally(self, intake: Intake) -> Intake:
        """Without a join, the accepted events are tallied as pairs."""
        return intake if self.joined else intake.where(intake.reasons != ACCEPTED)

    def _edges(self, fine: bool) -> list[Array]:
        """The times at which a window, or with `fine` also a history, tells pairs apart."""
        timed: list[TimeWindow | History] = [*self.by_time.values(), *[self.intake] * fine]
        return [np.array([NEVER]), *(one.edges(self.now_ms) for one in timed)]

    def _set_clock(self, now_ms: int) -> None:
        if now_ms < self.now_ms:
            self.flush()  # staged times were rounded for windows that had moved further
        self.now_ms = now_ms

    def flush(self) -> None:
        arrivals = list(self._stage.drain())
        for window in self.by_time.values():
            window.update(arrivals, self.now_ms)
        self.intake.update(arrivals, self.now_ms)
        unbiased = self.screen.passed(arrivals, self.intake.edges(self.now_ms))
        self.history.update(self.backlog.release(unbiased, self.now_ms), self.now_ms)

    def _bring_up_to(self, now_ms: int) -> None:
        self._set_clock(now_ms)
        self.flush()
        for window in self.by_count.values():
            window.settle()
        self._forget_idle_models()
        self._forget_retired_windows()
        self.losses.expire(min(now_ms, self.read_until_ms), self.idle_ms)

    def totals(self, now_ms: int) -> dict[str, Tally]:
        self._bring_up_to(now_ms)
        return {
            spec.name: self.by_count[spec.size].total() if spec.size else self.by_time[spec.length_ms].total
            for spec in self.specs
        }

    def _forget_idle_models(self) -> None:
        since_ms = min(self.now_ms, self.read_until_ms) - self.idle_ms
        models = self.models()
        last_ms = np.maximum(self.spans_ms[models, 1], self.traffic[models, 1]).tolist()
        idle = [model for model, time_ms in zip(models, last_ms, strict=True) if time_ms < since_ms]
        if idle:
            self.spans_ms[idle] = self.traffic[idle] = NO_SPAN
            for history in (self.history, self.backlog.held):
                history.forget(idle)
            # Their events stay part of the traffic that unreadable ones are a share of.
            buckets = self.intake.buckets.items()
            self.intake.buckets = {start: one.with_models_as(idle, keys.FORGOTTEN) for start, one in buckets}
            self.losses.forget(idle)
            for model in idle:
                self.screen.keeping_out.pop(model, None)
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
        shares, missing = {}, sorted(self.losses.missing())
        for spec in self.specs:
            if window := self.by_time.get(spec.length_ms):
                covered_ms, since_ms = 0, max(self.now_ms - spec.length_ms, history_since_ms, window.since_ms)
                for start_ms, end_ms in [*missing, (FOREVER, FOREVER)]:
                    covered_ms += max(0, min(start_ms, self.now_ms) - since_ms)
                    since_ms = max(since_ms, end_ms)
                shares[spec.name] = covered_ms / spec.length_ms
        return shares

    def models(self) -> list[int]:
        known = (self.spans_ms[: keys.MAX_MODELS, 1] > NEVER) | (self.traffic[: keys.MAX_MODELS, 1] > NEVER)
        return list(np.flatnonzero(known).tolist())

    def spans(self) -> dict[int, tuple[int, int]]:
        """Of the models that have pairs."""
        spans = {
            model: (self.spans_ms.item(model, 0), self.spans_ms.item(model, 1)) for model in self.models()
        }
        return {model: span for model, span in spans.items() if span[1] > NEVER}

    def codes_in_use(self, now_ms: int) -> tuple[set[int], set[int]]:
        """The classes and the slice values that any window or the history holds."""
        self._bring_up_to(now_ms)
        totals = [one.total for one in self.by_time.values()] + [one.held for one in self.by_count.values()]
        totals += [*self.history.buckets.values(), *self.backlog.held.buckets.values()]
        held = np.concatenate([total.keys for total in totals])
        cells = held[keys.kind_of(held) == Kind.CONFUSION]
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
        spans_ms[models[i], 2] += 1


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
