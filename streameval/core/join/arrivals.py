"""
The kernel that adds a prediction or label to the join.

Each pair or answer that this changes is emitted twice: as it was with the sign -1, and as it is with the sign
1.
"""

from typing import Any

from streameval.core.join.ledger import (
    AHEAD,
    DOUBT_SHIFT,
    HOLD_SHIFT,
    LABEL,
    MATCHED,
    OUTLIVES,
    SUPERSEDED,
    append,
    bucket_of,
    class_of,
    doubt_of,
    marks_of,
    newest_candidate,
    older,
)
from streameval.core.join.rules import (
    ANSWERS,
    CONTESTED,
    DELAY_EDGES_MS,
    LABEL_FORGOTTEN,
    LABEL_REJECTED,
    MAX_LABELS,
    MAX_PREDICTIONS,
    NO_DEFAULT,
    PAIRS,
    Outcome,
    answer_of,
    emit,
    gather,
    held_from,
    in_reach,
    is_pending,
    kept_until,
    pair_of,
    precedes,
    standing_label,
    stands,
)
from streameval.kernels.arrays import Array
from streameval.kernels.jit import inlined, kernel, prefetch
from streameval.normalise.codes import OTHER

REPEAT, OVER_LIMIT, CROWDED = 0, -1, -2  # what became of an event that has no row
REPLACEMENT = 1 << 62  # in place of its row, for a repeat that took an accepted prediction's place
MOST_PER_EVENT = 2 * (MAX_PREDICTIONS + MAX_LABELS)  # pairs emitted, or rows patched
OUTLIVING_SHARE = 32  # a label outlives its neighbours when it is kept a 32nd longer


@inlined
def _patch(state: Any, row: int, patched: Array) -> None:
    if row < state["saved_end"]:
        patched[state["patched"]] = row
        state["patched"] += 1


@inlined
def _mark(state: Any, rows: Array, row: int, marks: int, patched: Array) -> None:
    entry = rows[row & len(rows) - 1]
    if entry["marks"] != marks:
        entry["marks"] = marks
        _patch(state, row, patched)


