"""Finds when each model version began to serve, ignoring stray early events."""

from itertools import pairwise

import numpy as np

from streameval.core.lifetimes import is_silence
from streameval.core.snapshot import Snapshot
from streameval.core.sums.lookup import pairs_by_model
from streameval.core.windows.history import FINEST_MS
from streameval.kernels.arrays import FOREVER

# Strays, such as a test or an event with a stale time, are this few or this share of a version's pairs.
STRAY_PAIRS, STRAY_SHARE = 3, 0.05


def beginnings(snapshot: Snapshot) -> dict[int, int]:
    """Each version's first real traffic: its first pair, unless a silence follows a few strays."""
    starts = list(snapshot.history)
    volumes = [pairs_by_model(one, weighted=False) for one in (snapshot.departed, *snapshot.history.values())]
    began_ms = {}
    for model, (first_ms, last_ms) in snapshot.spans_ms.items():
        began_ms[model], times = first_ms, [first_ms, *starts, FOREVER]
        own = np.array([volume.get(model, 0) for volume in volumes])
        active, so_far = np.flatnonzero(own > 0).tolist(), own.cumsum()
        for stray, after in pairwise(active):
            if so_far[stray] > max(STRAY_PAIRS, STRAY_SHARE * so_far[-1]):
                break
            if is_silence(
                times[after] - _end_ms(times, stray, snapshot.now_ms),
                so_far[-1] - so_far[stray],
                last_ms - times[after],
            ):
                began_ms[model] = min(last_ms, _end_ms(times, after, snapshot.now_ms))  # at the latest
    return began_ms


def _end_ms(starts: list[int], bucket: int, now_ms: int) -> int:
    """Empty buckets are left out, but none is longer than a quarter of its age."""
    return min(starts[bucket + 1], starts[bucket] + (now_ms - starts[bucket]) // 4 + FINEST_MS) - 1
