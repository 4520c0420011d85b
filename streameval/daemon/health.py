"""The daemon's own metrics, gathered from the parts that know them."""

from itertools import accumulate

from streameval.config import MonitorConfig
from streameval.config.durations import DAY_MS, SECOND_MS, parse_duration_ms
from streameval.core.figures.confusion import ratio
from streameval.core.join.rules import DELAY_EDGES_MS
from streameval.daemon.shard import Shard
from streameval.decode.reasons import Reason
from streameval.outputs.status import Health, Histogram
from streameval.sources.kafka.partitions import GAP_CAUSES
from streameval.sources.reader import Reader


def _seconds(time_ms: int | None) -> float | None:
    return time_ms / SECOND_MS if time_ms and time_ms > 0 else None


def alert_settings(config: MonitorConfig) -> Health:
    alerts = config.alerts
    return {
        "alert_min_recall": {(config.alert_window,): alerts.min_recall} if alerts.min_recall else None,
        "alert_min_precision": {(config.alert_window,): alerts.min_precision}
        if alerts.min_precision
        else None,
        "alert_max_silence_seconds": _seconds(parse_duration_ms(alerts.max_silence or "0s")),
        "alert_page_seconds": _seconds(max(DAY_MS, *(spec.length_ms for spec in config.window_specs))),
    }


def reading_health(reader: Reader) -> Health:
    partitions = reader.partitions
    return {
        "kafka_up": reader.up,
        "topic_readable": {(topic,): partitions.readable(topic) for topic in partitions.topics},
        "lag_records": reader.lag,
        "read_until_timestamp_seconds": _seconds(partitions.read_until_ms),
        "gaps_total": {(cause,): partitions.gaps[cause] for cause in GAP_CAUSES},
        "lost_offsets_total": partitions.lost_offsets,
    }


def counting_health(shard: Shard) -> Health:
    monitor = shard.monitor
    health: Health = {
        "events_total": monitor.events,
        "rejected_events_total": {(reason,): monitor.rejected[reason] for reason in Reason},
        "last_pair_timestamp_seconds": _seconds(monitor.last_pair_ms),
        "last_label_timestamp_seconds": _seconds(monitor.last_label_ms),
        "last_checkpoint_timestamp_seconds": _seconds(shard.checkpoint_ms),
        "checkpoint_failures_total": shard.checkpoint_failures,
    }
    if not (joiner := monitor.joiner):
        return health
    counters = joiner.counters()
    edges = [*(f"{edge / SECOND_MS}" for edge in DELAY_EDGES_MS), "+Inf"]
    delays = list(zip(edges, accumulate(joiner.delays.tolist()), strict=True))
    return health | {
        "predictions_total": counters["predictions"],
        "repeated_predictions_total": counters["repeats"],
        "labelled_predictions_total": counters["labelled"],
        "labelled_ratio": ratio(counters["labelled"], counters["predictions"]),
        "pending_predictions": counters["pending"],
        "expired_predictions_total": counters["expired"],
        "labels_total": counters["labels"],
        "pending_labels": counters["waiting_labels"],
        "unmatched_labels_total": counters["unmatched_labels"],
        "remembered_ids": len(joiner.ledger),
        "label_delay_seconds": Histogram(delays, counters["delay_ms"] / SECOND_MS),
    }
