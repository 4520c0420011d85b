"""
Decides which pair a prediction makes with the labels that have its id.

The pair is a function of the remembered events and not of the order in which they came. A new event
therefore subtracts the pair as it was and adds it as it is. The same goes for a prediction's *answer*: its
label as soon as that is read, even where the pair must wait for `default`.
"""

from typing import Any

import numpy as np

from streameval.core.join.ledger import (
    DOUBT_SHIFT,
    HOLD_SHIFT,
    LABEL,
    SUPERSEDED,
    class_of,
    doubt_of,
    marks_of,
    newest_candidate,
    older,
)
from streameval.kernels.arrays import Array
from streameval.kernels.jit import inlined
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import PARTITION_BITS, Doubt

NO_DEFAULT, AS_PREDICTED, NO_PAIR = -1, -2, -1
CONTESTED, LABEL_REJECTED, LABEL_FORGOTTEN = map(int, Doubt)
MAX_LABELS, MAX_PREDICTIONS = 256, 2048  # of one id: a constant id must not make work quadratic
DELAY_EDGES_MS = (
    *(1000 * seconds for seconds in (1, 10, 60, 600, 3600, 21_600)),
    *(86_400_000 * days for days in (1, 3, 7, 30, 60, 90, 180)),
)

# One record of settings and progress, which kernels update in place.
STATE = np.dtype(
    [
        (name, "i8")
        for name in (
            *("wait_ms", "keep_ms", "default", "by_prediction", "limit", "first", "end", "saved_end"),
            "settled_ms",  # the wait is over for rows whose time plus `wait_ms` is before this
            *("forgotten_prediction_ms", "forgotten_label_ms"),  # the latest time of any that is gone
            "lead_ms",  # the most by which a label has come before its prediction
            *("predictions", "repeats", "labelled", "pending", "expired"),
            *("labels", "matched_labels", "waiting_labels", "unmatched_labels", "delay_ms"),
            *("emitted", "answered", "patched"),  # rows used in the output arrays
        )
    ]
)

# The output array is by stream, column and row. In place of an order, an answer has the time when it came.
PAIRS, ANSWERS = range(2)
PREDICTION_ROW, SIGN, MODEL, PREDICTED, ACTUAL, TIME, ORDER = range(7)
Outcome = tuple[int, int, int]  # the last three of those


@inlined
def precedes(one: Any, other: Any) -> bool:
    """By time, then partition, then offset."""
    partition = (1 << PARTITION_BITS) - 1
    ours = (one["time"], one["order"] & partition, one["order"])
    earlier: bool = ours < (other["time"], other["order"] & partition, other["order"])
    return earlier


@inlined
def is_waiting(state: Any, entry: Any) -> bool:
    waiting: bool = entry["time"] + state["wait_ms"] >= state["settled_ms"]
    return waiting


@inlined
def held_from(entry: Any) -> int:
    """Its own time, or for an event that came late the time when it came."""
    time: int = entry["time"] + 1000 * (marks_of(entry) >> HOLD_SHIFT)
    return time


@inlined
def is_pending(state: Any, entry: Any) -> bool:
    """For the counters, which give an event that came late a whole wait to find its partner."""
    pending: bool = held_from(entry) + state["wait_ms"] >= state["settled_ms"]
    return pending


@inlined
def kept_until(state: Any, entry: Any) -> int:
    time: int = held_from(entry) + state["keep_ms"]
    return time


@inlined
def stands(state: Any, prediction: Any) -> bool:
    return not prediction["marks"] & SUPERSEDED and kept_until(state, prediction) >= state["settled_ms"]


@inlined
def in_reach(state: Any, one: Any, other: Any) -> bool:
    near: bool = abs(one["time"] - other["time"]) <= state["wait_ms"]
    return near


@inlined
def answers(state: Any, label: Any, prediction: Any) -> bool:
    return label["value"] != OTHER and in_reach(state, label, prediction)


