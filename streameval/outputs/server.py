"""The HTTP server."""

import socket
import socketserver
import sys
import threading
from http.server import BaseHTTPRequestHandler
from typing import Any

from streameval.config.values import parse_address
from streameval.errors import ExpectedError
from streameval.outputs.routes import Routes

TIMEOUT_SECONDS = 10


class _Handler(BaseHTTPRequestHandler):
    server: "Server"
    timeout = TIMEOUT_SECONDS

    def do_GET(self) -> None:
        response = self.server.routes.get(self.path)
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(response.body)))
        for name, value in response.headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(response.body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Scrapes are not news."""


class Server(socketserver.ThreadingTCPServer):
    """Binds when made, and serves inside a `with` block."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, listen: str, routes: Routes) -> None:
        self.routes = routes
        host, port = parse_address(listen)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise ExpectedError(
                f"cannot listen on {listen}: {error.strerror}. Choose another with --listen"
            ) from None
        self.url = f"http://{listen.rpartition(':')[0] or host}:{self.server_address[1]}"

    def __enter__(self) -> "Server":
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client that hangs up is no fault of ours
            super().handle_error(request, client_address)
