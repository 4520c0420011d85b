"""Defines intake: whether each event of a batch was accepted, and if not, why."""

from dataclasses import dataclass

from streameval.decode.batch import Side
from streameval.kernels.arrays import Array


@dataclass(frozen=True)
class Intake:
    """The events that were meant for one side of a monitor, accepted or not."""

    side: Side
    times: Array
    models: Array  # `NO_MODEL` for a label, and for an event that cannot be read that far
    reasons: Array  # uint8 codes

    def where(self, keep: Array) -> "Intake":
        if keep.all():
            return self
        return Intake(self.side, self.times[keep], self.models[keep], self.reasons[keep])
