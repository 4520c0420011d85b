"""Describes the fields that are wanted from a file, and matches them to its columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from streameval.config.spelling import quoted
from streameval.decode.batch import Fault, RawBatch
from streameval.decode.cells import Cells
from streameval.decode.rows import RowMaker
from streameval.errors import InputError
from streameval.kernels.arrays import Array

MAX_LISTED_NAMES = 20


@dataclass(frozen=True)
class Need:
    """The file must have one of these paths."""

    paths: tuple[str, ...]
    fix: str


@dataclass(frozen=True)
class Request:
    topic: str  # the monitor's name for this input
    paths: list[str]
    rows: RowMaker
    needs: list[Need]
    ids: set[str]
    numbers: set[str]  # scores, weights and classes, which may be written with a decimal comma
    times: set[str]
    weights: set[str]

    def match(self, names: Sequence[str], file: str) -> dict[str, int]:
        """The place among `names` of each path that is there: as spelt, or else in any letter case."""
        places = {}
        for path in self.paths:
            found = [at for at, name in enumerate(names) if name == column_name(path)] or [
                at for at, name in enumerate(names) if folded(name) == folded(column_name(path))
            ]
            if len(found) > 1:
                raise InputError(f"{file} has {len(found)} columns named {quoted(path)}: rename all but one")
            if found:
                places[path] = found[0]
        return places

    def insist(self, found: Collection[str], names: Sequence[str], file: str) -> None:
        for need in self.needs:
            if not any(path in found for path in need.paths):
                wanted = [column_name(path) for path in need.paths]
                missing = " or ".join(map(quoted, wanted))
                raise InputError(f"{file} has no column {missing}. {_offer(wanted[0], names)} {need.fix}")

    def batch(self, lines: Array, cells: dict[str, Cells], faults: Sequence[Fault] = ()) -> RawBatch:
        size = len(lines)
        absent = Cells.missing(size)
        every = {path: cells.get(path, absent) for path in self.paths}
        partitions, present = np.zeros(size, np.int64), np.ones(size, np.bool_)
        return RawBatch(self.topic, partitions, lines, None, every, present, list(faults))


def column_name(path: str) -> str:
    return path.replace("\\.", ".")


def folded(name: str) -> str:
    return name.strip().casefold()


def _offer(wanted: str, names: Sequence[str]) -> str:
    spellings = {folded(name): name for name in names if name}
    near = [quoted(spellings[name]) for name in get_close_matches(folded(wanted), spellings)]
    listed = ", ".join(map(quoted, list(spellings.values())[:MAX_LISTED_NAMES])) or "none"
    more = ", …" if len(spellings) > MAX_LISTED_NAMES else ""
    return (f"Did you mean {' or '.join(near)}? " if near else "") + f"It has {listed}{more}."
