"""Replicas of one group, and the Prometheus that reads them through the shipped rules."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition
from kafka.partitioner.default import murmur2

from streameval.config import Config
from streameval.daemon.group.state_topics import state_topic
from streameval.state.archive import unsealed
from streameval.state.checkpoint import MANIFEST
from tests.support.broker import TIMEOUT_S, Broker, Record
from tests.support.daemon import Daemon, config_for, write_config
from tests.support.driver import COUNTS
from tests.support.metrics import Metrics
from tests.support.packaging import CHART
from tests.support.processes import free_port
from tests.support.prometheus import Prometheus

SESSION_S = 6  # the least that a broker allows by default


def group_config(broker: Broker, *monitors: dict[str, Any]) -> dict[str, Any]:
    config = config_for(broker, *monitors)
    options = {"session_timeout_ms": 1000 * SESSION_S}
    config["kafka"] |= {"scale_out": True, "group": broker.unique_name("group"), "options": options}
    return config


def state_topics(config: dict[str, Any]) -> dict[str, str]:
    parsed = Config.model_validate(config)
    return {monitor.name: state_topic(parsed.kafka, monitor) for monitor in parsed.monitors}


def java_hash(key: bytes) -> int:
    return murmur2(key) & 0x7FFFFFFF


def keyed(events: Iterable[dict[str, Any]], partitions: int, hashed=java_hash) -> Iterator[Record]:
    for event in events:
        key = str(event["id"]).encode()
        yield Record(event, key, partition=hashed(key) % partitions)


def checkpoint_serials(broker: Broker, topic: str, shards: int) -> dict[int, list[int]]:
    """By shard, the serial number of each committed checkpoint, in the order written."""
    serials, unfinished = defaultdict(list), set(range(shards))
    settings = {"bootstrap.servers": broker.address, "group.id": "unused", "enable.auto.commit": False}
    with closing(Consumer(settings | {"enable.partition.eof": True})) as consumer:
        consumer.assign([TopicPartition(topic, shard, OFFSET_BEGINNING) for shard in unfinished])
        while unfinished:
            record = consumer.poll(TIMEOUT_S)
            if record.error():
                assert record.error().code() == KafkaError._PARTITION_EOF
                unfinished.discard(record.partition())
            elif record.key().endswith(MANIFEST.encode()):
                root = json.loads(bytes(unsealed(MANIFEST, record.value())))
                serials[record.partition()].append(root["next_serial"])
    return serials


def owned(metrics: Metrics, monitor: str) -> list[int]:
    samples = metrics.where(monitor=monitor).samples
    return [int(one.labels["shard"]) for one in samples if one.name == "streameval_shard_owned"]


class Fleet(ExitStack):
    """Three addresses for daemons, all known to Prometheus from the start."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._directory = directory
        self._addresses = [f"127.0.0.1:{free_port()}" for _ in range(3)]

    def start(self, place: int, config: dict[str, Any]) -> Daemon:
        directory = self._directory / f"daemon-{place}"
        directory.mkdir(exist_ok=True)
        path = write_config(directory, config)
        return self.push(Daemon(directory, "run", "--config", path, address=self._addresses[place]))

    def start_prometheus(self) -> None:
        settings = {"global": {"evaluation_interval": "1s"}, "rule_files": [str(CHART / "files/rules.yml")]}
        self.prometheus = self.enter_context(Prometheus(self._directory, *self._addresses, **settings))

    def figure(self, name: str, **labels: str) -> float | None:
        selector = ",".join(f'{label}="{value}"' for label, value in labels.items())
        series = self.prometheus.query(f"fleet:streameval_{name}{{{selector}}}")
        assert len(series) <= 1, series
        return series[0][1] if series else None

    def counts(self, **labels: str) -> tuple[float | None, ...]:
        return tuple(self.figure(f"{name}:sum", **labels) for name in COUNTS)


def settle(replicas: Sequence[Daemon], shards: dict[str, int]) -> None:
    """Wait until each monitor's shards are spread evenly, each with one owner that has caught up once."""

    def is_settled() -> bool:
        if not all(replica.status("/-/ready") == 200 for replica in replicas):
            return False
        pages = [replica.scrape() for replica in replicas]
        for monitor, count in shards.items():
            shares = sorted((owned(page, monitor) for page in pages), key=len)
            everyone = sorted(shard for share in shares for shard in share)
            if everyone != list(range(count)) or len(shares[-1]) > len(shares[0]) + 1:
                return False
        return True

    replicas[-1].wait_until(is_settled, f"{len(replicas)} replica(s) to share the shards", 90)
