"""A real Alertmanager with the shipped routing, and a webhook for it to call."""

import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, Self

import yaml

from tests.support.alerting import ROUTING, read_yaml
from tests.support.processes import Process, free_port, http_get, http_status

PROGRAM = "alertmanager" if shutil.which("alertmanager") else "prometheus-alertmanager"  # Debian's name


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.alerts += [alert | {"receiver": message["receiver"]} for alert in message["alerts"]]
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


class Webhook(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Receiver)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.alerts: list[dict[str, Any]] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def received(self, status: str) -> list[dict[str, Any]]:
        return [alert for alert in self.alerts if alert["status"] == status]


class Alertmanager(Process):
    """Only the waits are shortened, and each receiver is pointed at the webhook."""

    def __init__(self, directory: Path, webhook: Webhook) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        routing = read_yaml(ROUTING)
        routing["route"] |= {"group_wait": "1s", "group_interval": "1s"}
        for receiver in routing["receivers"]:
            receiver["webhook_configs"] = [{"url": webhook.url}]
        config = directory / "alertmanager.yml"
        config.write_text(yaml.safe_dump(routing))
        command = [
            PROGRAM,
            f"--config.file={config}",
            f"--storage.path={directory / 'alertmanager-data'}",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",  # off; it would listen on every interface
        ]
        super().__init__(command, directory / "alertmanager.log")

    def __enter__(self) -> Self:
        self.wait_until(lambda: http_status(self.address, "/-/ready") == 200, "Alertmanager to start")
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def fire(self, **labels: str) -> None:
        pairs = [f"{name}={value}" for name, value in labels.items()]
        command = ["amtool", f"--alertmanager.url=http://{self.address}", "alert", "add", *pairs]
        subprocess.run(command, check=True, timeout=30)

    def inhibited(self) -> list[dict[str, str]]:
        alerts = json.loads(http_get(self.address, "/api/v2/alerts")[1])
        return [alert["labels"] for alert in alerts if alert["status"]["inhibitedBy"]]
