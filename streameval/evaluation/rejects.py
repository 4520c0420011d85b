"""The rows of files that could not be counted: how many, and the first few of each kind."""

from dataclasses import dataclass, field

from streameval.core.columns import Array
from streameval.events.batch import Fault

MAX_LISTED_LINES = 10


@dataclass
class _Kind:
    cause: str  # of the first row
    rows: int = 0
    lines: list[int] = field(default_factory=list)


class Rejects:
    def __init__(self) -> None:
        self._kinds: dict[tuple[str, str, str, str], _Kind] = {}

    def add(self, file: str, unit: str, lines: Array, faults: list[Fault]) -> None:
        for fault in faults:
            subject = "" if not fault.field else f"column {fault.field!r}: "
            # Malformed rows have no field, and differ by their cause.
            key = file, unit, fault.reason, subject or fault.cause
            kind = self._kinds.setdefault(key, _Kind(subject + fault.cause))
            kind.rows += len(fault.rows)
            kind.lines += lines[fault.rows[: MAX_LISTED_LINES - len(kind.lines)]].tolist()

    def describe(self) -> list[str]:
        described = []
        for (file, unit, reason, _), kind in self._kinds.items():
            described.append(f"{file}, {unit} {kind.lines[0]}: {reason}: {kind.cause}")
            if others := ", ".join(f"{unit} {line}" for line in kind.lines[1:]):
                more = kind.rows - len(kind.lines)
                described.append(f"  also {reason}: {others}" + (f" and {more:,} more" if more else ""))
        return described
