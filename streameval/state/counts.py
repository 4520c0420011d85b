"""Windows to and from a checkpoint's manifest."""

from typing import Any

import numpy as np

from streameval.core.columns import Array, Columns
from streameval.core.count_window import CountWindow, Newest
from streameval.core.counts import Counts
from streameval.core.tally import Tally
from streameval.core.windows import TimeWindow
from streameval.state.parts import Parts, Reference

Json = dict[str, Any]


def save_counts(counts: Counts, parts: Parts) -> Json:
    counts.flush()
    models = counts.models()
    return {
        "now_ms": counts.now_ms,
        "spans_ms": _save_spans(counts.spans_ms, models),
        "traffic": _save_spans(counts.traffic, models),
        "history": save_buckets(counts.history.buckets, parts),
        "departed": parts.put_immutable(counts.history.departed.table),
        "intake": save_buckets(counts.intake.buckets, parts),
        "ahead": {
            "buckets": save_buckets(counts.backlog.held.buckets, parts),
            "batches": list(counts.backlog.batches),
            "since_ms": counts.backlog.unread_since_ms,
            "lag_ms": counts.backlog.lag_ms,
        },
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


def _save_spans(spans: Array, models: list[int]) -> list[tuple[int, list[int]]]:
    return list(zip(models, spans[models].tolist(), strict=True))


def save_buckets(buckets: dict[int, Tally], parts: Parts) -> list[tuple[int, Reference]]:
    return [(start, parts.put_immutable(tally.table)) for start, tally in buckets.items()]


def load_buckets(saved: list[tuple[int, Reference]], parts: Parts) -> dict[int, Tally]:
    return {start: Tally(parts.get_immutable(table, np.int64, width=3)) for start, table in saved}


def _save_count_window(window: CountWindow, parts: Parts) -> Json:
    def chunks(newest: Newest) -> list[Json]:
        return [save_chunk(chunk, parts) for chunk in newest.chunks]

    window.settle()
    return {
        "size": window.size,
        "pairs": [[model, chunks(newest), newest.let_go_ms] for model, newest in window.pairs.items()],
        "rejected": [[model, chunks(newest)] for model, newest in window.rejected.items()],
    }


def load_counts(counts: Counts, saved: Json, parts: Parts) -> None:
    """A window that the config has gained starts empty. One that it has lost is kept up for a while."""
    counts.now_ms = saved["now_ms"]
    for model, span in saved["spans_ms"]:
        counts.spans_ms[model, : len(span)] = span
    if "traffic" in saved:  # format 1 has none of these
        for model, span in saved["traffic"]:
            counts.traffic[model] = span
        counts.history.departed = Tally(parts.get_immutable(saved["departed"], np.int64, width=3))
        counts.intake.buckets = load_buckets(saved["intake"], parts)
        counts.backlog.held.buckets = load_buckets(saved["ahead"]["buckets"], parts)
        counts.backlog.batches = [(time_ms, size) for time_ms, size in saved["ahead"]["batches"]]
        counts.backlog.unread_since_ms = saved["ahead"]["since_ms"]
        counts.backlog.lag_ms = saved["ahead"]["lag_ms"]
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
            {
                model: Newest([load_chunk(chunk, parts) for chunk in chunks], *let_go)
                for model, chunks, *let_go in one[kind]
            }
            for kind in ("pairs", "rejected")
        )
        counts.by_count[one["size"]].restore(pairs, rejected)


def save_chunk(chunk: Columns, parts: Parts) -> Json:
    return {name: [column.dtype.str, parts.put_immutable(column)] for name, column in chunk.items()}


def load_chunk(saved: Json, parts: Parts) -> Columns:
    return Columns({name: parts.get_immutable(column, dtype) for name, (dtype, column) in saved.items()})
