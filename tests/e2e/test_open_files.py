"""More monitors than the limit of open files allows."""

from pathlib import Path

from tests.support.daemon import COMMAND, config_for, write_config
from tests.support.events import pairs
from tests.support.metrics import Metrics
from tests.support.processes import Process, free_port, http_get, http_status

MONITORS = 30


def run_under(limit: str, broker, directory: Path, address: str) -> Process:
    topic = broker.create_topic()
    broker.produce(topic, pairs(tp=1))
    monitors = [{"name": f"m{number}", "topic": topic, "windows": ["5m"]} for number in range(MONITORS)]
    config = write_config(directory, config_for(broker, *monitors))
    command = [COMMAND, "run", "--config", config, "--listen", address]
    return Process(
        ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", *command], directory / "log", cwd=directory
    )


def test_a_soft_limit_is_raised(broker, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    daemon = run_under("-S -n 100", broker, tmp_path, address)
    try:
        daemon.wait_until(lambda: http_status(address, "/-/ready") == 200, "/-/ready")
        assert Metrics.parse(http_get(address, "/metrics")[1]).total("true_positives") == MONITORS
    finally:
        daemon.kill()


def test_a_hard_limit_that_is_too_low_is_named_at_start(broker, tmp_path):
    daemon = run_under("-n 100", broker, tmp_path, f"127.0.0.1:{free_port()}")
    assert daemon.wait() == 1
    assert "30 monitor(s) need about 214 open files, and the limit is 100" in daemon.log
