"""Lists the reasons for which an event can be rejected."""

from enum import StrEnum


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
