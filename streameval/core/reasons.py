"""Why events are rejected, and what became of each event of a batch."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from streameval.core.columns import Array


class Reason(StrEnum):
    """The values of the `reason` label. Saved counts are numbered by this order, so add only at the end."""

    MALFORMED = "malformed"
    CORRUPT_BATCH = "corrupt_batch"
    MISSING_LABEL = "missing_label"
    MISSING_PREDICTION = "missing_prediction"
    MISSING_ID = "missing_id"
    UNKNOWN_CLASS = "unknown_class"
    BAD_SCORE = "bad_score"
    BAD_WEIGHT = "bad_weight"
    BAD_MODEL = "bad_model"
    BAD_TIMESTAMP = "bad_timestamp"
    FUTURE_TIMESTAMP = "future_timestamp"
    WRONG_PARTITION = "wrong_partition"
    CLASS_LIMIT = "class_limit"
    MODEL_LIMIT = "model_limit"
    ID_LIMIT = "id_limit"

    @property
    def code(self) -> int:
        return _REASONS.index(self) + 1

    @staticmethod
    def of(code: int) -> "Reason":
        return _REASONS[code - 1]


_REASONS = list(Reason)
ACCEPTED = 0  # in place of a reason's code
# Found before an event's label is looked at, so they befall events without one too.
BEFORE_LABEL = (Reason.MALFORMED.code, Reason.CORRUPT_BATCH.code)


class Role(IntEnum):
    """Without a join, an event that holds both sides counts as a prediction."""

    PREDICTION = 0
    LABEL = 1


@dataclass(frozen=True)
class Intake:
    """The events that were meant for one side of a monitor, accepted or not."""

    role: Role
    times: Array
    models: Array  # `keys.NO_MODEL` for a label, and for an event that cannot be read that far
    reasons: Array  # uint8 codes

    def where(self, keep: Array) -> "Intake":
        if keep.all():
            return self
        return Intake(self.role, self.times[keep], self.models[keep], self.reasons[keep])
