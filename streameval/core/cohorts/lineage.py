"""Finds when each version of one model began to serve, and which version it took over from."""

from functools import cache
from itertools import pairwise

import numpy as np

from streameval.core.lifetimes import fell_silent, is_silence
from streameval.kernels.arrays import Array

# Strays, such as a test or an event with a stale time, are this few or this share of a version's predictions.
STRAY_PREDICTIONS, STRAY_SHARE = 3, 0.05
HEAD_START_MS = 60_000  # versions that run side by side started together, unless one was this much earlier


class Lineage:
    def __init__(
        self, spans: dict[int, tuple[int, int, int]], volumes: Array, edges_ms: Array, heirs: set[int]
    ) -> None:
        """
        `volumes` has a row for each of `spans`, and a column for each bucket between `edges_ms`.
        The `heirs` hold their ancestors' cohorts themselves.
        """
        self._codes, self._heirs, self._starts_ms = list(spans), heirs, edges_ms[:-1]
        self._first_ms, self._last_ms, self._counts = np.array(list(spans.values())).T
        self._began_ms = np.array(
            [_beginning(*span[:2], own, edges_ms) for span, own in zip(spans.values(), volumes, strict=True)]
        )
        # For each version and bucket: its volume so far, and the last bucket so far in which it had any.
        self._volumes = volumes.cumsum(axis=1)
        self._last_active = np.maximum.accumulate(
            np.where(volumes > 0, np.arange(volumes.shape[1]), -1), axis=1
        )
        self._predecessor = cache(self._find_predecessor)

    def began_ms(self, code: int) -> int:
        return int(self._began_ms[self._codes.index(code)])

    def ancestors(self, code: int) -> dict[int, int]:
        """Oldest first, each with the time at which the next one began."""
        place, found = self._codes.index(code), []
        while (earlier := self._predecessor(place)) is not None:
            found.append((self._codes[earlier], int(self._began_ms[place])))
            place = earlier
        return dict(reversed(found))

    def runs_beside_predecessor(self, code: int) -> bool:
        earlier = self._predecessor(self._codes.index(code))
        return earlier is not None and not self._replaced(earlier)

    def _replaced(self, place: int) -> bool:
        began_ms = max(self._began_ms.item(place), self._starts_ms.item(0))
        return fell_silent(
            began_ms, self._last_ms.item(place), self._counts.item(place), int(self._last_ms.max())
        )

    def _find_predecessor(self, place: int) -> int | None:
        """The one that was serving when it began, or else the last to have served."""
        began_ms = self._began_ms[place]
        bucket = int(np.searchsorted(self._starts_ms, began_ms, "right")) - 1
        if bucket < 0 or self._codes[place] in self._heirs:
            return None
        earlier = self._began_ms <= began_ms - HEAD_START_MS
        # After a quiet night, the first predictions of one of two that started together can pass for strays.
        together = np.abs(self._first_ms - self._first_ms[place]) < HEAD_START_MS
        for other in np.flatnonzero(earlier & together).tolist():
            earlier[other] = self._replaced(other)
        earlier |= (self._began_ms < began_ms) & (self._last_ms <= began_ms)
        last_active = np.where(earlier, self._last_active[:, bucket], -1)
        if last_active.max() < 0:
            return None
        # One old bucket can hold many versions that followed each other.
        latest = np.flatnonzero(last_active == last_active.max())
        served_until_ms = np.minimum(self._last_ms[latest], began_ms)
        latest = latest[served_until_ms >= self._began_ms[latest].max()]
        return int(latest[self._volumes[latest, bucket].argmax()])


def _beginning(first_ms: int, last_ms: int, volumes: Array, edges_ms: Array) -> int:
    """A version's first real traffic: its first prediction, unless a silence follows a few strays."""
    began_ms, so_far = first_ms, volumes.cumsum()
    for stray, after in pairwise(np.flatnonzero(volumes > 0).tolist()):
        if so_far[stray] > max(STRAY_PREDICTIONS, STRAY_SHARE * so_far[-1]):
            break
        resumed_ms = edges_ms.item(after)
        if is_silence(
            resumed_ms - edges_ms.item(stray + 1), so_far[-1] - so_far[stray], last_ms - resumed_ms
        ):
            began_ms = min(last_ms, edges_ms.item(after + 1) - 1)  # at the latest
    return began_ms
