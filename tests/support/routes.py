"""The four ways to get a broker for a test run, best first."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import docker

from streameval.sources.kafka.embedded import EmbeddedBroker
from tests.support.apache_kafka import SINGLE_NODE_SETTINGS, ApacheKafka
from tests.support.broker import Broker

ADDRESS_VARIABLE = "STREAMEVAL_TEST_BROKERS"


def has_java_and_maven() -> bool:
    return bool(shutil.which("java") and shutil.which("mvn"))


@contextmanager
def best_broker(directory: Path) -> Iterator[Broker]:
    if address := os.environ.get(ADDRESS_VARIABLE):
        broker = Broker(address)
        yield broker
        for topic in list(broker.created_topics):
            broker.delete_topic(topic)
    elif _docker_answers():
        with _kafka_container() as container:
            yield Broker(container.get_bootstrap_server())
    elif has_java_and_maven():
        with ApacheKafka(directory) as kafka:
            yield Broker(kafka.address)
    else:
        with EmbeddedBroker() as embedded:
            yield Broker(embedded.address, is_embedded=True)


def _docker_answers() -> bool:
    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


def _kafka_container():
    from testcontainers.community.kafka import KafkaContainer  # only this route should pay for the import

    container = KafkaContainer().with_kraft()
    for name, value in SINGLE_NODE_SETTINGS.items():
        container.with_env("KAFKA_" + name.upper().replace(".", "_"), value)
    return container
