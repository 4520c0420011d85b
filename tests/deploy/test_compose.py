import json
import math
import sys
from pathlib import Path
from statistics import NormalDist

import pytest
import yaml

from streameval.commands.demo import fraud
from streameval.config import MonitorConfig, load_config
from tests.support.daemon import Daemon
from tests.support.packaging import CHART, ROOT, image_flag, image_port, tool_output
from tests.support.processes import Process

CONFIG = ROOT / "deploy/streameval.yml"


@pytest.fixture(scope="module")
def services() -> dict:
    """`config` only reads the file, and needs no Docker engine."""
    return json.loads(tool_output("docker-compose", "config", "--format", "json"))["services"]


def mounts(service: dict) -> dict[str, Path]:
    return {volume["target"]: Path(volume["source"]) for volume in service["volumes"]}


def mounted_yaml(service: dict, target: str) -> dict:
    return yaml.safe_load(mounts(service)[target].read_text())


def address(services: dict, name: str) -> str:
    (port,) = services[name]["ports"]
    return f"{name}:{port['target']}"


def test_ports_are_published_on_loopback_only(services):
    assert {port.get("host_ip") for one in services.values() for port in one.get("ports", [])} == {
        "127.0.0.1"
    }


def test_mounted_files_exist_and_are_read_only(services):
    binds = [
        volume for one in services.values() for volume in one.get("volumes", []) if volume["type"] == "bind"
    ]
    assert binds
    assert [bind for bind in binds if not (Path(bind["source"]).exists() and bind["read_only"])] == []


def test_the_daemon_fits_the_image(services):
    daemon = services["streameval"]
    assert Path(daemon["build"]["context"], daemon["build"]["dockerfile"]) == ROOT / "deploy/Dockerfile"
    assert mounts(daemon) == {image_flag("--config"): CONFIG, image_flag("--state-dir"): Path("state")}
    assert daemon["tmpfs"] == ["/tmp"]
    assert address(services, "streameval") == f"streameval:{image_port()}"
    assert f":{image_port()}/-/healthy" in daemon["healthcheck"]["test"][-1]


def test_clients_use_the_listeners_that_kafka_advertises(services):
    inside = services["streameval"]["environment"]["KAFKA_BROKERS"]
    (port,) = services["kafka"]["ports"]
    advertised = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert advertised == f"HOST://127.0.0.1:{port['published']},INTERNAL://{inside}"
    assert services["traffic"]["command"] == ["--brokers", inside]


def test_prometheus_finds_the_daemon_the_rules_and_alertmanager(services):
    config = mounted_yaml(services["prometheus"], "/etc/prometheus/prometheus.yml")
    jobs = {job["job_name"]: job["static_configs"][0]["targets"] for job in config["scrape_configs"]}
    assert jobs["streameval"] == [address(services, "streameval")]
    assert [mounts(services["prometheus"])[file] for file in config["rule_files"]] == [
        CHART / "files/rules.yml"
    ]
    (alertmanager,) = config["alerting"]["alertmanagers"]
    assert alertmanager["static_configs"][0]["targets"] == [address(services, "alertmanager")]


def test_grafana_finds_prometheus_and_the_dashboard(services):
    mounted = mounts(services["grafana"])
    provisioning = mounted["/etc/grafana/provisioning"]
    (source,) = yaml.safe_load((provisioning / "datasources/prometheus.yml").read_text())["datasources"]
    assert source["url"] == f"http://{address(services, 'prometheus')}"
    scraping = mounted_yaml(services["prometheus"], "/etc/prometheus/prometheus.yml")["global"]
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]
    (provider,) = yaml.safe_load((provisioning / "dashboards/streameval.yml").read_text())["providers"]
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert Path(home).parent == Path(provider["options"]["path"])
    assert mounted[home] == CHART / "files/dashboard.json"


def test_the_monitor_is_the_demos_but_for_its_windows(monkeypatch):
    monkeypatch.setenv("KAFKA_BROKERS", "127.0.0.1:9092")
    (monitor,) = load_config(CONFIG).monitors
    assert monitor == MonitorConfig.model_validate(fraud.MONITOR | {"windows": ["1m", "5m", "1h", "1000"]})


def test_a_daemon_that_starts_first_scores_the_traffic(services, private_kafka, tmp_path, monkeypatch):
    private_kafka.start()  # its own, since the topics have fixed names
    monkeypatch.setenv("KAFKA_BROKERS", private_kafka.address)
    _python, *module = services["traffic"]["entrypoint"]
    with Daemon(tmp_path, "run", "--config", str(CONFIG)) as daemon:
        daemon.wait_for_log(fraud.PREDICTIONS)
        traffic = Process(
            [sys.executable, *module, "--brokers", private_kafka.address], tmp_path / "traffic.log"
        )
        try:
            read = daemon.scrape_when(lambda page: len(page.values("recall")) == 8, "every window's recall")
            live = read.total("events_total") + 1000
            metrics = daemon.scrape_when(lambda page: page.total("events_total") > live, "live events")
        finally:
            assert traffic.stop() == 0, traffic.log
    assert metrics.total("rejected_events_total") == 0
    # A score of 0.5 is where the signal makes up for the odds against fraud.
    separation, log_odds = fraud.VERSIONS["2"], math.log(1 / fraud.FRAUD_SHARE - 1)
    recall = NormalDist().cdf(separation / 2 - log_odds / separation)
    assert metrics.value("recall", version="2", window="1h") == pytest.approx(recall, abs=0.05)
