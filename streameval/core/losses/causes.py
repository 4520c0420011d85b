"""Every cause for which a figure is withheld, and the one message that all outputs give for it."""

from enum import StrEnum
from typing import NamedTuple

from streameval.decode.batch import Side
from streameval.decode.reasons import Reason

RATIOS = ("accuracy", "precision", "recall", "f1")
SCORES = "scores"  # all figures from scores


class Cause(StrEnum):
    """The values of the `cause` label."""

    REFILLING = "refilling"
    BACKLOG = "backlog"
    REJECTED_EVENTS = "rejected_events"
    LOST_LABELS = "lost_labels"
    LOST_PREDICTIONS = "lost_predictions"
    REUSED_IDS = "reused_ids"
    NO_SHARED_CLASS = "no_shared_class"
    LABEL_DELAY = "label_delay"
    SELECTIVE_LABELS = "selective_labels"
    UNUSABLE_SCORES = "unusable_scores"
    CONTRADICTING_SCORES = "contradicting_scores"


class Withheld(NamedTuple):
    cause: Cause
    message: str
    figures: tuple[str, ...] = (*RATIOS, SCORES)  # those that the cause can bias

    @property
    def sentence(self) -> str:
        if SCORES not in self.figures:
            return f"{', '.join(self.figures)} {'are' if self.figures[1:] else 'is'} withheld: {self.message}"
        return (
            f"{'figures from scores' if self.figures == (SCORES,) else 'ratios'} are withheld: {self.message}"
        )


REFILLING = Withheld(Cause.REFILLING, "the window is still being refilled from Kafka")
BACKLOG = Withheld(
    Cause.BACKLOG,
    "some partitions have been read less far than others, so the window is no fair sample. That ends when "
    "the backlog is read; if it grows, give the daemon more CPU or set `kafka.scale_out`",
)
LABELS_DELETED = Withheld(
    Cause.LOST_LABELS,
    "Kafka deleted labels before they were read, and `labels.default` stood in for them. "
    "Keep `labels.topic` for longer than `labels.wait`, the longest window and any downtime",
)
LABELS_REJECTED = Withheld(
    Cause.LOST_LABELS,
    "labels of the window's predictions were rejected, and `labels.default` stood in for them. "
    "Correct `labels.fields`, `labels.where` or the monitor's classes",
)
READ_APART = Withheld(
    Cause.LOST_LABELS,
    "predictions and their labels were read too far apart to pair, as after a backfill, and `labels.default` "
    "stood in for the labels. Raise `labels.grace` above the age of what is backfilled",
)
PREDICTIONS_DELETED = Withheld(
    Cause.LOST_PREDICTIONS,
    "Kafka deleted some of the window's predictions before they were read. "
    "Keep `topic` for longer than `labels.wait`, the longest window and any downtime",
)
PREDICTIONS_REJECTED = Withheld(
    Cause.LOST_PREDICTIONS,
    "more than 5% of the predictions whose wait ended in this window had been rejected. "
    "Correct `fields`, `where` or the monitor's classes",
)
REUSED_IDS = Withheld(
    Cause.REUSED_IDS,
    "predictions that share an id disagree, so ids seem to be used again and labels meet the wrong "
    "prediction. Shorten `labels.wait` and `labels.grace`, or point `fields.id` at a unique id",
)
NO_SHARED_CLASS = Withheld(
    Cause.NO_SHARED_CLASS,
    "labels and predictions have never had a class in common, so they seem to name them differently. "
    "Point `fields.prediction` and the label's field at values that are spelt alike",
)
CLASSES_REJECTED = Withheld(
    Cause.REJECTED_EVENTS,
    "more than 5% of the window's events were rejected for their class or score. "
    "Check `classes`, `positive`, `negative` and `score_range`",
)
PAIRS_REJECTED = Withheld(
    Cause.REJECTED_EVENTS,
    "more than 5% of the window's labels are for predictions that had been rejected. "
    "Check the model's scores, `fields.prediction`, `fields.score` and `fields.weight`",
)
LABEL_DELAY = Withheld(
    Cause.LABEL_DELAY,
    "the labels of some outcomes come sooner than others, so the window's pairs are no fair sample. "
    "Go by the estimate. If only some outcomes get a label, set `labels.default`",
)
SELECTIVE_LABELS = Withheld(
    Cause.SELECTIVE_LABELS,
    "one predicted class gets far more labels than the other, so the window's pairs are no fair sample. "
    "Set `labels.default` if no label means a negative, or label a sample and set `fields.weight`",
)
UNUSABLE_SCORES = Withheld(
    Cause.UNUSABLE_SCORES,
    "more than 1% of the window's scores were not numbers within `score_range`",
    (SCORES,),
)
CONTRADICTING_SCORES = Withheld(
    Cause.CONTRADICTING_SCORES,
    "events predicted negative often score above those predicted positive, as when the score is the "
    "confidence in the predicted class. Point `fields.score` at the positive class's probability",
    (SCORES,),
)

# The keys to check. `{side}` stands for `labels.` where a label was rejected.
_KEYS = {
    Reason.MALFORMED: "`{side}format` and `{side}where`",
    Reason.CORRUPT_BATCH: "the producers of `{side}topic`",
    Reason.MISSING_LABEL: "`labels.fields.label` and `labels.where`",
    Reason.MISSING_PREDICTION: "`fields.prediction`, `fields.score` and `where`",
    Reason.MISSING_ID: "`{side}fields.id` and `{side}where`",
    Reason.UNKNOWN_CLASS: "`classes`, `positive` and `negative`",
    Reason.BAD_SCORE: "the model's scores, `fields.score` and `score_range`",
    Reason.BAD_WEIGHT: "`fields.weight`",
    Reason.BAD_MODEL: "`fields.model` and `fields.version`",
    Reason.BAD_TIMESTAMP: "`{side}fields.timestamp`",
    Reason.FUTURE_TIMESTAMP: "the producer's clock and `{side}fields.timestamp`",
    Reason.WRONG_PARTITION: "the records' keys, or turn `kafka.scale_out` off",
    Reason.CLASS_LIMIT: "the class fields and `limits.classes`",
    Reason.MODEL_LIMIT: "`fields.model`, `fields.version` and `limits.models`",
    Reason.ID_LIMIT: "`{side}fields.id`, `labels.wait`, `labels.sample` and `limits.ids`",
}


def rejected(side: Side, commonest: Reason) -> Withheld:
    events, prefix = ("labels", "labels.") if side is Side.LABEL else ("events", "")
    return Withheld(
        Cause.REJECTED_EVENTS,
        f"more than 5% of the window's {events} were rejected, most as {commonest}. "
        f"Check {_KEYS[commonest].format(side=prefix)}",
    )


_OF_LABELS = {PAIRS_REJECTED, *(rejected(Side.LABEL, reason) for reason in Reason)}


def biases_predictions(withheld: Withheld) -> bool:
    """Whether it also spoils the figures that need no label."""
    return (
        withheld.cause in (Cause.REFILLING, Cause.BACKLOG, Cause.REJECTED_EVENTS)
        and withheld not in _OF_LABELS
    )
