"""
Spells of loss: stretches of a stream in which over 5% of the events, and at least 20, were lost.

Each model has a debt. A lost event adds 1, every event pays off 0.05, and a spell lasts while there is any.
So a trickle of losses seldom makes a spell, and a short outage makes one however long the stream is.
A spell ends in time where its debt was highest, so the trickle that follows an outage does not prolong it.
"""

from typing import NamedTuple

import numpy as np

from streameval.core.columns import Array
from streameval.core.jit import inlined, kernel
from streameval.core.keys import NO_MODEL

MAX_LOST_SHARE = 0.05
EVIDENCE = 20  # events
MIN_EXCESS = 15  # losses beyond that share
MAX_SPELLS = 1024

# The columns of an open spell, of which the first five are a `Spell`. EVENTS are those up to its last loss,
# and CLEAN those since. ALL_LOST also has the losses that were counted elsewhere.
MODEL, START, END, LOST, EVENTS, CLEAN, DEBT, PEAK, LATEST, ALL_LOST = range(COLUMNS := 10)


class Spell(NamedTuple):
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


class Spells:
    def __init__(self) -> None:
        self.table = np.zeros((1, COLUMNS))  # a row for NO_MODEL, then one for each model; zeros with no debt
        self.closed: list[Spell] = []

    @property
    def at_rest(self) -> bool:
        return not self.table[:, DEBT].any()

    @property
    def open(self) -> list[Spell]:
        return _spells(self.table)

    @property
    def all(self) -> list[Spell]:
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
        Every loss is evidence of a spell, but only those that are `counted` give it its size and times.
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
        self.closed += _spells(closed[:count])
        if len(self.closed) > MAX_SPELLS:
            self.closed = _halved(self.closed)

    def expire(self, close_before_ms: int, forget_before_ms: int) -> None:
        stale = (self.table[:, LATEST] < close_before_ms) & (self.table[:, LOST] > 0)
        self.closed += _spells(self.table[stale])
        self.table[stale] = 0
        self.closed = [spell for spell in self.closed if spell.end_ms >= forget_before_ms]

    def forget(self, models: list[int]) -> None:
        self.table[np.isin(self.table[:, MODEL], models)] = 0
        self.closed = [spell for spell in self.closed if spell.model not in models]


def _spells(rows: Array) -> list[Spell]:
    rows = rows[(rows[:, ALL_LOST] >= EVIDENCE) & (rows[:, LOST] > 0)]
    return [Spell(*row) for row in rows[:, :CLEAN].astype(np.int64).tolist()]


def merged(one: Spell, other: Spell) -> Spell:
    times = min(one.start_ms, other.start_ms), max(one.end_ms, other.end_ms)
    model = one.model if one.model == other.model else NO_MODEL
    return Spell(model, *times, one.lost + other.lost, one.events + other.events)


def _halved(spells: list[Spell]) -> list[Spell]:
    spells = sorted(spells)
    return [*map(merged, spells[::2], spells[1::2]), *spells[len(spells) // 2 * 2 :]]


@inlined
def _add_loss(spell: Array, time_ms: int, counted: bool) -> None:
    if counted:
        if not spell[LOST]:
            spell[START] = spell[END] = spell[LATEST] = time_ms
        spell[START], spell[LATEST] = min(spell[START], time_ms), max(spell[LATEST], time_ms)
        spell[LOST] += 1
    spell[ALL_LOST], spell[EVENTS], spell[CLEAN] = spell[ALL_LOST] + 1, spell[EVENTS] + spell[CLEAN] + 1, 0
    spell[DEBT] = min(EVIDENCE, spell[DEBT] + 1 - MAX_LOST_SHARE)
    if spell[DEBT] >= spell[PEAK]:
        spell[PEAK], spell[END] = spell[DEBT], spell[LATEST]


@kernel
def _follow(
    table: Array, places: Array, times: Array, lost: Array, counted: Array, weights: Array, closed: Array
) -> int:
    """Event i belongs to the row `places[i]` of `table`. Returns how many spells it put in `closed`."""
    count = 0
    for i in range(len(places)):
        spell = table[places[i]]
        if lost[i]:
            spell[MODEL] = places[i] - 1 if places[i] else NO_MODEL
            _add_loss(spell, times[i], counted[i])
        elif spell[DEBT]:
            spell[CLEAN] += 1
            spell[DEBT] -= MAX_LOST_SHARE * weights[i]
            # After an outage it need not all be paid: a run in which 20 losses were due is proof enough.
            over = spell[ALL_LOST] >= EVIDENCE and spell[CLEAN] * spell[ALL_LOST] > EVIDENCE * spell[EVENTS]
            if spell[DEBT] <= 0 or over:
                for column in range(len(spell)):
                    closed[count, column], spell[column] = spell[column], 0
                count += closed[count, ALL_LOST] >= EVIDENCE
    return count
