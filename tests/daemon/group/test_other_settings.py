"""Finding the state topic that a monitor last ran under, while its replicas may still be running."""

from contextlib import ExitStack, closing

import pytest

from streameval.commands.check.saved_state import saved_stores
from streameval.config import Config, KafkaConfig
from streameval.config.shard_id import ShardId
from streameval.daemon.group.saved_partition import SavedPartition
from streameval.daemon.group.state_topics import list_topics, state_topic
from streameval.daemon.group.topic_store import TopicStore
from streameval.log import Notices
from streameval.state.checkpoint import MANIFEST
from streameval.state.store import OtherShardCountError
from tests.support.broker import Record, send
from tests.support.fleet import group_config
from tests.support.processes import wait_until
from tests.support.routes import has_java_and_maven
from tests.support.secured_kafka import PASSWORD, USER, SecuredKafka, make_certificates


class Group(ExitStack):
    """A monitor's threshold stands for its meaning."""

    def __init__(self, broker):
        super().__init__()
        self._broker = broker
        self._monitor = {"name": "fraud", "topic": broker.create_topic(partitions=2)}
        self._settings = group_config(broker)

    def config(self, threshold, **monitor):
        monitors = [self._monitor | {"threshold": threshold} | monitor]
        return Config.model_validate(self._settings | {"monitors": monitors})

    def topic(self, threshold, **monitor):
        config = self.config(threshold, **monitor)
        return state_topic(config.kafka, config.monitors[0])

    def owner(self, threshold, shards=2, **monitor):
        """Of the last shard."""
        if (topic := self.topic(threshold, **monitor)) not in self._broker.created_topics:
            self._broker.create_topic(topic, shards)
        store = TopicStore(self.config(threshold).kafka, topic, ShardId(shards - 1, shards), Notices("test"))
        self.enter_context(closing(store)).claim()
        return store

    def inspected(self, threshold):
        config = self.config(threshold)
        return list(saved_stores(config, config.monitors[0]))


@pytest.fixture
def group(real_broker):
    with Group(real_broker) as group:
        yield group


def write(store, manifest):
    store.commit([(MANIFEST, manifest)], [])


def test_the_last_written_is_found_and_its_owner_goes_on(group, real_broker):
    assert group.inspected(0.3) == []
    first, second = group.owner(0.1), group.owner(0.2)
    write(first, b"first")
    write(second, b"second")
    write(group.owner(0.1, name="fraud.v2"), b"another monitor's")
    unfinished = real_broker.transactional_producer()
    unfinished.begin_transaction()
    send(unfinished, group.topic(0.1), [Record(b"aborted", f"0/{MANIFEST}", partition=1)])
    unfinished.abort_transaction()

    unused, used = group.inspected(0.3)
    assert (used.read(MANIFEST), unused.latest_other()) == (None, None)
    assert used.latest_other().read(MANIFEST) == b"second"
    assert group.inspected(0.2)[1].latest_other() is None
    assert group.inspected(0.1)[1].read(MANIFEST) == b"first"

    write(first, b"first, again")
    assert group.owner(0.2).latest_other().read(MANIFEST) == b"first, again"
    write(first, b"never fenced")
    assert group.topic(0.3) not in real_broker.producer().list_topics().topics


def test_another_number_of_shards_is_refused_only_while_it_is_the_last(group):
    write(group.owner(0.1, shards=1), b"of all ids")
    owner = group.owner(0.2)
    with pytest.raises(OtherShardCountError, match=r"has 1 shard.*has 2"):
        owner.latest_other()
    write(owner, b"of half the ids")
    assert group.owner(0.2).latest_other() is None


@pytest.mark.skipif(not has_java_and_maven(), reason="needs Java 17 and Maven, for a broker with ACLs")
def test_without_permission_there_is_no_other(tmp_path):
    make_certificates(tmp_path)
    with SecuredKafka(tmp_path, tmp_path) as kafka, Group(kafka.broker) as group:
        write(group.owner(0.1), b"saved")
        login = {
            "sasl_mechanism": "SCRAM-SHA-256",
            "sasl_plain_username": USER,
            "sasl_plain_password": PASSWORD,
        }
        user = KafkaConfig(
            brokers=kafka.listeners["SASL"], options=login | {"security_protocol": "SASL_PLAINTEXT"}
        )
        own = SavedPartition(user, group.topic(0.2), ShardId(1, 2), Notices("test"), exists=False)
        kafka.allow("DESCRIBE", group.topic(0.1))
        wait_until(lambda: group.topic(0.1) in list_topics(user), "the topic to be listed")
        assert own.latest_other() is None
        kafka.allow("READ", group.topic(0.1))
        assert wait_until(own.latest_other, "the permission to read").read(MANIFEST) == b"saved"
