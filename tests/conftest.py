import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.support.apache_kafka import ApacheKafka
from tests.support.broker import Broker
from tests.support.registry import MockRegistry
from tests.support.routes import ADDRESS_VARIABLE, best_broker, has_java_and_maven


@pytest.fixture(scope="session")
def broker(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Broker]:
    """The broker that all tests share. It may be the embedded one."""
    with best_broker(tmp_path_factory.mktemp("kafka")) as shared:
        yield shared


@pytest.fixture(scope="session")
def real_broker(broker: Broker) -> Broker:
    """The same broker, for a test that the embedded one cannot serve."""
    if broker.is_embedded:
        pytest.skip(f"needs real Kafka: set {ADDRESS_VARIABLE}, start Docker, or install Java 17 and Maven")
    return broker


@pytest.fixture
def private_kafka(tmp_path: Path) -> Iterator[ApacheKafka]:
    """A broker for this test alone to start, stop and restart. It has an address but is not yet started."""
    if not has_java_and_maven():
        pytest.skip("needs Java 17 and Maven, to run a broker that it can stop")
    kafka = ApacheKafka(tmp_path / "kafka")
    yield kafka
    kafka.kill()


def pytest_sessionfinish(session: pytest.Session) -> None:
    """With STREAMEVAL_NO_SKIPS=1 a skip fails the run, so that a missing tool cannot shrink the suite."""
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("STREAMEVAL_NO_SKIPS") == "1" and (skipped := terminal.stats.get("skipped")):
        terminal.write_line(f"\nSTREAMEVAL_NO_SKIPS=1: {len(skipped)} skipped, so the run fails", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def registry():
    with MockRegistry() as mock:
        yield mock
