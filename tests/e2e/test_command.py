"""Flags, exit codes, and messages in place of tracebacks."""

import signal
import socket

import pytest

from tests.support.daemon import Daemon, config_for, run_command, write_config
from tests.support.events import pairs

MONITOR = "kafka: {brokers: '${BROKERS}'}\nmonitors:\n  - name: fraud\n    topic: predictions\n"


def assert_explained(result, exit_code: int, cause: str) -> None:
    assert result.returncode == exit_code, result.stdout
    assert cause in result.stdout
    assert "Traceback" not in result.stdout


def test_flags_stand_in_for_a_config_file(real_broker, tmp_path):
    topic = real_broker.create_topic()
    answers = [("spam", "spam"), ("spam", "ham"), ("ham", "ham")]
    real_broker.produce(topic, [{"truth": truth, "out": {"class": guess}} for truth, guess in answers])
    source = ["--brokers", real_broker.address, "--topic", topic]
    meaning = ["--positive", "spam", "--field", "label=truth", "--field", "prediction=out.class"]
    with Daemon(tmp_path, "run", *source, *meaning) as daemon:
        metrics = daemon.scrape_after(3, topic)
    for window in ("5m", "1h", "24h"):
        assert metrics.counts(monitor=topic, window=window, class_="spam") == (1, 0, 1, 1)


@pytest.mark.parametrize("with_signal", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_a_signal_ends_it_with_success(broker, tmp_path, with_signal):
    topic = broker.create_topic()
    broker.produce(topic, pairs(tp=1))
    with Daemon.with_config(tmp_path, config_for(broker, {"name": "fraud", "topic": topic})) as daemon:
        daemon.scrape_after(1, "fraud")
        assert daemon.stop(with_signal) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run"], "--config"),
        (["run", "--colour"], "--colour"),
        (["run", "--config", "absent.yaml"], "absent.yaml"),
    ],
)
def test_bad_usage_exits_2(tmp_path, arguments, cause):
    assert_explained(run_command(tmp_path, *arguments), 2, cause)


@pytest.mark.parametrize(
    ("last_line", "cause"),
    [
        ("widows: [5m]", "widows"),
        ("windows: [soon]", "soon"),
        ("windows: [5m", "line"),
        ("positive: ${STREAMEVAL_UNSET}", "STREAMEVAL_UNSET"),
    ],
)
def test_a_bad_config_exits_2(broker, tmp_path, monkeypatch, last_line, cause):
    monkeypatch.setenv("BROKERS", broker.address)
    (tmp_path / "bad.yaml").write_text(f"{MONITOR}    {last_line}\n")
    assert_explained(run_command(tmp_path, "run", "--config", "bad.yaml"), 2, cause)


def test_a_port_in_use_exits_1(broker, tmp_path):
    config = write_config(tmp_path, config_for(broker, {"name": "fraud", "topic": broker.create_topic()}))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert_explained(run_command(tmp_path, "run", "--config", config, "--listen", address), 1, address)
