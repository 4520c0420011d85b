"""
Confusion counts of the last day or more, in buckets that widen with age.

    |-------|-------|---|---|---|---|-|-|-|-|-|-|-|-|   now

There is an edge at each of the last few multiples of 1 s, 2 s, 4 s and so on. Edges only ever disappear,
so buckets only ever merge, and about 80 of them span a day.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streameval.core import keys
from streameval.core.columns import Array
from streameval.core.jit import kernel
from streameval.core.tally import Tally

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
    def __init__(self, length_ms: int) -> None:
        self.length_ms = length_ms
        self.buckets: dict[int, Tally] = {}

    def edges(self, now_ms: int) -> Array:
        edges = np.empty(MAX_EDGES, np.int64)
        return edges[fill_edges(now_ms, self.length_ms, edges) :]

    def update(self, arrivals: Iterable[tuple[int, Tally]], now_ms: int) -> None:
        timed = [*self.buckets.items(), *((time, _whole_models(tally)) for time, tally in arrivals)]
        edges, merged = self.edges(now_ms), defaultdict(list)
        places = np.searchsorted(edges, [time for time, _ in timed], "right") - 1
        for place, (_, tally) in zip(places.tolist(), timed, strict=True):
            if place >= 0 and len(tally):
                merged[int(edges[place])].append(tally)
        self.buckets = {start: Tally.sum(merged[start]) for start in sorted(merged)}

    def forget(self, models: list[int]) -> None:
        self.buckets = {
            start: tally.where(~np.isin(keys.model_of(tally.keys), models))
            for start, tally in self.buckets.items()
        }


def _whole_models(tally: Tally) -> Tally:
    confusion = (keys.kind_of(tally.keys) <= keys.Kind.SQUARES) & (keys.slice_of(tally.keys) == 0)
    return tally.where(confusion & (keys.model_of(tally.keys) != keys.ALL_LABELS))
