"""
Requests to brokers. This is the only file that uses kafka-python's connection layer, which is not public.

`KafkaConsumer` builds several objects for every record, and hides what exact counting needs: topic ids,
the last stable offset, and why a broker cannot be reached. Its connections (TLS, SASL, API versions)
and its protocol classes are used here without it, on the caller's thread.
"""

import logging
import socket
import ssl
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from kafka import errors
from kafka.net.connection import KafkaConnection
from kafka.net.inet import create_connection
from kafka.net.selector import NetworkSelector
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.protocol.broker_version_data import BrokerVersionData

Address = tuple[str, int]
T = TypeVar("T")

CONNECT_SECONDS = 10
MAX_RESPONSE_BYTES = 128 << 20
READ_BYTES = 512 << 10
_SOCKET_OPTIONS = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)]

# Its logs can hold payloads and passwords. Failures reach ours as exceptions.
logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)


class BrokerError(Exception):
    """A request got no answer."""

    def __init__(self, address: Address, cause: BaseException) -> None:
        super().__init__(f"{address[0]}:{address[1]}: {cause}")
        self.address, self.cause = address, cause


class Wire:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options: dict[str, Any] = options | {"receive_message_max_bytes": MAX_RESPONSE_BYTES}
        self._net = NetworkSelector(slow_task_threshold_secs=0)
        self._connections: dict[Address, Any] = {}
        self._buffer = memoryview(bytearray(READ_BYTES))
        self._finished: list[Any] = []

    async def request(self, address: Address, request: Any) -> Any:
        try:
            connection = self._connections.get(address)
            if connection is None or connection.closed:
                connection = self._connections[address] = await self._connect(address)
            while connection.paused and not connection.closed:  # the broker is enforcing a quota
                await self.sleep(0.01)
            return await connection.send_request(request)
        except (errors.KafkaError, OSError) as error:
            raise BrokerError(address, error) from None

    async def _connect(self, address: Address) -> Any:
        deadline = time.monotonic() + CONNECT_SECONDS
        options = self._options
        sock = await create_connection(self._net, *address, _SOCKET_OPTIONS, timeout_at=deadline)
        if options["security_protocol"].endswith("SSL"):
            transport = KafkaSSLTransport(self._net, sock, host=address[0], **options)
        else:
            transport = KafkaTCPTransport(self._net, sock, host=address[0])
        transport._sock_recv = lambda: self._receive(transport._sock)
        try:
            await self._shake_hands(transport._sock, deadline)
        except BaseException:
            transport.close()
            raise
        version = options.get("api_version")
        connection = KafkaConnection(self._net, address, version and BrokerVersionData(version), **options)
        connection.connection_made(transport)
        await connection.initialize(timeout_at=deadline)
        await connection
        if (rival := self._connections.get(address)) and not rival.closed:
            connection.close()
            return rival
        return connection

    async def _shake_hands(self, sock: socket.socket, deadline: float) -> None:
        """The library's own TLS handshake has no deadline."""
        while isinstance(sock, ssl.SSLSocket):
            try:
                return sock.do_handshake()
            except ssl.SSLWantReadError:
                await self._net.wait_read(sock, deadline)
            except ssl.SSLWantWriteError:
                await self._net.wait_write(sock, deadline)
        return None

    def _receive(self, sock: socket.socket) -> tuple[memoryview, Exception | None]:
        """Replaces reads of 4 KB. A TLS read gives one record at most, so none is left half read."""
        size = 0
        try:
            while size < READ_BYTES // 2:
                if not (received := sock.recv_into(self._buffer[size:])):
                    raise ConnectionResetError("the broker closed the connection")
                size += received
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            pass
        except OSError as error:
            if not size:  # what came before the close may say why
                return self._buffer[:0], errors.KafkaConnectionError(error)
        return self._buffer[:size], None

    def connected(self, address: Address) -> bool:
        return address in self._connections and bool(self._connections[address].connected)

    async def sleep(self, seconds: float) -> None:
        await self._net.sleep(seconds)

    def spawn(self, task: Callable[..., Coroutine[Any, Any, Any]], *args: Any) -> None:
        """Run `task` during later calls of `wait`, which raises whatever it raises."""
        self._net.call_soon_with_future(task, *args).add_both(self._finished.append)

    def wait(self, seconds: float) -> None:
        """Do I/O until a task ends or the time is up."""
        deadline = time.monotonic() + seconds
        while not self._finished and (left := deadline - time.monotonic()) > 0:
            self._net.poll(timeout_ms=left * 1000)
        while self._finished:
            if isinstance(outcome := self._finished.pop(), BaseException):
                raise outcome

    def flush(self) -> None:
        """Get new requests onto the network, so that brokers work while the caller does."""
        for _ in range(3):  # start the task, start the writer, write
            self._net.poll(timeout_ms=0)

    def run(self, task: Callable[..., Coroutine[Any, Any, T]], *args: Any) -> T:
        result: T = self._net.run(task, *args)
        return result

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()
        self._net.close()
