"""Windows to and from a checkpoint's manifest."""

from typing import Any

import numpy as np

from streameval.core.columns import Columns
from streameval.core.count_window import CountWindow, Newest
from streameval.core.counts import Counts
from streameval.core.tally import Tally
from streameval.core.windows import TimeWindow
from streameval.state.parts import Parts, Reference

Json = dict[str, Any]


def save_counts(counts: Counts, parts: Parts) -> Json:
    counts.flush()
    return {
        "now_ms": counts.now_ms,
        "spans_ms": list(counts.spans().items()),
        "history": save_buckets(counts.history.buckets, parts),
        "by_time": [
            {
                "length_ms": length_ms,
                "since_ms": window.since_ms,
                "buckets": save_buckets(window.buckets, parts),
                "retired_ms": counts.retired_ms.get(window),
            }
            for length_ms, window in counts.by_time.items()
        ],
        "by_count": [
            _save_count_window(window, parts) | {"retired_ms": counts.retired_ms.get(window)}
            for window in counts.by_count.values()
        ],
    }


def save_buckets(buckets: dict[int, Tally], parts: Parts) -> list[tuple[int, Reference]]:
    return [(start, parts.put_immutable(tally.table)) for start, tally in buckets.items()]


def load_buckets(saved: list[tuple[int, Reference]], parts: Parts) -> dict[int, Tally]:
    return {start: Tally(parts.get_immutable(table, np.int64, width=3)) for start, table in saved}


def _save_count_window(window: CountWindow, parts: Parts) -> Json:
    def chunks(newest: Newest) -> list[Json]:
        return [
            {name: [column.dtype.str, parts.put_immutable(column)] for name, column in chunk.items()}
            for chunk in newest.chunks
        ]

    window.settle()
    return {
        "size": window.size,
        "pairs": [[model, chunks(newest)] for model, newest in window.pairs.items()],
        "rejected": [[model, chunks(newest)] for model, newest in window.rejected.items()],
    }


def load_counts(counts: Counts, saved: Json, parts: Parts) -> None:
    """A window that the config has gained starts empty. One that it has lost is kept up for a while."""
    counts.now_ms = saved["now_ms"]
    for model, span in saved["spans_ms"]:
        counts.spans_ms[model] = span
    counts.history.buckets = load_buckets(saved["history"], parts)
    for new in counts.by_time.values():
        new.since_ms = counts.now_ms + 1
    for one in saved["by_time"]:
        window = TimeWindow(one["length_ms"], one["since_ms"])
        window.buckets = load_buckets(one["buckets"], parts)
        window.total = Tally.sum(window.buckets.values())
        if window.length_ms not in counts.by_time:
            counts.retired_ms[window] = one["retired_ms"] or counts.now_ms
        counts.by_time[window.length_ms] = window
    for one in saved["by_count"]:
        if one["size"] not in counts.by_count:
            counts.retired_ms[counts.add_count_window(one["size"])] = one["retired_ms"] or counts.now_ms
        pairs, rejected = (
            {model: [_load_chunk(chunk, parts) for chunk in chunks] for model, chunks in one[kind]}
            for kind in ("pairs", "rejected")
        )
        counts.by_count[one["size"]].restore(pairs, rejected)


def _load_chunk(saved: Json, parts: Parts) -> Columns:
    return Columns({name: parts.get_immutable(column, dtype) for name, (dtype, column) in saved.items()})
