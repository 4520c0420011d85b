"""The HTTP server."""

import gzip
import io
import re
import socket
import socketserver
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from streameval.config.daemon import TlsConfig
from streameval.config.values import parse_address
from streameval.errors import ExpectedError
from streameval.outputs.connections import Connections
from streameval.outputs.routes import Routes
from streameval.outputs.tls import server_context

MAX_REQUEST_BYTES = 32 << 10
MIN_GZIP_BYTES = 1024


def _accepts_gzip(accept_encoding: str) -> bool:
    offers = accept_encoding.lower().replace(" ", "").split(",")
    return any(re.fullmatch(r"gzip(;q=[0.]*[1-9][0-9.]*)?", offer) for offer in offers)


class _Handler(BaseHTTPRequestHandler):
    server: "Server"
    requestline = request_version = command = ""  # for an error that is sent before they are parsed

    def handle(self) -> None:
        """One request, without a body. With TLS, the first read makes the handshake."""
        head = bytearray()
        while not head.endswith((b"\n\r\n", b"\n\n")):
            if len(head) >= MAX_REQUEST_BYTES:
                self.send_error(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)
                return
            if not (line := self.rfile.readline(MAX_REQUEST_BYTES - len(head))):
                return
            head += line
        self.rfile.close()
        self.rfile = io.BytesIO(head)
        self.handle_one_request()

    def do_GET(self) -> None:
        with self.server.connections.working_for(self.connection):
            response = self.server.routes.get(self.path)
            accepted = _accepts_gzip(self.headers.get("Accept-Encoding", ""))
            zipped = accepted and len(response.body) >= MIN_GZIP_BYTES
            body = gzip.compress(response.body, compresslevel=1) if zipped else response.body
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Vary", "Accept-Encoding")
        if zipped:
            self.send_header("Content-Encoding", "gzip")
        for name, value in response.headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Scrapes are not news."""


class Server(socketserver.ThreadingTCPServer):
    """Binds when made, and serves inside a `with` block."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, listen: str, routes: Routes, tls: TlsConfig | None = None) -> None:
        self.routes = routes
        self.connections = Connections()
        self._tls = server_context(tls) if tls else None
        host, port = parse_address(listen)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise ExpectedError(
                f"cannot listen on {listen}: {error.strerror}. Choose another with --listen"
            ) from None
        scheme = "https" if tls else "http"
        self.url = f"{scheme}://{listen.rpartition(':')[0] or host}:{self.server_address[1]}"

    def __enter__(self) -> "Server":
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self._tls:  # the handshake is left to the connection's thread, since a client can stall it
            connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self.connections.admit(connection)
        return connection, address

    def shutdown_request(self, request: Any) -> None:
        self.connections.release(request)
        super().shutdown_request(request)

    def service_actions(self) -> None:
        self.connections.cut_overdue()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client that hangs up is no fault of ours
            super().handle_error(request, client_address)
