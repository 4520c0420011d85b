"""A loopback stand-in for the few REST calls of Confluent's Schema Registry that its client makes."""

import json
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import unquote, urlsplit


class MockRegistry:
    """Set `status` to make every request fail with it, and `login` to demand USER:PASSWORD."""

    def __init__(self) -> None:
        self.status: int | None = None
        self.login: str | None = None
        self.requests = 0
        self._schemas: list[dict[str, Any]] = []
        self._subjects: dict[str, list[int]] = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path: str, authorization: str | None, body: dict[str, Any] | None) -> tuple[int, Any]:
        self.requests += 1
        if self.login and authorization != f"Basic {b64encode(self.login.encode()).decode()}":
            return 401, {"error_code": 401, "message": f"refused {authorization}"}
        if self.status:
            return self.status, {"error_code": self.status, "message": "out of order"}
        match [unquote(step) for step in urlsplit(path).path.strip("/").split("/")]:
            case ["schemas", "ids", number] if 0 < int(number) <= len(self._schemas):
                return 200, self._schemas[int(number) - 1]
            case ["schemas", "ids", _]:
                return 404, {"error_code": 40403, "message": "Schema not found"}
            case ["subjects", subject] | ["subjects", subject, "versions"] if body:
                return 200, self._register(subject, body)
            case ["subjects", subject, "versions", version] if subject in self._subjects:
                return 200, self._version(subject, int(version))
            case ["subjects", *_]:
                return 404, {"error_code": 40401, "message": "Subject not found"}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def _register(self, subject: str, body: dict[str, Any]) -> dict[str, Any]:
        if body not in self._schemas:
            self._schemas.append(body)
        schema_id, versions = self._schemas.index(body) + 1, self._subjects.setdefault(subject, [])
        if schema_id not in versions:
            versions.append(schema_id)
        return self._version(subject, versions.index(schema_id) + 1)

    def _version(self, subject: str, version: int) -> dict[str, Any]:
        schema_id = self._subjects[subject][version - 1]
        return self._schemas[schema_id - 1] | {"subject": subject, "version": version, "id": schema_id}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        status, answer = self.server.registry.answer(self.path, self.headers["Authorization"], body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass
