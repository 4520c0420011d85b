"""
Finds bursts of loss: stretches of a stream in which over 5% of the events, and at least 20, were lost.

Each model has a debt. A lost event adds 1, every event pays off 0.05, and a burst lasts while there is any.
So a trickle of losses seldom makes a burst, and a short outage makes one however long the stream is.
A burst ends in time where its debt was highest, so the trickle that follows an outage does not prolong it.
"""

from typing import NamedTuple

import numpy as np

from streameval.core.saving import Archive, Json
from streameval.kernels.arrays import Array
from streameval.kernels.jit import inlined, kernel
from streameval.normalise.codes import NO_MODEL

MAX_LOST_SHARE = 0.05
EVIDENCE = 20  # events
MIN_EXCESS = 15  # losses beyond that share
MAX_BURSTS = 1024

# The columns of an open burst, of which the first five are a `Burst`. EVENTS are those up to its last loss,
# and CLEAN those since. ALL_LOST also has the losses that were counted elsewhere.
MODEL, START, END, LOST, EVENTS, CLEAN, DEBT, PEAK, LATEST, ALL_LOST = range(COLUMNS := 10)


class Burst(NamedTuple):
    model: int
    start_ms: int
    end_ms: int
    lost: int
    events: int

    @property
    def could_be_chance(self) -> bool:
        """A steady trickle of losses that is just under 5% passes it for a while now and then."""
        return self.lost - MAX_LOST_SHARE * self.events < MIN_EXCESS

    def share_within(self, start_ms: int, end_ms: int) -> float:
        """How much of its length lies between the two times, both included."""
        overlap_ms = min(end_ms, self.end_ms) - max(start_ms, self.start_ms) + 1
        return max(0, overlap_ms) / (self.end_ms - self.start_ms + 1)


class Bursts:
    def __init__(self) -> None:
        self.table = np.zeros((1, COLUMNS))  # a row for NO_MODEL, then one for each model; zeros with no debt
        self.closed: list[Burst] = []

    @property
    def at_rest(self) -> bool:
        return not self.table[:, DEBT].any()

    @property
    def open(self) -> list[Burst]:
        return _bursts(self.table)

    @property
    def all(self) -> list[Burst]:
        return self.closed + self.open

    def add(
        self,
        models: Array,
        times: Array,
        lost: Array,
        weights: Array | float = 1.0,
        counted: Array | None = None,
    ) -> None:
        """
        An event that is not lost pays off debt in proportion to its weight.
        Every loss is evidence of a burst, but only those that are `counted` give it its size and times.
        """
        if not len(models) or (self.at_rest and not lost.any()):
            return
        places = np.where(models == NO_MODEL, 0, models + 1)
        if (more := places.max() + 1 - len(self.table)) > 0:
            self.table = np.concatenate([self.table, np.zeros((more, COLUMNS))])
        closed = np.empty((len(self.table) + len(models) // EVIDENCE + 1, COLUMNS))
        weights = np.full(len(models), weights, np.float64)
        count = _follow(
            self.table,
            places,
            np.ascontiguousarray(times),
            lost,
            lost if counted is None else counted,
            weights,
            closed,
        )
        self.closed += _bursts(closed[:count])
        if len(self.closed) > MAX_BURSTS:
            self.closed = _halved(self.closed)

    def expire(self, close_before_ms: int, forget_before_ms: int) -> None:
        stale = (self.table[:, LATEST] < close_before_ms) & (self.table[:, LOST] > 0)
        self.closed += _bursts(self.table[stale])
        self.table[stale] = 0
        self.closed = [burst for burst in self.closed if burst.end_ms >= forget_before_ms]

    def forget(self, models: list[int]) -> None:
        self.table[np.isin(self.table[:, MODEL], models)] = 0
        self.closed = [burst for burst in self.closed if burst.model not in models]

    def save(self, archive: Archive) -> Json:
        return {"open": archive.put(self.table.copy()), "closed": list(self.closed)}

    def restore(self, saved: Json, archive: Archive) -> None:
        self.table = archive.get(saved["open"], np.float64).reshape(-1, COLUMNS)
        self.closed = [Burst(*burst) for burst in saved["closed"]]


def _bursts(rows: Array) -> list[Burst]:
    rows = rows[(rows[:, ALL_LOST] >= EVIDENCE) & (rows[:, LOST] > 0)]
    return [Burst(*row) for row in rows[:, :CLEAN].astype(np.int64).tolist()]


def merged(one: Burst, other: Burst) -> Burst:
    times = min(one.start_ms, other.start_ms), max(one.end_ms, other.end_ms)
    model = one.model if one.model == other.model else NO_MODEL
    return Burst(model, *times, one.lost + other.lost, one.events + other.events)


def _halved(bursts: list[Burst]) -> list[Burst]:
    bursts = sorted(bursts)
    return [*map(merged, bursts[::2], bursts[1::2]), *bursts[len(bursts) // 2 * 2 :]]


@inlined
def _add_loss(burst: Array, time_ms: int, counted: bool) -> None:
    if counted:
        if not burst[LOST]:
            burst[START] = burst[END] = burst[LATEST] = time_ms
        burst[START], burst[LATEST] = min(burst[START], time_ms), max(burst[LATEST], time_ms)
        burst[LOST] += 1
    burst[ALL_LOST], burst[EVENTS], burst[CLEAN] = burst[ALL_LOST] + 1, burst[EVENTS] + burst[CLEAN] + 1, 0
    burst[DEBT] = min(EVIDENCE, burst[DEBT] + 1 - MAX_LOST_SHARE)
    if burst[DEBT] >= burst[PEAK]:
        burst[PEAK], burst[END] = burst[DEBT], burst[LATEST]


@kernel
def _follow(
    table: Array, places: Array, times: Array, lost: Array, counted: Array, weights: Array, closed: Array
) -> int:
    """Event i belongs to the row `places[i]` of `table`. Returns how many bursts it put in `closed`."""
    count = 0
    for i in range(len(places)):
        burst = table[places[i]]
        if lost[i]:
            burst[MODEL] = places[i] - 1 if places[i] else NO_MODEL
            _add_loss(burst, times[i], counted[i])
        elif burst[DEBT]:
            burst[CLEAN] += 1
            burst[DEBT] -= MAX_LOST_SHARE * weights[i]
            # After an outage it need not all be paid: a run in which 20 losses were due is proof enough.
            over = burst[ALL_LOST] >= EVIDENCE and burst[CLEAN] * burst[ALL_LOST] > EVIDENCE * burst[EVENTS]
            if burst[DEBT] <= 0 or over:
                for column in range(len(burst)):
                    closed[count, column], burst[column] = burst[column], 0
                count += closed[count, ALL_LOST] >= EVIDENCE
    return count
