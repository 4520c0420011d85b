"""
Sends requests to brokers, on kafka-python's connection layer.

`KafkaConsumer` builds several objects for every record, and hides what exact counting needs: topic ids,
the last stable offset, and why a broker cannot be reached. Its connections (TLS, SASL, API versions)
and its protocol classes are used here without it, on the caller's thread.
"""

import logging
import socket
import ssl
import time
from collections.abc import Callable, Coroutine
from enum import Enum, auto
from typing import Any, TypeVar

from kafka import errors

from streameval.config.connection import KafkaOptions
from streameval.sources.kafka.internals import (
    BrokerVersionData,
    KafkaConnection,
    KafkaSSLTransport,
    KafkaTCPTransport,
    NetworkSelector,
    create_connection,
    read_responses_whole,
    socket_of,
)

Address = tuple[str, int]
T = TypeVar("T")

CONNECT_SECONDS = 10
_SOCKET_OPTIONS = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)]

# Its logs can hold payloads and passwords. Failures reach ours as exceptions.
logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)


class Phase(Enum):
    """How far a connection has come."""

    TCP = auto()
    TLS = auto()
    GREETING = auto()  # API versions, then SASL
    FIRST_REQUEST = auto()
    IN_USE = auto()


class BrokerError(Exception):
    """A request got no answer."""

    def __init__(self, address: Address, cause: BaseException, phase: Phase, options: KafkaOptions) -> None:
        if cause.args and isinstance(cause.args[0], OSError):  # the library wraps the socket's errors
            cause = cause.args[0]
        super().__init__(f"{address[0]}:{address[1]}: {cause}")
        self.address, self.cause, self.phase, self.options = address, cause, phase, options


class Wire:
    def __init__(self, options: KafkaOptions) -> None:
        self._options = options
        self._net = NetworkSelector(slow_task_threshold_secs=0)
        self._connections: dict[Address, Any] = {}
        self._finished: list[Any] = []

    async def request(self, address: Address, request: Any) -> Any:
        connection, phase = self._connections.get(address), Phase.IN_USE
        if connection is None or connection.closed:
            connection = self._connections[address] = await self._connect(address)
            phase = Phase.FIRST_REQUEST
        try:
            while connection.paused and not connection.closed:  # the broker is enforcing a quota
                await self.sleep(0.01)
            return await connection.send_request(request)
        except (errors.KafkaError, OSError) as error:
            raise BrokerError(address, error, phase, self._options) from None

    async def _connect(self, address: Address) -> Any:
        deadline, phase = time.monotonic() + CONNECT_SECONDS, Phase.TCP
        try:
            options = self._options.for_client()  # each time, as passwords and certificates get renewed
            sock = await create_connection(self._net, *address, _SOCKET_OPTIONS, timeout_at=deadline)
            if self._options.uses_tls:
                phase = Phase.TLS
                transport = KafkaSSLTransport(self._net, sock, host=address[0], **options)
            else:
                transport = KafkaTCPTransport(self._net, sock, host=address[0])
            try:
                await self._shake_hands(socket_of(transport), deadline)
            except BaseException:
                transport.close()
                raise
            phase = Phase.GREETING
            connection = await self._greet(address, transport, options, deadline)
        except (errors.KafkaError, OSError, ValueError) as error:  # the last from a file, or from SCRAM
            raise BrokerError(address, error, phase, self._options) from None
        if (rival := self._connections.get(address)) and not rival.closed:
            connection.close()
            return rival
        return connection

    async def _greet(self, address: Address, transport: Any, options: dict[str, Any], deadline: float) -> Any:
        version = options.get("api_version")
        connection = KafkaConnection(self._net, address, version and BrokerVersionData(version), **options)
        connection.connection_made(transport)
        read_responses_whole(connection, transport, options)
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
