"""
Spells of loss: stretches of a stream in which over 5% of the events, and at least 20, were lost.

Each model has a debt. A lost event adds 1, every event pays off 0.05, and a spell lasts while there is any.
So a steady trickle of losses makes no spell, and a short outage makes one however long the stream is.
"""

from typing import NamedTuple

import numpy as np

from streameval.core.columns import Array
from streameval.core.jit import kernel
from streameval.core.keys import NO_MODEL

MAX_LOST_SHARE = 0.05
EVIDENCE = 20  # events
MAX_SPELLS = 1024

# The columns of an open spell. EVENTS are those up to its last loss, and CLEAN those since.
MODEL, START, END, LOST, EVENTS, CLEAN, DEBT = range(7)


class Spell(NamedTuple):
    model: int
    start_ms: int
    end_ms: int
    lost: int
    events: int

    def share_within(self, start_ms: int, end_ms: int) -> float:
        """How much of its length lies between the two times, both included."""
        overlap_ms = min(end_ms, self.end_ms) - max(start_ms, self.start_ms) + 1
        return max(0, overlap_ms) / (self.end_ms - self.start_ms + 1)


class Spells:
    def __init__(self) -> None:
        self.table = np.zeros((1, 7))  # a row for NO_MODEL, then one for each model; zeros with no debt
        self.closed: list[Spell] = []

    @property
    def at_rest(self) -> bool:
        return not self.table[:, DEBT].any()

    @property
    def open(self) -> list[Spell]:
        return _spells(self.table[self.table[:, LOST] >= EVIDENCE])

    @property
    def all(self) -> list[Spell]:
        return self.closed + self.open

    def add(self, models: Array, times: Array, lost: Array, weights: Array | float = 1.0) -> None:
        """An event that is not lost pays off debt in proportion to its weight."""
        if not len(models) or (self.at_rest and not lost.any()):
            return
        places = np.where(models == NO_MODEL, 0, models + 1)
        if (more := places.max() + 1 - len(self.table)) > 0:
            self.table = np.concatenate([self.table, np.zeros((more, 7))])
        closed = np.empty((len(self.table) + len(models) // EVIDENCE + 1, 7))
        weights = np.full(len(models), weights, np.float64)
        count = _follow(self.table, places, np.ascontiguousarray(times), lost, weights, closed)
        self.closed += _spells(closed[:count])
        if len(self.closed) > MAX_SPELLS:
            self.closed = _halved(self.closed)

    def expire(self, close_before_ms: int, forget_before_ms: int) -> None:
        stale = (self.table[:, END] < close_before_ms) & (self.table[:, DEBT] > 0)
        self.closed += _spells(self.table[stale & (self.table[:, LOST] >= EVIDENCE)])
        self.table[stale] = 0
        self.closed = [spell for spell in self.closed if spell.end_ms >= forget_before_ms]

    def forget(self, models: list[int]) -> None:
        self.table[np.isin(self.table[:, MODEL], models)] = 0
        self.closed = [spell for spell in self.closed if spell.model not in models]


def _spells(rows: Array) -> list[Spell]:
    return [Spell(*row) for row in rows[:, :CLEAN].astype(np.int64).tolist()]


def merged(one: Spell, other: Spell) -> Spell:
    times = min(one.start_ms, other.start_ms), max(one.end_ms, other.end_ms)
    model = one.model if one.model == other.model else NO_MODEL
    return Spell(model, *times, one.lost + other.lost, one.events + other.events)


def _halved(spells: list[Spell]) -> list[Spell]:
    spells = sorted(spells)
    return [*map(merged, spells[::2], spells[1::2]), *spells[len(spells) // 2 * 2 :]]


@kernel
def _follow(table: Array, places: Array, times: Array, lost: Array, weights: Array, closed: Array) -> int:
    """Event i belongs to the row `places[i]` of `table`. Returns how many spells it put in `closed`."""
    count = 0
    for i in range(len(places)):
        spell = table[places[i]]
        if lost[i]:
            if not spell[DEBT]:
                spell[MODEL] = places[i] - 1 if places[i] else NO_MODEL
                spell[START] = spell[END] = times[i]
            spell[START], spell[END] = min(spell[START], times[i]), max(spell[END], times[i])
            spell[LOST], spell[EVENTS], spell[CLEAN] = spell[LOST] + 1, spell[EVENTS] + spell[CLEAN] + 1, 0
            spell[DEBT] = min(EVIDENCE, spell[DEBT] + 1 - MAX_LOST_SHARE)
        elif spell[DEBT]:
            spell[CLEAN] += 1
            spell[DEBT] -= MAX_LOST_SHARE * weights[i]
            # After an outage it need not all be paid: a run in which 20 losses were due is proof enough.
            over = spell[LOST] >= EVIDENCE and spell[CLEAN] * spell[LOST] > EVIDENCE * spell[EVENTS]
            if spell[DEBT] <= 0 or over:
                for column in range(len(spell)):
                    closed[count, column], spell[column] = spell[column], 0
                count += closed[count, LOST] >= EVIDENCE
    return count
