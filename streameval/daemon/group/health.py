"""Adds up the health metrics of a replica's shards."""

from collections.abc import Callable, Sequence
from typing import Any

from streameval.core.figures.confusion import ratio
from streameval.outputs.status import Health, Histogram

_LEAST = {
    "kafka_up",
    "ready",
    "topic_readable",
    "read_until_timestamp_seconds",
    "last_checkpoint_timestamp_seconds",
}
_MOST = {"last_pair_timestamp_seconds", "last_label_timestamp_seconds"}


def pool_health(shards: Sequence[Health]) -> Health:
    pooled: Health = {}
    for name in shards[0] if shards else ():
        combine: Any = min if name in _LEAST else max if name in _MOST or name.startswith("alert_") else sum
        values = [shard[name] for shard in shards if shard[name] is not None]
        pooled[name] = _combined(values, combine) if values else None
    if "labelled_ratio" in pooled:
        labelled, predictions = (
            _combined([one[name] for one in shards], sum)
            for name in ("labelled_predictions_total", "predictions_total")
        )
        pooled["labelled_ratio"] = ratio(labelled, predictions)
    return pooled


def _combined(values: list[Any], combine: Callable[[list[Any]], Any]) -> Any:
    if isinstance(values[0], dict):
        return {labels: combine([one[labels] for one in values]) for labels in values[0]}
    if isinstance(values[0], Histogram):
        buckets = _combined([dict(one.buckets) for one in values], sum)
        return Histogram(list(buckets.items()), sum(one.sum for one in values))
    return combine(values)
