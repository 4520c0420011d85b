"""A monitor's counts at one moment. It is immutable, so it is scored without holding up the stream."""

from dataclasses import dataclass

from streameval.core.tally import Tally


@dataclass(frozen=True)
class Snapshot:
    binary: bool
    models: dict[int, tuple[str, str]]  # name and version, by code
    classes: dict[int, str]
    windows: dict[str, Tally]
    coverage: dict[str, float]  # of time windows
    history: dict[int, Tally]  # by the start of each bucket, oldest first
    spans_ms: dict[int, tuple[int, int]]  # the times of each model's first and last pair
    refilling: bool = False
