"""All the time windows of one monitor."""

from streameval.core.saving import Archive, Json, load_buckets, save_buckets
from streameval.core.sums.tally import Tally
from streameval.core.windows.retirement import Retirements
from streameval.core.windows.time_window import TimeWindow


class TimeWindows:
    def __init__(self, lengths_ms: list[int]) -> None:
        self.by_length = {length_ms: TimeWindow(length_ms) for length_ms in lengths_ms}
        self._retired = Retirements(lengths_ms)

    @property
    def reach_ms(self) -> int:
        """The age of the oldest pair that any of them could hold."""
        return max((window.length_ms + window.step_ms for window in self.by_length.values()), default=0)

    def update(self, arrivals: list[tuple[int, Tally]], now_ms: int) -> None:
        for length_ms in self._retired.take_expired(now_ms):
            del self.by_length[length_ms]
        for window in self.by_length.values():
            window.update(arrivals, now_ms)

    def save(self, archive: Archive) -> list[Json]:
        return [
            {
                "length_ms": length_ms,
                "since_ms": window.since_ms,
                "buckets": save_buckets(window.buckets, archive),
                "retired_ms": self._retired.since_ms.get(length_ms),
            }
            for length_ms, window in self.by_length.items()
        ]

    def restore(self, saved: list[Json], archive: Archive, saved_ms: int) -> None:
        """A window that the config has gained starts empty."""
        for new in self.by_length.values():
            new.since_ms = saved_ms + 1
        for one in saved:
            window = self.by_length[one["length_ms"]] = TimeWindow(one["length_ms"], one["since_ms"])
            window.buckets = load_buckets(one["buckets"], archive)
            window.total = Tally.sum(window.buckets.values())
            self._retired.note_saved(window.length_ms, one["retired_ms"] or saved_ms)
