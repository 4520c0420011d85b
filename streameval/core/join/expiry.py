"""
The kernels that end waits and forget rows as time passes.

Rows are in arrival order, which is only roughly the order of their times. So each page of rows notes the
earliest time from which one of them still waits, and only pages that are due get read.
"""

from typing import Any

from streameval.core.join.ledger import LABEL, MATCHED, OUTLIVES, SUPERSEDED, append, marks_of
from streameval.core.join.rules import (
    NO_DEFAULT,
    PAIRS,
    emit,
    gather,
    held_from,
    is_pending,
    is_waiting,
    kept_until,
    pair_of,
    standing_label,
)
from streameval.kernels.arrays import FOREVER, Array
from streameval.kernels.jit import inlined, kernel
from streameval.normalise.codes import OTHER

PAGE_BITS = 10


@inlined
def _is_alone(entry: Any) -> bool:
    rejected_label = entry["model"] == LABEL and entry["value"] == OTHER
    return not entry["marks"] & (MATCHED | SUPERSEDED) and not rejected_label


@inlined
def _waits_from(state: Any, entry: Any) -> int:
    if is_waiting(state, entry):
        time: int = entry["time"]
        return time
    return held_from(entry) if _is_alone(entry) and is_pending(state, entry) else FOREVER


@kernel
def note_waiting(state: Any, rows: Array, earliest: Array, start: int) -> None:
    """Enter the rows from `start` on in `earliest`, a ring of one time a page."""
    for row in range(start, state["end"]):
        page = row >> PAGE_BITS & len(earliest) - 1
        if row == state["first"] or not row & (1 << PAGE_BITS) - 1:
            earliest[page] = FOREVER
        earliest[page] = min(earliest[page], _waits_from(state, rows[row & len(rows) - 1]))


@kernel
def count_pending(state: Any, rows: Array) -> tuple[int, int]:
    """The predictions and the labels that wait for the other side."""
    predictions = labels = 0
    for row in range(state["first"], state["end"]):
        entry = rows[row & len(rows) - 1]
        if _is_alone(entry) and is_pending(state, entry):
            labels += entry["model"] == LABEL
            predictions += entry["model"] != LABEL
    return predictions, labels


@kernel
def end_waits(
    state: Any, rows: Array, buckets: Array, earliest: Array, found: Array, emitted: Array, since_ms: int
) -> bool:
    """For rows that were waiting at `since_ms` and no longer are. Returns False if `emitted` filled up."""
    low, high = since_ms - state["wait_ms"], state["settled_ms"] - state["wait_ms"]
    for page in range(state["first"] >> PAGE_BITS, (state["end"] - 1 >> PAGE_BITS) + 1):
        slot = page & len(earliest) - 1
        if earliest[slot] >= high:
            continue
        if state["emitted"] + (1 << PAGE_BITS) > emitted.shape[2]:
            return False
        earliest[slot] = FOREVER
        for row in range(max(page << PAGE_BITS, state["first"]), min(page + 1 << PAGE_BITS, state["end"])):
            entry = rows[row & len(rows) - 1]
            earliest[slot] = min(earliest[slot], _waits_from(state, entry))
            gave_up = _is_alone(entry) and low <= held_from(entry) < high
            if entry["model"] == LABEL:
                state["waiting_labels"] -= gave_up
                state["unmatched_labels"] += gave_up
                continue
            state["pending"] -= gave_up
            state["expired"] += gave_up
            if (
                state["default"] != NO_DEFAULT
                and low <= entry["time"] < high
                and not entry["marks"] & SUPERSEDED
            ):
                matched = entry["marks"] & MATCHED
                labels = gather(rows, buckets, state["first"], entry, found)[0] if matched else 0
                pair = pair_of(state, rows, entry, standing_label(state, rows, entry, found, labels))
                emit(state, rows, row, PAIRS, pair, 1, emitted)
    return True


@kernel
def forget_rows(state: Any, rows: Array, buckets: Array, room: int) -> None:
    """
    Move `first` past the rows whose time is up.

    A label that came long before its prediction would hold up all rows behind it, so it moves to the end,
    while there is `room` for that many.
    """
    while state["first"] < state["end"]:
        entry = rows[state["first"] & len(rows) - 1]
        is_label = entry["model"] == LABEL
        if kept_until(state, entry) >= state["settled_ms"]:
            if not (is_label and entry["marks"] & OUTLIVES and room):
                return
            state["first"] += 1
            room -= 1
            moved = rows[append(state, rows, buckets, entry) & len(rows) - 1]
            moved["marks"] = marks_of(moved) & ~OUTLIVES
            continue
        if is_label:
            state["forgotten_label_ms"] = max(state["forgotten_label_ms"], entry["time"])
        else:
            state["forgotten_prediction_ms"] = max(state["forgotten_prediction_ms"], entry["time"])
        state["first"] += 1