@inlined
def gather(rows: Array, buckets: Array, first: int, event: Any, found: Array) -> tuple[int, int]:
    """Put the rows of the event's id in `found`: labels from 0, predictions from MAX_LABELS. Counts both."""
    labels = predictions = 0
    row = newest_candidate(buckets, event["id"])
    while row >= first:
        entry = rows[row & len(rows) - 1]
        if entry["id"] == event["id"] and entry["id_more"] == event["id_more"]:
            if entry["model"] == LABEL:
                found[labels] = row
                labels += 1
            else:
                found[MAX_LABELS + predictions] = row
                predictions += 1
        row = older(rows, row)
    return labels, predictions


@inlined
def standing_label(state: Any, rows: Array, prediction: Any, found: Array, labels: int) -> int:
    """The latest label in reach; of a run of repeats the first, so that a repeat moves nothing. Or 0."""
    mask, latest, contrary = len(rows) - 1, 0, 0
    for n in range(labels):
        label = rows[found[n] & mask]
        if answers(state, label, prediction) and (not latest or precedes(rows[latest & mask], label)):
            latest = found[n]
    if labels == 1 or not latest:
        return latest
    for n in range(labels):
        label = rows[found[n] & mask]
        differs = label["value"] != rows[latest & mask]["value"] and answers(state, label, prediction)
        if differs and (not contrary or precedes(rows[contrary & mask], label)):
            contrary = found[n]
    for n in range(labels):
        label = rows[found[n] & mask]
        repeats = label["value"] == rows[latest & mask]["value"] and in_reach(state, label, prediction)
        in_run = not contrary or not precedes(label, rows[contrary & mask])
        if repeats and in_run and precedes(label, rows[latest & mask]):
            latest = found[n]
    return latest


@inlined
def _doubt(prediction: Any, label_row: int) -> int:
    """In its place above a class. A sound label ends any doubt about the default."""
    return doubt_of(prediction) << DOUBT_SHIFT if not label_row or doubt_of(prediction) == CONTESTED else 0


@inlined
def pair_of(state: Any, rows: Array, prediction: Any, label_row: int) -> Outcome:
    """Its actual class with any doubt above it (or NO_PAIR), its time and its order."""
    defaults = state["default"] != NO_DEFAULT
    if is_waiting(state, prediction) if defaults else not label_row:
        return NO_PAIR, 0, 0
    label, doubt = rows[label_row & len(rows) - 1], _doubt(prediction, label_row)
    if defaults:
        assumed = class_of(prediction) if state["default"] == AS_PREDICTED else state["default"]
        actual = class_of(label) if label_row else assumed
        return actual | doubt, prediction["time"] + state["wait_ms"], prediction["order"]
    later = prediction if state["by_prediction"] or label["time"] < prediction["time"] else label
    return class_of(label) | doubt, later["time"], later["order"]


@inlined
def answer_of(state: Any, rows: Array, prediction: Any, label_row: int) -> Outcome:
    """
    As `pair_of`, with the prediction's time and when both were known.
    A doubt alone has the class OTHER.
    """
    label, doubt = rows[label_row & len(rows) - 1], _doubt(prediction, label_row)
    if label_row:
        return class_of(label) | doubt, prediction["time"], max(held_from(label), held_from(prediction))
    if doubt and state["default"] != NO_DEFAULT:
        return OTHER | doubt, prediction["time"], prediction["time"]
    return NO_PAIR, 0, 0


@inlined
def emit(state: Any, rows: Array, row: int, stream: int, outcome: Outcome, sign: int, emitted: Array) -> None:
    if outcome[0] != NO_PAIR:
        at, entry = state["answered"] if stream == ANSWERS else state["emitted"], rows[row & len(rows) - 1]
        emitted[stream, PREDICTION_ROW, at], emitted[stream, SIGN, at] = row & len(rows) - 1, sign
        emitted[stream, MODEL, at], emitted[stream, PREDICTED, at] = entry["model"], class_of(entry)
        emitted[stream, ACTUAL, at], emitted[stream, TIME, at], emitted[stream, ORDER, at] = outcome
        state["answered"] += stream == ANSWERS
        state["emitted"] += stream == PAIRS
