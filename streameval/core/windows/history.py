"""
Sums of the last day or more, in buckets that widen with age.

    |-------|-------|---|---|---|---|-|-|-|-|-|-|-|-|   now

There is an edge at each of the last few multiples of 1 s, 2 s, 4 s and so on. Edges only ever disappear,
so buckets only ever merge, and about 80 of them span a day.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streameval.core.saving import Archive, Json, load_buckets, save_buckets
from streameval.core.sums import keys
from streameval.core.sums.kinds import IN_HISTORY, Kind
from streameval.core.sums.tally import Tally
from streameval.kernels.arrays import Array
from streameval.kernels.jit import kernel

FINEST_MS = 1000
EDGES_A_LEVEL = 8
MAX_EDGES = 256


@kernel
def fill_edges(now_ms: int, length_ms: int, edges: Array) -> int:
    """Write the edges at the end of `edges`, oldest first, and return where they begin."""
    at, step = len(edges) - 1, FINEST_MS
    edges[at] = now_ms // step * step
    while edges[at] > now_ms - length_ms:
        if edges[at] <= now_ms - EDGES_A_LEVEL * step and edges[at] % (2 * step) == 0:
            step *= 2
        else:
            edges[at - 1] = edges[at] - step
            at -= 1
    return at


class History:
    def __init__(self, length_ms: int, kinds: tuple[Kind, ...] = IN_HISTORY, sliced: bool = False) -> None:
        self.length_ms, self.kinds, self._sliced = length_ms, kinds, sliced
        self.buckets: dict[int, Tally] = {}

    def position(self, now_ms: int) -> tuple[int, ...]:
        """The edges are the same for as long as this is."""
        return now_ms // FINEST_MS, (now_ms - self.length_ms) // FINEST_MS

    def edges(self, now_ms: int) -> Array:
        edges = np.empty(MAX_EDGES, np.int64)
        return edges[fill_edges(now_ms, self.length_ms, edges) :]

    def update(self, arrivals: Iterable[tuple[int, Tally]], now_ms: int) -> None:
        timed = [*self.buckets.items(), *((time, self._wanted(tally)) for time, tally in arrivals)]
        edges, merged = self.edges(now_ms), defaultdict(list)
        places = np.searchsorted(edges, [time for time, _ in timed], "right") - 1
        for place, (_, tally) in zip(places.tolist(), timed, strict=True):
            if place >= 0 and len(tally):
                merged[int(edges[place])].append(tally)
        self.buckets = {start: Tally.sum(merged[start]) for start in sorted(merged)}

    def _wanted(self, tally: Tally) -> Tally:
        wanted = keys.of_kinds(tally.keys, *self.kinds)
        return tally.where(wanted if self._sliced else wanted & (keys.slice_of(tally.keys) == 0))

    def forget(self, models: list[int]) -> None:
        self.buckets = {start: tally.without_models(models) for start, tally in self.buckets.items()}

    def save(self, archive: Archive) -> Json:
        return {"buckets": save_buckets(self.buckets, archive)}

    def restore(self, saved: Json, archive: Archive) -> None:
        self.buckets = load_buckets(saved["buckets"], archive)


def floored(times: Array, edges: Array) -> Array:
    """The last of the sorted `edges` at or before each time."""
    floors = np.empty(len(times), np.int64)
    first, last = np.searchsorted(edges, [times.min(), times.max()], "right")
    if first == last:
        floors.fill(edges[first - 1])
    else:
        _floor_to_edges(times, edges, floors)
    return floors


@kernel
def _floor_to_edges(times: Array, edges: Array, floors: Array) -> None:
    """Neighbours mostly share their edge."""
    low = 0
    for i in range(len(times)):
        if times[i] < edges[low] or (low + 1 < len(edges) and times[i] >= edges[low + 1]):
            low, high = 0, len(edges)
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if edges[middle] <= times[i] else (low, middle)
        floors[i] = edges[low]
