"""
Remembers what the last look at a monitor found, so that a verdict near its threshold does not flicker.

Snapshots are judged outside the monitor's lock, and perhaps several shards' as one. So this is the one part
of a snapshot that its readers change. It goes by names, which all shards share, and each change is one
assignment.
"""

from enum import StrEnum, auto
from typing import Any, NamedTuple

from streameval.core.saving import Json

Series = tuple[str, str, str]  # model, class and rate
Place = tuple[str, str, str]  # model, version and window


class Drop(NamedTuple):
    before: float
    since: float
    began_ms: int
    flagged_ms: int  # when it was first seen, or last seen to deepen
    provisional: bool


class Stage(StrEnum):
    STANDING = auto()
    REPLACED = auto()  # it stood when its version was
    RECOVERED = auto()


class KnownDrop(NamedTuple):
    drop: Drop
    level_since_ms: int  # where the level began that a further fall is measured from
    trials: float  # since it began
    seen_ms: int  # until when it is known to have lasted
    confined: bool  # to its version, so that a successor must show it in its own labels
    stage: Stage


class Standing:
    def __init__(self) -> None:
        self.drops: dict[Series, dict[str, KnownDrop]] = {}  # by version
        self.biased: dict[Place, list[str]] = {}  # the figures that late or selective labels have moved

    def note_biased(self, place: Place, figures: list[str]) -> None:
        if figures:
            self.biased[place] = figures
        else:
            self.biased.pop(place, None)

    def keep_only(self, models: set[tuple[str, str]]) -> None:
        self.biased = {place: figures for place, figures in self.biased.copy().items() if place[:2] in models}

    def save(self) -> Json:
        drops = [[series, list(known.items())] for series, known in self.drops.copy().items()]
        return {"drops": drops, "biased": list(self.biased.copy().items())}

    def restore(self, saved: Json) -> None:
        self.drops = {
            tuple(series): {version: _restored(*one) for version, one in known}
            for series, known in saved["drops"]
        }
        self.biased = {tuple(place): figures for place, figures in saved["biased"]}


def _restored(drop: list[Any], *rest: Any) -> KnownDrop:
    known = KnownDrop(Drop(*drop), *rest)
    return known._replace(stage=Stage(known.stage))
