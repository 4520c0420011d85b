"""A real Prometheus server that scrapes some targets."""

import json
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import pytest
import yaml

from tests.support.processes import Process, free_port, http_get, http_status


def needs(program: str) -> pytest.MarkDecorator:
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program} on PATH")


def check_metrics(page: str) -> None:
    check = subprocess.run(["promtool", "check", "metrics"], input=page, capture_output=True, text=True)
    assert check.returncode == 0, check.stdout + check.stderr


class Prometheus(Process):
    def __init__(self, directory: Path, *targets: str, **settings: Any) -> None:
        """`settings` are further top-level keys of its config."""
        self.address = f"127.0.0.1:{free_port()}"
        job = {"job_name": "streameval", "scrape_interval": "1s", "static_configs": [{"targets": [*targets]}]}
        config = directory / "prometheus.yml"
        config.write_text(yaml.safe_dump(settings | {"scrape_configs": [job]}))
        command = [
            "prometheus",
            f"--config.file={config}",
            f"--storage.tsdb.path={directory / 'prometheus-data'}",
            f"--web.listen-address={self.address}",
        ]
        super().__init__(command, directory / "prometheus.log")

    def __enter__(self) -> Self:
        self.wait_until(lambda: http_status(self.address, "/-/ready") == 200, "Prometheus to start")
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def api(self, path: str, parameters: dict[str, Any]) -> Any:
        status, body = http_get(self.address, f"/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, body
        return json.loads(body)["data"]

    def query(self, expression: str) -> list[tuple[dict[str, Any], float]]:
        """The labels and value of each series in an instant vector."""
        result = self.api("query", {"query": expression})["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def values_since(self, expression: str, start_s: float) -> list[float]:
        """Every value of every series, a second apart."""
        span = {"start": start_s, "end": time.time(), "step": 1}
        result = self.api("query_range", {"query": expression, **span})["result"]
        return [float(value) for series in result for _, value in series["values"]]
