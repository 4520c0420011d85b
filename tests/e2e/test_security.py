"""TLS, client certificates, SASL and permissions, against a real Kafka that enforces them."""

import contextlib
import re
import time

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from streameval.config import KafkaConfig
from streameval.log import Notices
from streameval.sources.kafka.reader import KafkaReader
from tests.support.daemon import Daemon
from tests.support.driver import pair
from tests.support.processes import http_get, wait_until
from tests.support.routes import has_java_and_maven
from tests.support.secured_kafka import KEY_PASSWORD, PASSWORD, USER, SecuredKafka, make_certificates

WRONG_PASSWORD = "not-the-password"
TLS = {"security_protocol": "SSL", "ssl_cafile": "ca.pem"}
MUTUAL = TLS | {
    "ssl_certfile": "client.pem",
    "ssl_keyfile": "client.key",
    "ssl_password_file": "key-password",
}
SCRAM_256 = {
    "security_protocol": "SASL_PLAINTEXT",
    "sasl_mechanism": "SCRAM-SHA-256",
    "sasl_plain_username": USER,
    "sasl_plain_password_file": "password",
}
SCRAM_512 = SCRAM_256 | TLS | {"security_protocol": "SASL_SSL", "sasl_mechanism": "SCRAM-SHA-512"}


def with_password(options: dict, password: str) -> dict:
    return options | {"sasl_plain_password_file": None, "sasl_plain_password": password}


