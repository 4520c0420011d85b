"""A monitor's counts at one moment. It is immutable, so it is scored without holding up the stream."""

from dataclasses import dataclass

from streameval.core.losses.bursts import Burst
from streameval.core.losses.causes import Cause, Withheld
from streameval.core.sums.tally import Tally
from streameval.core.tasks.task import Task


@dataclass(frozen=True)
class Snapshot:
    now_ms: int
    task: Task  # only what never changes in it may be used
    models: dict[int, tuple[str, str]]  # name and version, by code
    classes: dict[int, str]
    slices: dict[int, tuple[str, str]]  # slice and value, by code
    thresholds: dict[float, int | None]  # the code of each that is no edge of a bin
    weighted: bool
    windows: dict[str, Tally]
    coverage: dict[str, float]  # of time windows
    slice_coverage: dict[str, dict[str, float]]  # the same for each slice
    history: dict[int, Tally]  # by the start of each bucket, oldest first
    spans_ms: dict[int, tuple[int, int]]  # the times of each model's first and last pair
    departed: Tally  # the pairs that have left the history
    withheld: dict[tuple[int, str], list[Withheld]]  # by model and window
    unjudged: dict[int, list[Cause]]  # by model: why its new pairs are kept from the history
    lost_labels: list[Burst]  # that may have spoilt pairs in the history
    refilling: bool = False
