"""All the count windows of one monitor."""

from collections.abc import Iterable
from functools import partial

from streameval.core.accumulator import Accumulator
from streameval.core.saving import Archive, Json
from streameval.core.sums.tallier import Tallier
from streameval.core.sums.tally import Tally
from streameval.core.windows.count_window import CountWindow
from streameval.core.windows.retirement import Retirements
from streameval.kernels.arrays import NEVER
from streameval.normalise.columns import Columns


class CountWindows(Accumulator):
    name = "count_windows"

    def __init__(self, sizes: list[int], tallier: Tallier, corrections: bool) -> None:
        self._new_window = partial(CountWindow, tallier=tallier, corrections=corrections)
        self.by_size = {size: self._new_window(size) for size in sizes}
        self._retired = Retirements(sizes)
        self._now_ms = NEVER

    def add_pairs(self, pairs: Columns, now_ms: int) -> None:
        self._now_ms = now_ms
        for window in self.by_size.values():
            window.add(pairs)

    def bring_up_to(self, now_ms: int) -> None:
        self._now_ms = now_ms
        for size in self._retired.take_expired(now_ms):
            del self.by_size[size]
        for window in self.by_size.values():
            window.settle()

    def forget(self, models: list[int]) -> None:
        for window in self.by_size.values():
            window.forget(models)

    def held(self) -> Iterable[Tally]:
        return [window.held for window in self.by_size.values()]

    def save(self, archive: Archive) -> Json:
        windows = [
            window.save(archive) | {"retired_ms": self._retired.since_ms.get(size)}
            for size, window in self.by_size.items()
        ]
        return {"now_ms": self._now_ms, "windows": windows}

    def restore(self, saved: Json, archive: Archive) -> None:
        """A window that the config has gained starts empty."""
        self._now_ms = saved["now_ms"]
        for one in saved["windows"]:
            window = self.by_size[one["size"]] = self._new_window(one["size"])
            window.restore(one, archive)
            self._retired.note_saved(window.size, one["retired_ms"] or self._now_ms)
