"""
Requests to brokers. This is the only file that uses kafka-python's connection layer, which is not public.

`KafkaConsumer` builds several objects for every record, and hides what exact counting needs: topic ids,
the last stable offset, and why a broker cannot be reached. Its connections (TLS, SASL, API versions)
and its protocol classes are used here without it, on the caller's thread.
"""

import io
import logging
import socket
import ssl
import time
from collections.abc import Callable, Coroutine
from enum import Enum, auto
from typing import Any, TypeVar

import numpy as np
from kafka import errors
from kafka.net.connection import KafkaConnection
from kafka.net.inet import create_connection
from kafka.net.selector import NetworkSelector
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.protocol.broker_version_data import BrokerVersionData
from kafka.protocol.parser import KafkaProtocol

from streameval.config.connection import KafkaOptions

Address = tuple[str, int]
T = TypeVar("T")

CONNECT_SECONDS = 10
MAX_RESPONSE_BYTES = 128 << 20
_TLS_ALERT = b"\x15\x03"
_SOCKET_OPTIONS = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)]

# Its logs can hold payloads and passwords. Failures reach ours as exceptions.
logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)


class Stage(Enum):
    """How far a connection has come."""

    TCP = auto()
    TLS = auto()
    GREETING = auto()  # API versions, then SASL
    FIRST_REQUEST = auto()
    IN_USE = auto()


class BrokerError(Exception):
    """A request got no answer."""

    def __init__(self, address: Address, cause: BaseException, stage: Stage, options: KafkaOptions) -> None:
        if cause.args and isinstance(cause.args[0], OSError):  # the library wraps the socket's errors
            cause = cause.args[0]
        super().__init__(f"{address[0]}:{address[1]}: {cause}")
        self.address, self.cause, self.stage, self.options = address, cause, stage, options


class UnexpectedTlsError(ConnectionError):
    """A request in the clear was answered in TLS."""


class _Frame:
    """A large response, read as a file. Its body is handed over without a copy."""

    def __init__(self, view: memoryview) -> None:
        self._view, self._at = view, 0

    def read(self, size: int | None = None) -> bytes | memoryview:
        if size is None:
            return self._view[self._at :]
        self._at += size
        return bytes(self._view[self._at - size : self._at])

    def seek(self, at: int) -> None:
        self._at = at


class _Frames(KafkaProtocol):  # type: ignore[misc]
    """Reads a response straight into one buffer. The library reads 4 KB at a time and copies five times."""

    def __init__(self, sock: socket.socket, **options: Any) -> None:
        super().__init__(**options)
        self._sock = sock
        self._size = self._target = self._unfilled = memoryview(bytearray(4))

    def receive(self) -> tuple[list[Any], Exception | None]:
        frames = []
        try:
            while True:
                if not (received := self._sock.recv_into(self._unfilled)):
                    raise ConnectionResetError("the broker closed the connection")
                self._unfilled = self._unfilled[received:]
                if self._unfilled:
                    continue
                if self._target is not self._size:
                    frames.append((_Frame if len(self._target) > 1 << 16 else io.BytesIO)(self._target))
                    self._target = self._unfilled = self._size
                elif 4 <= (size := int.from_bytes(self._size)) <= MAX_RESPONSE_BYTES:
                    self._target = self._unfilled = np.empty(size, np.uint8).data
                elif self._size[:2] == _TLS_ALERT:
                    raise UnexpectedTlsError
                else:
                    raise ConnectionError("the answer is not in Kafka's protocol")
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            # Wake when most of the response is there, not for each packet. TLS may hold a record back.
            enough = max(1, min(len(self._unfilled) - (32 << 10), 8 << 20))
            self._sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, enough)
            return frames, None
        except OSError as error:
            # What came before the close may say why. The next read meets the close again.
            return frames, None if frames else errors.KafkaConnectionError(error)

    def receive_bytes(self, frames: list[Any]) -> list[Any]:
        return [self._process_response(frame) for frame in frames]


class Wire:
    def __init__(self, options: KafkaOptions) -> None:
        self._options = options
        self._net = NetworkSelector(slow_task_threshold_secs=0)
        self._connections: dict[Address, Any] = {}
        self._finished: list[Any] = []

    async def request(self, address: Address, request: Any) -> Any:
        connection, stage = self._connections.get(address), Stage.IN_USE
        if connection is None or connection.closed:
            connection = self._connections[address] = await self._connect(address)
            stage = Stage.FIRST_REQUEST
        try:
            while connection.paused and not connection.closed:  # the broker is enforcing a quota
                await self.sleep(0.01)
            return await connection.send_request(request)
        except (errors.KafkaError, OSError) as error:
            raise BrokerError(address, error, stage, self._options) from None

    async def _connect(self, address: Address) -> Any:
        deadline, stage = time.monotonic() + CONNECT_SECONDS, Stage.TCP
        try:
            options = self._options.for_client()  # each time, as passwords and certificates get renewed
            sock = await create_connection(self._net, *address, _SOCKET_OPTIONS, timeout_at=deadline)
            if self._options.uses_tls:
                stage = Stage.TLS
                transport = KafkaSSLTransport(self._net, sock, host=address[0], **options)
            else:
                transport = KafkaTCPTransport(self._net, sock, host=address[0])
            try:
                await self._shake_hands(transport._sock, deadline)
            except BaseException:
                transport.close()
                raise
            stage = Stage.GREETING
            connection = await self._greet(address, transport, options, deadline)
        except (errors.KafkaError, OSError, ValueError) as error:  # the last from a file, or from SCRAM
            raise BrokerError(address, error, stage, self._options) from None
        if (rival := self._connections.get(address)) and not rival.closed:
            connection.close()
            return rival
        return connection

    async def _greet(self, address: Address, transport: Any, options: dict[str, Any], deadline: float) -> Any:
        version = options.get("api_version")
        connection = KafkaConnection(self._net, address, version and BrokerVersionData(version), **options)
        connection.connection_made(transport)
        connection.parser = frames = _Frames(transport._sock, **options)
        transport._sock_recv = frames.receive
        await connection.initialize(timeout_at=deadline)
        return await connection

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