@inlined
def _set_doubt(entry: Any, doubt: int) -> None:
    """A contest stands, since no label ends it."""
    if doubt_of(entry) != CONTESTED:
        entry["value"] = class_of(entry) | doubt << DOUBT_SHIFT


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
        state["lead_ms"] = max(state["lead_ms"], prediction["time"] - label["time"])
        state["labelled"] += 1
        state["pending"] -= is_pending(state, prediction)
        _mark(state, rows, prediction_row, marks_of(prediction) | MATCHED, patched)
    if not label["marks"] & MATCHED:
        state["matched_labels"] += 1
        state["waiting_labels"] -= is_pending(state, label)
    # The label must outlive the prediction, or a correction could not take their pair out.
    more_s = max(0, (kept_until(state, prediction) - kept_until(state, label) + 999) // 1000)
    flags = MATCHED | OUTLIVES if 1000 * (more_s - 1) * OUTLIVING_SHARE > state["keep_ms"] else MATCHED
    _mark(state, rows, label_row, marks_of(label) + (more_s << HOLD_SHIFT) | flags, patched)


@inlined
def _same_record(one: Any, other: Any) -> bool:
    """As when Kafka still has an event that was also carried over from another checkpoint."""
    same: bool = one["order"] == other["order"] and one["time"] == other["time"]
    return same


@inlined
def _disagree(one: Any, other: Any) -> bool:
    return class_of(one) != class_of(other) and max(class_of(one), class_of(other)) != OTHER


@inlined
def _replaces(one: Any, other: Any) -> bool:
    """Of two predictions with one id the first stands, unless only the other was accepted."""
    if (class_of(one) == OTHER) != (class_of(other) == OTHER):
        return class_of(other) == OTHER
    return precedes(one, other)


@inlined
def _outcomes(state: Any, rows: Array, row: int, found: Array, labels: int) -> tuple[Outcome, Outcome]:
    """The pair and the answer of the prediction in that row."""
    prediction = rows[row & len(rows) - 1]
    label_row = standing_label(state, rows, prediction, found, labels)
    return pair_of(state, rows, prediction, label_row), answer_of(state, rows, prediction, label_row)


@inlined
def _emit_both(
    state: Any, rows: Array, row: int, found: Array, labels: int, sign: int, emitted: Array
) -> None:
    pair, answer = _outcomes(state, rows, row, found, labels)
    emit(state, rows, row, PAIRS, pair, sign, emitted)
    emit(state, rows, row, ANSWERS, answer, sign, emitted)


@inlined
def _emit_change(
    state: Any, rows: Array, row: int, stream: int, before: Outcome, after: Outcome, emitted: Array
) -> None:
    if after != before:
        emit(state, rows, row, stream, before, -1, emitted)
        emit(state, rows, row, stream, after, 1, emitted)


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
        if same and stands(state, other):
            if _same_record(event, other):
                return REPEAT
            if not _replaces(event, other):
                state["repeats"] += 1
                if _disagree(event, other) and doubt_of(other) != CONTESTED:
                    _emit_both(state, rows, found[n], found, labels, -1, emitted)
                    _set_doubt(other, CONTESTED)
                    _patch(state, found[n], patched)
                    _emit_both(state, rows, found[n], found, labels, 1, emitted)
                return REPEAT
            rival_row = found[n]
    if predictions == MAX_PREDICTIONS or state["end"] - state["first"] >= state["limit"]:
        return CROWDED if predictions == MAX_PREDICTIONS else OVER_LIMIT
    was_labelled = was_over = False  # what a replaced repeat has been counted as is not counted again
    if rival_row:
        rival = rows[rival_row & len(rows) - 1]
        was_labelled, was_over = rival["marks"] & MATCHED != 0, not is_pending(state, rival)
        _emit_both(state, rows, rival_row, found, labels, -1, emitted)
        state["pending"] -= is_pending(state, rival) and not rival["marks"] & MATCHED
        _mark(state, rows, rival_row, marks_of(rival) | SUPERSEDED, patched)
        if was_over:  # so that it is not pending either
            held_s = max(0, held_from(rival) - event["time"]) // 1000
            event["marks"] = min(marks_of(event), held_s << HOLD_SHIFT)
        if _disagree(event, rival) or doubt_of(rival) == CONTESTED:
            _set_doubt(event, CONTESTED)
    if state["default"] != NO_DEFAULT and event["time"] - state["lead_ms"] <= state["forgotten_label_ms"]:
        _set_doubt(event, LABEL_FORGOTTEN)

    row = append(state, rows, buckets, event)
    entry = rows[row & len(rows) - 1]
    state["repeats"] += rival_row != 0
    state["predictions"] += not rival_row
    state["pending"] += is_pending(state, event)
    for n in range(labels):
        label = rows[found[n] & len(rows) - 1]
        if not in_reach(state, label, event):
            continue
        if label["value"] == OTHER:
            _set_doubt(entry, LABEL_REJECTED)
            continue
        if was_labelled and not entry["marks"] & MATCHED:
            entry["marks"] = marks_of(entry) | MATCHED
            state["pending"] -= is_pending(state, event)
        _note_match(state, rows, row, found[n], patched, delays)
    _emit_both(state, rows, row, found, labels, 1, emitted)
    state["expired"] += not (was_over or is_pending(state, event) or entry["marks"] & MATCHED != 0)
    return REPLACEMENT if rival_row and class_of(rows[rival_row & len(rows) - 1]) != OTHER else row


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
    """A label of the class OTHER was rejected. It is in no counter, and only casts doubt on a default."""
    labels, predictions = gather(rows, buckets, state["first"], event, found)
    for n in range(labels):
        if _same_record(event, rows[found[n] & len(rows) - 1]):
            return REPEAT
    if labels == MAX_LABELS:
        return CROWDED
    # At the limit, labels that can pair now are still taken: they are what the memory was spent for.
    if state["end"] - state["first"] >= state["limit"] * (2 if predictions else 1):
        return OVER_LIMIT
    row = found[labels] = append(state, rows, buckets, event)
    sound = event["value"] != OTHER
    state["labels"] += sound
    state["waiting_labels"] += sound and is_pending(state, event)
    for n in range(MAX_LABELS, MAX_LABELS + predictions):
        prediction = rows[found[n] & len(rows) - 1]
        if in_reach(state, event, prediction) and stands(state, prediction):
            before = _outcomes(state, rows, found[n], found, labels)
            if sound:
                _note_match(state, rows, found[n], row, patched, delays)
            else:
                _set_doubt(prediction, LABEL_REJECTED)
                _patch(state, found[n], patched)
            after = _outcomes(state, rows, found[n], found, labels + 1)
            _emit_change(state, rows, found[n], PAIRS, before[0], after[0], emitted)
            _emit_change(state, rows, found[n], ANSWERS, before[1], after[1], emitted)
    alone = sound and not rows[row & len(rows) - 1]["marks"] & MATCHED
    state["unmatched_labels"] += alone and not is_pending(state, event)
    return row


@kernel
def add_events(
    state: Any,
    rows: Array,
    buckets: Array,
    events: Array,  # of ROW
    start: int,
    outcomes: Array,  # for each event: its row, REPLACEMENT, REPEAT, OVER_LIMIT or CROWDED
    found: Array,  # room for the rows of one id
    emitted: Array,
    patched: Array,  # saved rows whose marks or doubt changed
    delays: Array,  # a count for each of DELAY_EDGES_MS, and one more
) -> int:
    """Returns the next event, once all are done or an output is nearly full."""
    for i in range(start, len(events)):
        if max(state["emitted"], state["answered"], state["patched"]) + MOST_PER_EVENT > len(patched):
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
