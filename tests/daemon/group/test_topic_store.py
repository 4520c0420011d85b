import threading
from contextlib import closing

import pytest

from streameval.config import KafkaConfig
from streameval.config.shard_id import UNSHARDED
from streameval.daemon.group.topic_store import LostShardError, TopicStore
from streameval.log import Notices
from tests.support.broker import Broker
from tests.support.driver import Driver
from tests.support.events import pairs
from tests.support.processes import wait_until


def claimed(address: str, topic: str, **options: int) -> closing[TopicStore]:
    store = TopicStore(KafkaConfig(brokers=address, options=options), topic, UNSHARDED, Notices("test"))
    store.claim()
    return closing(store)


def test_a_former_owner_cannot_write(real_broker):
    address, topic = real_broker.address, real_broker.create_topic()
    with claimed(address, topic) as former:
        former.commit([("kept", b"first"), ("dropped", b"first")], [])
        with claimed(address, topic) as owner:
            assert owner.read("kept") == b"first"
            owner.commit([("kept", b"second")], ["dropped"])
            with pytest.raises(LostShardError):
                former.commit([("kept", b"stale"), ("dropped", b"stale")], [])
    with claimed(address, topic) as successor:
        assert (successor.read("kept"), successor.read("dropped")) == (b"second", None)


def test_a_successor_resumes_from_a_checkpoint_that_names_a_part_twice(real_broker):
    address, topic = real_broker.address, real_broker.create_topic()
    with claimed(address, topic) as former:
        assert Driver().resume(former).feed(*pairs(tp=3, fn=1)).checkpoint()
    with claimed(address, topic) as successor:
        assert Driver().resume(successor).counts() == (3, 0, 1, 0)


def test_a_checkpoint_in_an_outage_gives_up_and_leaves_no_thread(private_kafka):
    private_kafka.start()
    topic, threads = Broker(private_kafka.address).create_topic(), set(threading.enumerate())
    with claimed(private_kafka.address, topic, request_timeout_ms=8000) as store:
        store.commit([("part", b"first")], [])
        private_kafka.kill()
        with pytest.raises(LostShardError):
            store.commit([("part", b"second")], [])
    wait_until(lambda: set(threading.enumerate()) <= threads, "the producer's thread to end", 20)
