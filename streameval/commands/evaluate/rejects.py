"""The rows of files that could not be counted: how many, and the first few of each kind."""

from streameval.decode.batch import Fault, RawBatch
from streameval.outputs.rejections import Rejection, RejectionTotal


class Rejects:
    def __init__(self) -> None:
        self._totals: dict[tuple[str, str, str, str], RejectionTotal] = {}

    def add(self, file: str, unit: str, batch: RawBatch, faults: list[Fault]) -> None:
        for fault in faults:
            # Malformed rows have no field, and differ by their cause.
            key = file, unit, fault.reason, fault.field or fault.cause
            total = self._totals.setdefault(key, RejectionTotal(Rejection.of_fault(batch, fault, 0)))
            total.add(batch.offsets[fault.rows], len(fault.rows))

    def describe(self) -> list[str]:
        described = []
        for (file, unit, reason, _), total in self._totals.items():
            first = total.first
            subject = f"column {first.field!r}: " if first.field else ""
            described.append(f"{file}, {unit} {first.offset}: {reason}: {subject}{first.cause}")
            if others := ", ".join(f"{unit} {line}" for line in total.offsets[1:]):
                more = total.events - len(total.offsets)
                described.append(f"  also {reason}: {others}" + (f" and {more:,} more" if more else ""))
        return described
