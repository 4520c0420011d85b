"""A worker with a scripted reader in place of Kafka."""

import threading
from collections import Counter

from streameval.config import Config
from streameval.core.results import results
from streameval.daemon.worker import Worker
from streameval.kernels.arrays import FOREVER, NEVER
from streameval.sources.clock import now_ms
from streameval.sources.records import Unreadable
from tests.support.driver import Driver, Event, pair
from tests.support.stores import MemoryStore


class ScriptedReader:
    """Hands out one item at each poll, and stops the worker after the last. It is its own `partitions`."""

    up, problem, lag, lost_offsets, skipped_old = True, None, 0, 0, False
    topics, newest_skipped_ms, unread_since_ms, uneven_topics = ("events",), NEVER, FOREVER, frozenset()

    def __init__(self, items):
        self.partitions, self.gaps, self.stop = self, Counter(), threading.Event()
        self.items, self.position, self.closed = items, 0, False

    caught_up = property(lambda self: self.position == len(self.items))
    read_until_ms = property(lambda self: now_ms())

    def poll(self):
        for item in self.items[self.position :][:1]:
            self.position += 1
            yield item
        if self.caught_up:
            self.stop.set()

    def save(self):
        return {"position": self.position}

    def restore(self, saved):
        self.position = saved["position"]

    def close(self):
        self.closed = True

    def take_gaps(self):
        return []

    def readable(self, topic):
        return True

    def read_until_in(self, topic, number):
        return NEVER

    def follow(self, offsets):
        assert not offsets

    def commit(self, group):
        self.group = group


def records(*values):
    return Driver().records([Event(value, timestamp_ms=now_ms()) for value in values])


def run(items, store):
    monitor, reader = Driver().config, ScriptedReader(items)
    config = Config(kafka={"brokers": "localhost:9092"}, monitors=[monitor])
    worker = Worker(lambda *_: reader, config, monitor, store)
    worker.run(reader.stop)
    assert reader.closed
    return worker.status()


def recall(status):
    return next(results(status.snapshot)).figures["recall"]


def test_it_counts_what_it_reads_and_says_where_events_were_rejected():
    items = [records(pair(1, 1), b"{", pair(1, 0)), Unreadable("events", 2, 40, 3, "it fails its checksum")]
    status = run(items, MemoryStore())
    assert (recall(status), status.health["events_total"], status.health["ready"]) == (0.5, 6, True)
    places = {reason: (one.partition, one.offset, one.events) for reason, [one] in status.rejections.items()}
    assert places == {"malformed": (0, 1, 1), "corrupt_batch": (2, 40, 3)}


def test_it_reads_on_from_its_checkpoint():
    items, store = [records(pair(1, 1)), records(*[pair(1, 0)] * 3)], MemoryStore()
    assert recall(run(items[:1], store)) == 1
    assert recall(run(items, store)) == 0.25
