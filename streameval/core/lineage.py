"""When a model version really began, and whether another has replaced it."""

from itertools import pairwise

import numpy as np

from streameval.core.columns import FOREVER
from streameval.core.history import FINEST_MS
from streameval.core.snapshot import Snapshot
from streameval.core.sums import pairs_by_model

# A silence is one of at least this long, and of this many of a version's usual gaps.
SILENCE_MS, SILENCE_GAPS = 60_000, 20
# Strays, such as a test or an event with a stale time, are this few or this share of a version's pairs.
STRAY_PAIRS, STRAY_SHARE = 3, 0.05


def fell_silent(first_ms: int, last_ms: int, events: float, until_ms: int) -> bool:
    """For a version that had these events between the first two times, and none from then on."""
    return _is_silence(until_ms - last_ms, events, last_ms - first_ms)


def _is_silence(length_ms: float, events: float, busy_ms: float) -> bool:
    return length_ms > SILENCE_MS and length_ms * events > SILENCE_GAPS * busy_ms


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
            if _is_silence(
                times[after] - _end_ms(times, stray, snapshot.now_ms),
                so_far[-1] - so_far[stray],
                last_ms - times[after],
            ):
                began_ms[model] = min(last_ms, _end_ms(times, after, snapshot.now_ms))  # at the latest
    return began_ms


def _end_ms(starts: list[int], bucket: int, now_ms: int) -> int:
    """Empty buckets are left out, but none is longer than a quarter of its age."""
    return min(starts[bucket + 1], starts[bucket] + (now_ms - starts[bucket]) // 4 + FINEST_MS) - 1
