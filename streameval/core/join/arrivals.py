"""What a newly read prediction or label changes."""

from typing import Any

from streameval.core.columns import Array
from streameval.core.jit import inlined, kernel, prefetch
from streameval.core.join.ledger import (
    AHEAD,
    HOLD_SHIFT,
    LABEL,
    MATCHED,
    SUPERSEDED,
    bucket_of,
    link,
    marks_of,
    newest_candidate,
    older,
)
from streameval.core.join.rules import (
    DELAY_EDGES_MS,
    MAX_LABELS,
    MAX_PREDICTIONS,
    emit,
    gather,
    in_reach,
    is_waiting,
    kept_until,
    pair_of,
    precedes,
)

REPEAT, OVER_LIMIT, CROWDED = 0, -1, -2  # what became of an event that has no row
MOST_PER_EVENT = 2 * (MAX_PREDICTIONS + MAX_LABELS)  # pairs emitted, or rows patched


@inlined
def _mark(state: Any, rows: Array, row: int, marks: int, patched: Array) -> None:
    entry = rows[row & len(rows) - 1]
    if entry["marks"] != marks:
        entry["marks"] = marks
        if row < state["saved_end"]:
            patched[state["patched"]] = row
            state["patched"] += 1


@inlined
def _note_match(
    state: Any, rows: Array, prediction_row: int, label_row: int, patched: Array, delays: Array
) -> None:
    prediction, label = rows[prediction_row & len(rows) - 1], rows[label_row & len(rows) - 1]
    if not prediction["marks"] & MATCHED:
        delay_ms = max(0, label["time"] - prediction["time"])
        bucket = 0
        for edge in DELAY_EDGES_MS:
            bucket += delay_ms > edge
        delays[bucket] += 1
        state["delay_ms"] += delay_ms
        state["labelled"] += 1
        state["pending"] -= is_waiting(state, prediction)
        _mark(state, rows, prediction_row, marks_of(prediction) | MATCHED, patched)
    if not label["marks"] & MATCHED:
        state["matched_labels"] += 1
        state["waiting_labels"] -= is_waiting(state, label)
    # The label must outlive the prediction, or a correction could not take their pair out.
    more_s = max(0, (kept_until(state, prediction) - kept_until(state, label) + 999) // 1000)
    _mark(state, rows, label_row, marks_of(label) + (more_s << HOLD_SHIFT) | MATCHED, patched)


@inlined
def _stands(state: Any, prediction: Any) -> bool:
    return not prediction["marks"] & SUPERSEDED and kept_until(state, prediction) >= state["settled_ms"]


@inlined
def _append(state: Any, rows: Array, buckets: Array, event: Any) -> int:
    row: int = state["end"]
    rows[row & len(rows) - 1] = event
    link(rows, buckets, row, state["first"])
    state["end"] += 1
    return row


@inlined
def _add_prediction(
    state: Any,
    rows: Array,
    buckets: Array,
    event: Any,
    found: Array,
    emitted: Array,
    patched: Array,
    delays: Array,
) -> int:
    labels, predictions = gather(rows, buckets, state["first"], event, found)
    rival_row = 0
    for n in range(MAX_LABELS, MAX_LABELS + predictions):
        other = rows[found[n] & len(rows) - 1]
        same = other["model"] == event["model"] and abs(other["time"] - event["time"]) <= state["keep_ms"]
        if same and _stands(state, other):
            if not precedes(event, other):
                return REPEAT
            rival_row = found[n]
    if predictions == MAX_PREDICTIONS or state["end"] - state["first"] >= state["limit"]:
        return CROWDED if predictions == MAX_PREDICTIONS else OVER_LIMIT
    was_labelled = was_over = False  # what a replaced repeat has been counted as is not counted again
    if rival_row:
        rival = rows[rival_row & len(rows) - 1]
        was_labelled, was_over = rival["marks"] & MATCHED != 0, not is_waiting(state, rival)
        emit(state, rows, rival_row, pair_of(state, rows, rival, found, labels), -1, emitted)
        state["pending"] -= is_waiting(state, rival) and not rival["marks"] & MATCHED
        _mark(state, rows, rival_row, marks_of(rival) | SUPERSEDED, patched)

    row = _append(state, rows, buckets, event)
    entry = rows[row & len(rows) - 1]
    state["predictions"] += not rival_row
    state["pending"] += is_waiting(state, event)
    for n in range(labels):
        if in_reach(state, rows[found[n] & len(rows) - 1], event):
            if was_labelled and not entry["marks"] & MATCHED:
                entry["marks"] = marks_of(entry) | MATCHED
                state["pending"] -= is_waiting(state, event)
            _note_match(state, rows, row, found[n], patched, delays)
    emit(state, rows, row, pair_of(state, rows, event, found, labels), 1, emitted)
    state["expired"] += not (was_over or is_waiting(state, event) or entry["marks"] & MATCHED != 0)
    return row


@inlined
def _add_label(
    state: Any,
    rows: Array,
    buckets: Array,
    event: Any,
    found: Array,
    emitted: Array,
    patched: Array,
    delays: Array,
) -> int:
    labels, predictions = gather(rows, buckets, state["first"], event, found)
    if labels == MAX_LABELS:
        return CROWDED
    # At the limit, labels that can pair now are still taken: they are what the memory was spent for.
    if state["end"] - state["first"] >= state["limit"] * (2 if predictions else 1):
        return OVER_LIMIT
    row = found[labels] = _append(state, rows, buckets, event)
    state["labels"] += 1
    state["waiting_labels"] += is_waiting(state, event)
    for n in range(MAX_LABELS, MAX_LABELS + predictions):
        prediction = rows[found[n] & len(rows) - 1]
        if in_reach(state, event, prediction) and _stands(state, prediction):
            before = pair_of(state, rows, prediction, found, labels)
            after = pair_of(state, rows, prediction, found, labels + 1)
            if after != before:
                emit(state, rows, found[n], before, -1, emitted)
                emit(state, rows, found[n], after, 1, emitted)
            _note_match(state, rows, found[n], row, patched, delays)
    state["unmatched_labels"] += (
        not is_waiting(state, event) and not rows[row & len(rows) - 1]["marks"] & MATCHED
    )
    return row


@kernel
def add_events(
    state: Any,
    rows: Array,
    buckets: Array,
    events: Array,  # of ROW
    start: int,
    outcomes: Array,  # for each event: its row, REPEAT, OVER_LIMIT or CROWDED
    found: Array,  # room for the rows of one id
    emitted: Array,
    patched: Array,  # saved rows whose marks changed
    delays: Array,  # a count for each of DELAY_EDGES_MS, and one more
) -> int:
    """Returns the next event, once all are done or an output is nearly full."""
    for i in range(start, len(events)):
        if max(state["emitted"], state["patched"]) + MOST_PER_EVENT > len(patched):
            return i
        if i + 2 * AHEAD < len(events):
            prefetch(buckets, bucket_of(buckets, events[i + 2 * AHEAD]["id"]))
            prefetch(rows, newest_candidate(buckets, events[i + AHEAD]["id"]) & len(rows) - 1)
            row = newest_candidate(buckets, events[i + AHEAD // 2]["id"])
            if row >= state["first"]:
                prefetch(rows, older(rows, row) & len(rows) - 1)
        if events[i]["model"] == LABEL:
            outcomes[i] = _add_label(state, rows, buckets, events[i], found, emitted, patched, delays)
        else:
            outcomes[i] = _add_prediction(state, rows, buckets, events[i], found, emitted, patched, delays)
    return len(events)
