"""Answers each HTTP path."""

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple, Protocol

import prometheus_client

from streameval.outputs import api
from streameval.outputs.prometheus import registry
from streameval.outputs.status import Status

# A rendering that is older may be from before a pause of the process, and claim shards that it has lost.
SHARED_SECONDS = 3.0
PAGE = Path(__file__).with_name("page")
PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
BROWSER_HEADERS = (
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
)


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


class _SharedRendering:
    """Callers that come during a rendering get its result, or its error. Nothing is kept after it."""

    def __init__(self, render: Callable[[], bytes]) -> None:
        self._render = render
        self._lock = threading.Lock()
        self._in_flight: Future[bytes] | None = None
        self._began_at = 0.0

    def get(self) -> bytes:
        with self._lock:
            joined = self._in_flight if time.monotonic() - self._began_at < SHARED_SECONDS else None
            self._in_flight = rendering = joined or Future()
            self._began_at = self._began_at if joined else time.monotonic()
        if joined:
            return joined.result()
        try:
            try:
                text = self._render()
            finally:
                # Before anyone is answered, so that their next scrape cannot get this rendering again.
                with self._lock:
                    self._in_flight = None if self._in_flight is rendering else self._in_flight
        except BaseException as error:
            rendering.set_exception(error)
            raise
        rendering.set_result(text)
        return text


class Routes:
    def __init__(self, daemon: Observed) -> None:
        self._daemon = daemon
        self._metrics = _SharedRendering(
            partial(prometheus_client.generate_latest, registry(daemon.statuses))
        )
        self._page = _page_files()

    def get(self, target: str) -> Response:
        path, _, query = target.partition("?")
        match path:
            case "/metrics":
                return Response(self._metrics.get(), "text/plain; version=0.0.4; charset=utf-8")
            case "/-/healthy":
                return _verdict(self._daemon.healthy, "healthy", "a monitor's loop has stalled")
            case "/-/ready":
                return _verdict(self._daemon.ready, "ready", "not caught up with Kafka yet")
            case "/api/v1/summary":
                return _json(api.summary(self._daemon.statuses()))
            case "/api/v1/detail":
                try:
                    return _json(api.queried_detail(self._daemon.statuses(), query))
                except api.RequestError as error:
                    return _json({"error": str(error)}, error.status)
        return self._page.get(path) or Response(b"not found\n", status=HTTPStatus.NOT_FOUND)


def _page_files() -> dict[str, Response]:
    """Read once, so that no request names a file."""
    return {
        "/" if file.name == "index.html" else f"/page/{file.name}": Response(
            file.read_bytes(), f"{content_type}; charset=utf-8", headers=BROWSER_HEADERS
        )
        for suffix, content_type in PAGE_TYPES.items()
        for file in PAGE.glob(f"*{suffix}")
    }


def _json(document: object, status: HTTPStatus = HTTPStatus.OK) -> Response:
    text = json.dumps(document, allow_nan=False, separators=(",", ":"))
    return Response(text.encode(), "application/json", status, BROWSER_HEADERS)


def _verdict(good: bool, yes: str, no: str) -> Response:
    status = HTTPStatus.OK if good else HTTPStatus.SERVICE_UNAVAILABLE
    return Response(f"{yes if good else no}\n".encode(), status=status)