ACCEPTED = {
    "TLS": ("TLS", TLS | {"ssl_crlfile": "empty.crl"}),
    "client certificate": ("MUTUAL", MUTUAL),
    "PLAIN": ("SASL_TLS", with_password(SCRAM_512, "${KAFKA_PASSWORD}") | {"sasl_mechanism": "PLAIN"}),
    "SCRAM-SHA-256": ("SASL", SCRAM_256),
    "SCRAM-SHA-512": ("SASL_TLS", SCRAM_512),
}
STRANGER = TLS | {"ssl_certfile": "stranger.pem", "ssl_keyfile": "stranger.key"}
REFUSED = {
    "wrong SCRAM password": ("SASL", with_password(SCRAM_256, "x"), "wrong user name or password"),
    "other mechanism": ("SASL", SCRAM_256 | {"sasl_mechanism": "PLAIN"}, "not offer PLAIN.*`sasl_mechanism`"),
    "other authority": ("TLS", TLS | {"ssl_cafile": "stranger.pem"}, "not trusted.*`ssl_cafile`"),
    "system's authorities": ("TLS", {"security_protocol": "SSL"}, "not trusted.*`ssl_cafile`"),
    "revoked": ("TLS", TLS | {"ssl_crlfile": "broker.crl"}, "not trusted.*revoked.*needs a new one"),
    "no client certificate": ("MUTUAL", TLS, "require a client certificate.*`ssl_certfile`"),
    "unknown client certificate": ("MUTUAL", STRANGER, "refuse the client certificate"),
    "plaintext to TLS": ("TLS", {}, "expects TLS.* to SSL"),
    "SASL to SASL with TLS": ("SASL_TLS", SCRAM_256, "expects TLS.* to SASL_SSL"),
    "TLS to plaintext": ("PLAINTEXT", TLS, "not answer in TLS.* to PLAINTEXT"),
    "SASL with TLS to SASL": ("SASL", SCRAM_512, "not answer in TLS.* to SASL_PLAINTEXT"),
    "plaintext to SASL": ("SASL", {}, "requires SASL.* to SASL_PLAINTEXT"),
    "TLS to SASL with TLS": ("SASL_TLS", TLS, "requires SASL.* to SASL_SSL"),
    "SASL to plaintext": ("PLAINTEXT", SCRAM_256, "not use SASL.* to PLAINTEXT"),
    "SASL with TLS to TLS": ("TLS", SCRAM_512, "not use SASL.* to SSL"),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("credentials")
    make_certificates(directory)
    (directory / "password").write_bytes(f"{PASSWORD}\r\n".encode())
    (directory / "key-password").write_text(f"{KEY_PASSWORD}\n")
    return directory


@pytest.fixture(scope="module")
def kafka(tmp_path_factory, files):
    if not has_java_and_maven():
        pytest.skip("needs Java 17 and Maven, to run a secured broker")
    with SecuredKafka(tmp_path_factory.mktemp("kafka"), files) as secured:
        yield secured


@pytest.fixture(scope="module")
def topic(kafka):
    """8 MB of events, which the user may read. It has no other permission."""
    name = kafka.broker.create_topic()
    kafka.allow("READ", name)
    kafka.broker.produce(name, [pair(1, number % 4 > 0, padding="x" * 2000) for number in range(4000)])
    return name


@pytest.fixture
def section(kafka, files):
    def build(listener: str, options: dict) -> dict:
        paths = {key: str(files / name) for key, name in options.items() if name and key.endswith("file")}
        return {"brokers": kafka.listeners[listener], "options": options | paths}

    return build


def run(directory, section: dict, *topics: str) -> Daemon:
    monitors = [{"name": topic, "topic": topic, "windows": ["1h"]} for topic in topics]
    return Daemon.with_config(directory, {"kafka": section, "monitors": monitors})


def stop_and_look_for_secrets(daemon: Daemon, directory, topic: str) -> None:
    paths = ["/", "/metrics", "/-/ready", "/-/healthy", "/api/v1/summary", f"/api/v1/detail?monitor={topic}"]
    shown = "".join(http_get(daemon.address, path)[1] for path in paths)
    assert daemon.stop() == 0
    saved = b"".join(path.read_bytes() for path in directory.glob("streameval-state/**/*") if path.is_file())
    assert topic in shown and topic in daemon.log and saved
    everything = (shown + daemon.log).encode() + saved
    for secret in (PASSWORD.rpartition("ö")[2], KEY_PASSWORD, WRONG_PASSWORD):  # JSON may escape the ö
        assert secret.encode() not in everything


def problem_of(section: dict, topic: str) -> str | None:
    """None if the topic can be read to its end."""
    reader = KafkaReader(KafkaConfig(**section), [topic], lambda: 0, Notices("test"))

    def settled() -> bool:
        list(reader.poll())
        return reader.caught_up or reader.problem not in (None, "connecting to Kafka")

    with contextlib.closing(reader):
        wait_until(settled, "the end of the topic, or a problem")
        return reader.problem


@pytest.mark.parametrize("name", ACCEPTED)
def test_every_event_counts_and_no_secret_shows(name, section, topic, tmp_path, monkeypatch):
    monkeypatch.setenv("KAFKA_PASSWORD", PASSWORD)
    with run(tmp_path, section(*ACCEPTED[name]), topic) as daemon:
        metrics = daemon.scrape_after(4000, topic)
        assert (metrics.value("true_positives"), metrics.value("false_negatives")) == (3000, 1000)
        stop_and_look_for_secrets(daemon, tmp_path, topic)
        assert not daemon.log_lines("retrying")


def test_a_wrong_password_is_named_and_its_file_can_be_corrected(section, topic, tmp_path):
    file = tmp_path / "password"
    file.write_text(WRONG_PASSWORD)
    options = SCRAM_512 | {"sasl_mechanism": "PLAIN", "sasl_plain_password_file": file}
    with run(tmp_path, section("SASL_TLS", options), topic) as daemon:
        daemon.wait_for_log("wrong user name or password", "`sasl_plain_password`")
        assert daemon.scrape().value("kafka_up") == 0
        assert WRONG_PASSWORD not in http_get(daemon.address, "/api/v1/summary")[1]
        file.write_bytes(PASSWORD.encode())
        daemon.scrape_after(4000, topic)
        stop_and_look_for_secrets(daemon, tmp_path, topic)


def test_a_session_that_the_broker_limits_is_renewed(kafka, section, tmp_path):
    topic = kafka.broker.create_topic()
    kafka.allow("READ", topic)
    with run(tmp_path, section("SASL", SCRAM_256), topic) as daemon:
        daemon.wait_until_ready()
        sent, two_sessions_later = 0, time.monotonic() + 3
        while time.monotonic() < two_sessions_later:
            kafka.broker.produce(topic, [pair(1, 1)])
            sent += 1
            daemon.scrape_after(sent, topic)
        assert not daemon.log_lines("retrying")


def test_a_missing_permission_is_named_and_read_alone_mends_it(kafka, section, tmp_path):
    hidden, described = topics = kafka.broker.create_topic(), kafka.broker.create_topic()
    kafka.allow("DESCRIBE", described)
    with run(tmp_path, section("MUTUAL", MUTUAL), hidden, described) as daemon:
        for topic in topics:
            kafka.broker.produce(topic, [pair(1, 1)])
            daemon.wait_for_log("no permission", topic, "Grant it Read")
            kafka.allow("READ", topic)
            assert daemon.scrape_after(1, topic).value("recall", monitor=topic) == 1


def test_a_replica_names_each_missing_permission_and_needs_no_more(kafka, section, topic, tmp_path):
    group = kafka.broker.unique_name("group")
    replica = section("SASL_TLS", SCRAM_512) | {"scale_out": True, "group": group}
    with run(tmp_path, replica, topic) as daemon:
        for kind, refusal, operations in (
            ("TOPIC", "no permission", ["READ", "WRITE", "CREATE"]),
            ("GROUP", "GroupAuthorizationFailed", ["READ"]),
            ("TRANSACTIONAL_ID", "TransactionalIdAuthorizationFailed", ["WRITE"]),
        ):
            daemon.wait_for_log(refusal)
            for operation in operations:
                kafka.allow(operation, f"{group}.", kind, "PREFIXED")
        assert daemon.scrape_after(4000, topic).value("recall") == 0.75


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_is_named_with_its_fix(name, section, topic):
    listener, options, message = REFUSED[name]
    assert re.search(message, problem_of(section(listener, options), topic))


def test_a_host_name_must_be_on_the_certificate_unless_that_is_turned_off(section, topic):
    by_name = section("TLS", TLS)
    by_name["brokers"] = by_name["brokers"].replace("127.0.0.1", "localhost")
    assert "host name mismatch: its TLS certificate is not for localhost" in problem_of(by_name, topic)
    by_name["options"]["ssl_check_hostname"] = False
    assert problem_of(by_name, topic) is None


@pytest.mark.parametrize("name", ["client certificate", "SCRAM-SHA-512"])
def test_the_options_suit_kafka_pythons_own_clients(name, kafka, section):
    topic, config = kafka.broker.create_topic(), KafkaConfig(**section(*ACCEPTED[name]))
    kafka.allow("ALL", topic)
    options = {"bootstrap_servers": config.brokers, **config.options.for_client()}
    with contextlib.closing(KafkaProducer(**options)) as producer:
        producer.send(topic, b"sent").get(30)
    with contextlib.closing(KafkaConsumer(consumer_timeout_ms=30_000, **options)) as consumer:
        consumer.assign([TopicPartition(topic, 0)])
        consumer.seek_to_beginning()
        assert next(consumer).value == b"sent"
