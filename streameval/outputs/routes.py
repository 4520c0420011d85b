"""What each HTTP path answers."""

from http import HTTPStatus
from typing import NamedTuple, Protocol

import prometheus_client

from streameval.outputs.prometheus import registry
from streameval.status import Status


class Observed(Protocol):
    @property
    def healthy(self) -> bool: ...
    @property
    def ready(self) -> bool: ...
    def statuses(self) -> list[Status]: ...


class Response(NamedTuple):
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK
    headers: tuple[tuple[str, str], ...] = ()


class Routes:
    def __init__(self, daemon: Observed) -> None:
        self._daemon = daemon
        self._registry = registry(daemon.statuses)

    def get(self, target: str) -> Response:
        path, _, _query = target.partition("?")
        match path:
            case "/metrics":
                text = prometheus_client.generate_latest(self._registry)
                return Response(text, "text/plain; version=0.0.4; charset=utf-8")
            case "/-/healthy":
                return _verdict(self._daemon.healthy, "healthy", "a monitor's loop has stalled")
            case "/-/ready":
                return _verdict(self._daemon.ready, "ready", "not caught up with Kafka yet")
        return Response(b"not found\n", status=HTTPStatus.NOT_FOUND)


def _verdict(good: bool, yes: str, no: str) -> Response:
    status = HTTPStatus.OK if good else HTTPStatus.SERVICE_UNAVAILABLE
    return Response(f"{yes if good else no}\n".encode(), status=status)
