"""The kernel that goes through the remembered predictions again, for counts that must be rebuilt."""

from typing import Any

from streameval.core.join.ledger import LABEL
from streameval.core.join.rules import (
    ANSWERS,
    PAIRS,
    answer_of,
    emit,
    gather,
    pair_of,
    standing_label,
    stands,
)
from streameval.kernels.arrays import Array
from streameval.kernels.jit import kernel


@kernel
def emit_again(
    state: Any, rows: Array, buckets: Array, start: int, standing: Array, found: Array, emitted: Array
) -> None:
    """`standing` gets a flag for each row from `start` on, and is no longer than a stream of `emitted`."""
    for at in range(len(standing)):
        entry = rows[start + at & len(rows) - 1]
        standing[at] = entry["model"] != LABEL and stands(state, entry)
        if standing[at]:
            labels, _ = gather(rows, buckets, state["first"], entry, found)
            label_row = standing_label(state, rows, entry, found, labels)
            emit(state, rows, start + at, PAIRS, pair_of(state, rows, entry, label_row), 1, emitted)
            emit(state, rows, start + at, ANSWERS, answer_of(state, rows, entry, label_row), 1, emitted)
