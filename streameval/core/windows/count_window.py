"""
Count windows: the N newest pairs of each model, by time and then offset.

Pairs wait unsorted until someone looks or enough have gathered. Sorting them in, or taking corrected
ones out, rewrites only the chunks that they fall in, whatever N is and however many share a time.

A window never holds a pair that is older than one it has let go. If corrections use up its spare rows, it
holds fewer than N until new pairs come.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

import numpy as np

from streameval.core.saving import Archive, Json, load_chunk, save_chunk
from streameval.core.sums.tallier import Tallier
from streameval.core.sums.tally import Tally
from streameval.kernels.arrays import NEVER, Array, runs
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import Columns

CHUNK_ROWS = 4096  # a chunk is split at twice this
MIN_WAITING_ROWS = 1 << 17
SPARE_ROWS = 256  # kept beyond N, to move up when a correction takes a pair out or dates it earlier
SIGN_BIT = np.int64(-1 << 63)


class Newest:
    """The newest rows of one model: sorted, in immutable chunks, oldest first."""

    def __init__(self, chunks: Sequence[Columns] = (), let_go_ms: int = NEVER) -> None:
        self.let_go_ms = let_go_ms  # the time of the newest row that was trimmed
        self.chunks = list(chunks)
        self.size = sum(chunk.size for chunk in chunks)

    def insert(self, rows: Columns) -> None:
        self.size += rows.size
        rows = rows.take(np.lexsort((rows["order"], rows["time"])))
        cuts = [0, *np.searchsorted(_sort_keys(rows), _edge_keys(self.chunks, -1)).tolist()]
        chunks = []
        for chunk, (start, end) in zip(self.chunks, pairwise(cuts), strict=True):
            chunks += _merged(chunk, rows.take(slice(start, end))) if start < end else [chunk]
        self.chunks = _without_slivers(chunks + _chunked(rows, np.arange(cuts[-1], rows.size)))

    def remove(self, rows: Columns) -> list[Columns]:
        """Take out one held row that is equal to each of `rows`, if there is one. Returns those."""
        rows = rows.take(np.lexsort((rows["order"], rows["time"])))
        keys, unmet, removed = _sort_keys(rows), np.ones(rows.size, np.bool_), []
        starts = np.searchsorted(keys, _edge_keys(self.chunks, 0), "left")
        ends = np.searchsorted(keys, _edge_keys(self.chunks, -1), "right")
        for number in np.flatnonzero(starts < ends).tolist():
            chunk = self.chunks[number]
            sought = starts[number] + np.flatnonzero(unmet[starts[number] : ends[number]])
            gone, met = _match(chunk, rows.take(sought))
            if met:
                unmet[sought[met]] = False
                removed.append(chunk.where(gone))
                self.chunks[number] = chunk.where(~gone)
        self.chunks = _without_slivers(self.chunks)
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
        behind = 0
        for chunk in takewhile(lambda chunk: chunk["time"][0] < self.let_go_ms, self.chunks):
            behind += int(np.searchsorted(chunk["time"], self.let_go_ms))
        size = min(size, self.size - behind)
        dropped = self.oldest(self.size - size)
        if dropped:
            self.let_go_ms = max(self.let_go_ms, int(dropped[-1]["time"][-1]))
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
                # One more than fits, so that trimming sees the newest of those that do not.
                added.append(rows.take(_newest_of(rows["time"], coming, self._capacity + len(going) + 1)))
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
        self.held = self.held.without_models(models)

    def save(self, archive: Archive) -> Json:
        self.settle()
        pairs, rejected = (
            [
                [model, [save_chunk(one, archive) for one in newest.chunks], newest.let_go_ms]
                for model, newest in held.items()
            ]
            for held in (self.pairs, self.rejected)
        )
        return {"size": self.size, "pairs": pairs, "rejected": rejected}

    def restore(self, saved: Json, archive: Archive) -> None:
        self.pairs, self.rejected = (
            {
                model: Newest([load_chunk(one, archive) for one in chunks], let_go_ms)
                for model, chunks, let_go_ms in saved[kind]
            }
            for kind in ("pairs", "rejected")
        )
        self.held = self._tallier.tally([chunk for newest in self.pairs.values() for chunk in newest.chunks])


def _newest_of(times: Array, places: Array, count: int) -> Array:
    """Leave out, without sorting, the places of rows that `count` newer ones push out at once."""
    if len(places) <= count:
        return places
    times = times[places]
    return places.compress(times >= np.partition(times, -count)[-count])


def _sort_keys(rows: Columns) -> Array:
    """Time and order as one string of bytes that sorts as they do, since NumPy searches by a single key."""
    words = np.empty((rows.size, 2), ">i8")
    words[:, 0], words[:, 1] = rows["time"] ^ SIGN_BIT, rows["order"] ^ SIGN_BIT
    return words.view("S16").ravel()


def _edge_keys(chunks: list[Columns], row: int) -> Array:
    """The sort key of that row of each chunk."""
    edges = {name: np.array([chunk[name][row] for chunk in chunks], np.int64) for name in ("time", "order")}
    return _sort_keys(Columns(edges))


def _merged(chunk: Columns, rows: Columns) -> list[Columns]:
    """Both are sorted, which makes a stable sort one pass."""
    both = Columns.concatenate([chunk, rows])
    return _chunked(both, np.argsort(_sort_keys(both), kind="stable"))


def _chunked(rows: Columns, places: Array) -> list[Columns]:
    return [rows.take(part) for part in np.array_split(places, max(1, len(places) // CHUNK_ROWS))]


def _match(chunk: Columns, rows: Columns) -> tuple[Array, list[int]]:
    """Pair off equal rows. Returns those that found a partner: a mask of `chunk`, and places in `rows`."""
    held, sought = _sort_keys(chunk), np.unique(_sort_keys(rows))
    starts, ends = (np.searchsorted(held, sought, side).tolist() for side in ("left", "right"))
    # The pairs that one label makes share a key, so the other columns decide.
    candidates = np.array([place for span in map(range, starts, ends) for place in span], np.int64)
    names = [name for name in chunk if name in rows]
    places = defaultdict(list)
    for place, bits in zip(candidates.tolist(), _bits(chunk.take(candidates), names), strict=True):
        places[bits].append(place)
    gone, met = np.zeros(chunk.size, np.bool_), []
    for row, bits in enumerate(_bits(rows, names)):
        if equal := places.get(bits):
            gone[equal.pop()] = True
            met.append(row)
    return gone, met


def _bits(rows: Columns, names: list[str]) -> Iterator[tuple[int, ...]]:
    """Each row as integers, so that NaN equals NaN, and 0.0 differs from -0.0."""
    return zip(*(rows[name].view(f"u{rows[name].itemsize}").tolist() for name in names), strict=True)


def _without_slivers(chunks: list[Columns]) -> list[Columns]:
    """Join neighbours that fit in one chunk, or there could be as many chunks as rows."""
    joined: list[Columns] = []
    for chunk in (chunk for chunk in chunks if chunk.size):
        if joined and joined[-1].size + chunk.size <= CHUNK_ROWS:
            joined[-1] = Columns.concatenate([joined[-1], chunk])
        else:
            joined.append(chunk)
    return joined
