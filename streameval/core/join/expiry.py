"""
What the passing of time changes.

Rows are in arrival order, which is only roughly the order of their times. So each page of rows notes the
earliest time among those still waiting, and only pages that are due get read.
"""

from typing import Any

from streameval.core.columns import FOREVER, Array
from streameval.core.jit import kernel
from streameval.core.join.ledger import LABEL, MATCHED, SUPERSEDED
from streameval.core.join.rules import NO_DEFAULT, emit, gather, is_waiting, kept_until, pair_of

PAGE_BITS = 10


@kernel
def note_waiting(state: Any, rows: Array, earliest: Array, start: int) -> None:
    """Enter the rows from `start` on in `earliest`, a ring of one time a page."""
    for row in range(start, state["end"]):
        entry, page = rows[row & len(rows) - 1], row >> PAGE_BITS & len(earliest) - 1
        if row == state["first"] or not row & (1 << PAGE_BITS) - 1:
            earliest[page] = FOREVER
        if is_waiting(state, entry):
            earliest[page] = min(earliest[page], entry["time"])


@kernel
def end_waits(
    state: Any, rows: Array, buckets: Array, earliest: Array, found: Array, emitted: Array, since_ms: int
) -> bool:
    """For rows that were waiting at `since_ms` and no longer are. Returns False if `emitted` filled up."""
    for page in range(state["first"] >> PAGE_BITS, (state["end"] - 1 >> PAGE_BITS) + 1):
        slot = page & len(earliest) - 1
        if earliest[slot] + state["wait_ms"] >= state["settled_ms"]:
            continue
        if state["emitted"] + (1 << PAGE_BITS) > emitted.shape[1]:
            return False
        earliest[slot] = FOREVER
        for row in range(max(page << PAGE_BITS, state["first"]), min(page + 1 << PAGE_BITS, state["end"])):
            entry = rows[row & len(rows) - 1]
            alone = not entry["marks"] & MATCHED
            if is_waiting(state, entry):
                earliest[slot] = min(earliest[slot], entry["time"])
            elif entry["time"] + state["wait_ms"] < since_ms or entry["marks"] & SUPERSEDED:
                continue
            elif entry["model"] == LABEL:
                state["waiting_labels"] -= alone
                state["unmatched_labels"] += alone
            else:
                state["pending"] -= alone
                state["expired"] += alone
                if state["default"] != NO_DEFAULT:
                    labels = 0 if alone else gather(rows, buckets, state["first"], entry, found)[0]
                    emit(state, rows, row, pair_of(state, rows, entry, found, labels), 1, emitted)
    return True


@kernel
def first_to_keep(state: Any, rows: Array) -> int:
    row: int = state["first"]
    while row < state["end"] and kept_until(state, rows[row & len(rows) - 1]) < state["settled_ms"]:
        row += 1
    return row
