"""
Count windows: the N newest pairs of each model, by time and then offset.

Pairs wait unsorted until someone looks or enough have gathered. Sorting them in touches only the held
rows that they overlap in time, so a stream that is nearly in order costs the same whatever N is.
"""

from collections.abc import Sequence

import numpy as np

from streameval.core.columns import Array, Columns, runs
from streameval.core.keys import OTHER, model_of
from streameval.core.tally import Tally
from streameval.core.tallying import Tallier

CHUNK_ROWS = 4096
MIN_WAITING_ROWS = 1 << 17
SPARE_ROWS = 256  # kept beyond N, to move up when a correction takes a pair out or dates it earlier


class Newest:
    """The newest rows of one model: sorted, in immutable chunks, oldest first."""

    def __init__(self, chunks: Sequence[Columns] = ()) -> None:
        self.chunks = list(chunks)
        self.size = sum(chunk.size for chunk in chunks)

    def insert(self, rows: Columns) -> None:
        self.size += rows.size
        earliest = rows["time"].min()
        parts = [rows]
        while self.chunks and (self.chunks[-1]["time"][-1] >= earliest or self.chunks[-1].size < CHUNK_ROWS):
            parts.append(self.chunks.pop())
        merged = Columns.concatenate(parts[::-1])
        order = np.lexsort((merged["order"], merged["time"]))
        self.chunks += [merged.take(order[at : at + CHUNK_ROWS]) for at in range(0, len(order), CHUNK_ROWS)]

    def remove(self, rows: Columns) -> list[Columns]:
        """Take out one held row that is equal to each of `rows`, if there is one. Returns those."""
        removed, unmet = [], np.ones(rows.size, np.bool_)
        for number, chunk in enumerate(self.chunks):
            starts, ends = (np.searchsorted(chunk["time"], rows["time"], side) for side in ("left", "right"))
            gone = np.zeros(chunk.size, np.bool_)
            for row in np.flatnonzero(unmet & (starts < ends)).tolist():
                span = slice(starts[row], ends[row])
                same = ~gone[span]
                for name in chunk.keys() & rows.keys():
                    column = chunk[name]
                    bits = f"u{column.itemsize}"  # so that NaN equals NaN
                    same &= column[span].view(bits) == rows[name].view(bits)[row]
                if same.any():
                    gone[starts[row] + same.argmax()], unmet[row] = True, False
            if gone.any():
                removed.append(chunk.where(gone))
                self.chunks[number] = chunk.where(~gone)
        self.chunks = [chunk for chunk in self.chunks if chunk.size]
        self.size -= sum(part.size for part in removed)
        return removed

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
    def __init__(self, size: int, tallier: Tallier, corrections: bool) -> None:
        self.size = size
        self._capacity = size + SPARE_ROWS * corrections
        self._tallier = tallier
        self.pairs: dict[int, Newest] = {}
        # Events rejected for their class take no pair's place, but their share must be known.
        self.rejected: dict[int, Newest] = {}
        self.held = Tally()  # of `pairs`, spare rows included
        self._waiting: list[Columns] = []
        self._waiting_rows = 0

    def restore(self, pairs: dict[int, list[Columns]], rejected: dict[int, list[Columns]]) -> None:
        self.pairs = {model: Newest(chunks) for model, chunks in pairs.items()}
        self.rejected = {model: Newest(chunks) for model, chunks in rejected.items()}
        self.held = self._tallier.tally([chunk for chunks in pairs.values() for chunk in chunks])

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
        self.held = Tally.sum([self.held, self._tallier.tally(added)], [self._tallier.tally(dropped)])

    def _insert(self, held: dict[int, Newest], rows: Columns) -> tuple[list[Columns], list[Columns]]:
        added, dropped = [], []
        signs = rows["sign"] if "sign" in rows else np.ones(rows.size)
        rows = Columns({name: column for name, column in rows.items() if name != "sign"})
        by_model = np.argsort(rows["model"].astype(np.uint16), kind="stable")
        for model, run in runs(rows["model"][by_model]):
            places, newest = by_model[run], held.setdefault(model, Newest())
            coming, going = places[signs[places] > 0], places[signs[places] < 0]
            if len(coming):
                added.append(rows.take(_newest_of(rows["time"], coming, self._capacity + len(going))))
                newest.insert(added[-1])
            if len(going):
                dropped += newest.remove(rows.take(going))
            dropped += newest.trim(self._capacity)
        return added, dropped

    def total(self) -> Tally:
        self.settle()
        rejected = [
            part
            for model, newest in self.rejected.items()
            for part in self._within_span(newest.chunks, model)
        ]
        spare = [part for newest in self.pairs.values() for part in newest.oldest(newest.size - self.size)]
        return Tally.sum([self.held, self._tallier.tally(rejected)], [self._tallier.tally(spare)])

    def _within_span(self, chunks: list[Columns], model: int) -> list[Columns]:
        """Once the window is full, only rows that are newer than its oldest pair."""
        newest = self.pairs.get(model)
        if not newest or newest.size < self.size:
            return chunks
        oldest = newest.oldest(newest.size - self.size + 1)[-1]
        time, order = oldest["time"][-1], oldest["order"][-1]
        return [
            one.where((one["time"] > time) | (one["time"] == time) & (one["order"] > order)) for one in chunks
        ]

    def forget(self, models: list[int]) -> None:
        self.settle()
        for model in models:
            self.pairs.pop(model, None)
            self.rejected.pop(model, None)
        self.held = self.held.where(~np.isin(model_of(self.held.keys), models))


def _newest_of(times: Array, places: Array, count: int) -> Array:
    """Leave out, without sorting, the places of rows that `count` newer ones push out at once."""
    if len(places) <= count:
        return places
    times = times[places]
    return places.compress(times >= np.partition(times, -count)[-count])
