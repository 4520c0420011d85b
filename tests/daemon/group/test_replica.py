"""What a replica says of itself when a shard cannot go on."""

import json
import threading
import time
from contextlib import closing, contextmanager
from functools import partial

from streameval.config import Config
from streameval.config.shard_id import UNSHARDED
from streameval.daemon import worker
from streameval.daemon.group.replica import Replica
from streameval.daemon.group.topic_store import TopicStore
from streameval.daemon.worker import Worker
from streameval.log import Notices
from streameval.sources.kafka.reader import KafkaReader
from tests.support.broker import Broker
from tests.support.daemon import Daemon
from tests.support.events import pair
from tests.support.fleet import SESSION_S, group_config, owned, state_topics
from tests.support.processes import http_get, wait_until
from tests.support.serializers import avro_record, avro_writer


@contextmanager
def running(settings, make_worker=Worker):
    config, stop = Config.model_validate(settings), threading.Event()
    replica = Replica(
        config.kafka,
        config.monitors[0],
        partial(make_worker, partial(KafkaReader, config.kafka), config, config.monitors[0]),
    )
    thread = threading.Thread(target=replica.run, args=[stop])
    thread.start()
    try:
        yield replica
    finally:
        stop.set()
        thread.join()


def throughout(seconds, condition):
    deadline = time.monotonic() + seconds
    wait_until(lambda: not condition() or time.monotonic() > deadline, "time to pass")
    return time.monotonic() > deadline


def test_a_hung_shard_is_unhealthy_and_a_slow_load_is_not(real_broker, monkeypatch):
    monkeypatch.setattr(worker, "STALLED_SECONDS", 2)
    loading, loaded, moving = threading.Event(), threading.Event(), threading.Event()

    class HangingWorker(Worker):
        def __init__(self, *arguments):
            loading.set()
            loaded.wait(60)
            super().__init__(*arguments)

        def checkpoint(self):
            moving.wait(60)
            super().checkpoint()

    moving.set()
    settings = group_config(real_broker, {"name": "test", "topic": real_broker.create_topic()})
    with running(settings, HangingWorker) as replica:
        assert loading.wait(60) and throughout(2.5, lambda: replica.healthy)
        loaded.set()
        wait_until(lambda: replica.ready, "the shard to be read")
        moving.clear()
        try:
            wait_until(lambda: not replica.healthy, "the hang to show", 15)
            status = wait_until(lambda: not (now := replica.status()).shards and now, "the lease to end", 15)
        finally:
            moving.set()
        assert (status.problem, status.shards, status.health["kafka_up"]) == ("shard 0 has stalled", {}, True)
        wait_until(lambda: replica.healthy and replica.status().shards, "the shard to be back")


def test_an_outage_of_kafka_is_no_hang(private_kafka, monkeypatch):
    """The checkpoint that meets the outage takes its whole timeout, which may be longer than a stall."""
    private_kafka.start()
    broker = Broker(private_kafka.address)
    settings = group_config(broker, {"name": "test", "topic": broker.create_topic()})
    settings["kafka"]["options"]["request_timeout_ms"] = 7000
    with running(settings) as replica:
        wait_until(lambda: replica.ready, "the shard to be read")
        monkeypatch.setattr(worker, "STALLED_SECONDS", 3)
        private_kafka.kill()
        assert throughout(SESSION_S, lambda: replica.healthy)
        assert not replica.status().health["kafka_up"]


def test_a_shard_is_kept_through_a_registry_outage_until_it_is_fenced(real_broker, registry, tmp_path):
    topic = real_broker.create_topic()
    old = avro_writer(registry.url, avro_record(label="int", prediction="int"))(pair(1, 1))
    new = avro_writer(registry.url, avro_record(label="long", prediction="long"))(pair(0, 1))
    monitor = {"name": "test", "topic": topic, "format": "avro", "windows": ["1h"]}
    settings = group_config(real_broker, monitor) | {"schema_registry": {"url": registry.url}}
    real_broker.produce(topic, [old])
    with Daemon.with_config(tmp_path, settings) as daemon:

        def is_exported():
            metrics = daemon.scrape()
            return (owned(metrics, "test"), metrics.value("kafka_up"), metrics.counts()) == (
                [0],
                1,
                (1, 0, 0, 0),
            )

        daemon.scrape_after(1, "test")
        registry.status = 503
        real_broker.produce(topic, [new, old])
        daemon.wait_for_log("waiting", "HTTP 503")
        assert throughout(SESSION_S, is_exported)
        [summary] = json.loads(http_get(daemon.address, "/api/v1/summary")[1])["monitors"]
        assert f"Schema Registry at {registry.url}" in summary["problem"]
        assert daemon.status("/-/healthy") == 200 and not daemon.log_lines("let go")

        kafka = Config.model_validate(settings).kafka
        with closing(TopicStore(kafka, state_topics(settings)["test"], UNSHARDED, Notices("test"))) as rival:
            rival.claim()
        daemon.wait_for_log("let go of shard 0")
        assert owned(daemon.scrape(), "test") == []
        registry.status = None
        assert daemon.scrape_after(3, "test").counts() == (2, 1, 0, 0)
