"""What the peers share: their arguments, and /metrics under streameval's names so one reader checks all."""

import sys
from collections.abc import Iterator, Mapping
from typing import Protocol

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

WINDOWS_S = {"5m": 300, "1h": 3600, "24h": 86400}
CELL_BY_LABEL_AND_PREDICTION = {
    (1, 1): "true_positives",
    (0, 1): "false_positives",
    (1, 0): "false_negatives",
    (0, 0): "true_negatives",
}


class Peer(Protocol):
    """One that joins also has `pending`, the number of predictions that wait for a label."""

    events: int

    def consume(self, brokers: str, *topics: str) -> None: ...

    def counts(self) -> Mapping[tuple[str, str, str, int, int], float]:
        """By model, version, window, label and prediction. Called from the HTTP thread."""


class Collector:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer

    def collect(self) -> Iterator[Metric]:
        # Read before the counts, so that they hold at least this many events.
        yield CounterMetricFamily("streameval_events", "Records read", value=self._peer.events)
        if hasattr(self._peer, "pending"):
            yield GaugeMetricFamily("streameval_pending_predictions", "Waiting", value=self._peer.pending)
        gauges = {
            cell: GaugeMetricFamily(f"streameval_{name}", name, labels=["model", "version", "window"])
            for cell, name in CELL_BY_LABEL_AND_PREDICTION.items()
        }
        for (model, version, window, label, prediction), count in self._peer.counts().items():
            gauges[label, prediction].add_metric([model, version, window], count)
        yield from gauges.values()


def serve(peer: Peer, collector: type[Collector] = Collector) -> None:
    brokers, topic, port, *labels_topic = sys.argv[1:]
    registry = CollectorRegistry()
    registry.register(collector(peer))
    start_http_server(int(port), "127.0.0.1", registry)
    peer.consume(brokers, topic, *labels_topic)
