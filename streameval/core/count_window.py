"""
Count windows: the N newest pairs of each model, by time and then offset.

Pairs wait unsorted until someone looks or enough have gathered. Sorting them in touches only the held
rows that they overlap in time, so a stream that is nearly in order costs the same whatever N is.
"""

import numpy as np

from streameval.core.columns import Array, Columns, runs
from streameval.core.keys import OTHER, model_of
from streameval.core.tally import Tally
from streameval.core.tallying import Tallier

CHUNK_ROWS = 4096
MIN_WAITING_ROWS = 1 << 17


class Newest:
    """The newest rows of one model: sorted, in immutable chunks, oldest first."""

    def __init__(self) -> None:
        self.chunks: list[Columns] = []
        self.size = 0

    def insert(self, rows: Columns) -> None:
        self.size += rows.size
        earliest = rows["time"].min()
        parts = [rows]
        while self.chunks and (self.chunks[-1]["time"][-1] >= earliest or self.chunks[-1].size < CHUNK_ROWS):
            parts.append(self.chunks.pop())
        merged = Columns.concatenate(parts[::-1])
        order = np.lexsort((merged["order"], merged["time"]))
        self.chunks += [merged.take(order[at : at + CHUNK_ROWS]) for at in range(0, len(order), CHUNK_ROWS)]

    def oldest(self, count: int) -> list[Columns]:
        parts = []
        for chunk in self.chunks:
            if count <= 0:
                break
            parts.append(chunk.take(slice(count)))
            count -= chunk.size
        return parts

    def trim(self, size: int) -> list[Columns]:
        """Keep the newest `size` rows, and return the others."""
        dropped = self.oldest(self.size - size)
        if dropped:
            rest = self.chunks[len(dropped) - 1].take(slice(dropped[-1].size, None))
            self.chunks[: len(dropped)] = [rest] if rest.size else []
            self.size = size
        return dropped


class CountWindow:
    def __init__(self, size: int, tallier: Tallier) -> None:
        self.size = size
        self._tallier = tallier
        self.pairs: dict[int, Newest] = {}
        # Events rejected for their class take no pair's place, but their share must be known.
        self.rejected: dict[int, Newest] = {}
        self._held = Tally()
        self._waiting: list[Columns] = []
        self._waiting_rows = 0

    def add(self, pairs: Columns) -> None:
        self._waiting.append(pairs)
        self._waiting_rows += pairs.size
        if self._waiting_rows >= max(MIN_WAITING_ROWS, self.size // 2):
            self.settle()

    def settle(self) -> None:
        if not self._waiting:
            return
        rows = Columns.concatenate(self._waiting)
        self._waiting, self._waiting_rows = [], 0
        rejected = rows["predicted"] == OTHER
        self._insert(self.rejected, rows.where(rejected))
        added, dropped = self._insert(self.pairs, rows.where(~rejected))
        self._held = Tally.sum([self._held, self._tallier.tally(added)], [self._tallier.tally(dropped)])

    def _insert(self, held: dict[int, Newest], rows: Columns) -> tuple[list[Columns], list[Columns]]:
        added, dropped = [], []
        by_model = np.argsort(rows["model"].astype(np.uint16), kind="stable")
        for model, run in runs(rows["model"][by_model]):
            arrivals = rows.take(self._contenders(rows, by_model[run]))
            newest = held.setdefault(model, Newest())
            newest.insert(arrivals)
            added.append(arrivals)
            dropped += newest.trim(self.size)
        return added, dropped

    def _contenders(self, rows: Columns, places: Array) -> Array:
        """Leave out, without sorting, the rows that newer arrivals push out at once."""
        if len(places) <= self.size:
            return places
        times = rows["time"][places]
        return places.compress(times >= np.partition(times, -self.size)[-self.size])

    def total(self) -> Tally:
        self.settle()
        rejected = [
            self._within_span(chunk, model)
            for model, newest in self.rejected.items()
            for chunk in newest.chunks
        ]
        return Tally.sum([self._held, self._tallier.tally(rejected)])

    def _within_span(self, rows: Columns, model: int) -> Columns:
        """Once the window is full, only rows that are newer than its oldest pair."""
        newest = self.pairs.get(model)
        if not newest or newest.size < self.size:
            return rows
        time, order = (newest.chunks[0][name][0] for name in ("time", "order"))
        return rows.where((rows["time"] > time) | (rows["time"] == time) & (rows["order"] > order))

    def forget(self, models: list[int]) -> None:
        self.settle()
        for model in models:
            self.pairs.pop(model, None)
            self.rejected.pop(model, None)
        self._held = self._held.where(~np.isin(model_of(self._held.keys), models))
