"""
Every part of kafka-python that we use and that is not public API.

Importing this checks that all of it is there. `pyproject.toml` holds the library to versions that have it.
"""

import io
import socket
import ssl
from typing import Any

import numpy as np
from kafka import KafkaConsumer, errors

from streameval.errors import private_names_of, require_attributes

with private_names_of("kafka-python"):
    from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
    from kafka.coordinator.consumer import ConsumerCoordinator
    from kafka.net.connection import KafkaConnection
    from kafka.net.inet import create_connection
    from kafka.net.selector import NetworkSelector
    from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
    from kafka.protocol.admin import DescribeConfigsRequest, DescribeQuorumRequest
    from kafka.protocol.broker_version_data import BrokerVersionData
    from kafka.protocol.consumer import FetchRequest, ListOffsetsRequest, OffsetCommitRequest
    from kafka.protocol.metadata import FindCoordinatorRequest, MetadataRequest
    from kafka.protocol.parser import KafkaProtocol
    from kafka.record.legacy_records import LegacyRecordBatch
    from kafka.record.memory_records import MemoryRecords
    from kafka.record.util import encode_varint

    require_attributes(KafkaProtocol, "_process_response")
    require_attributes(KafkaTCPTransport, "_sock", "_sock_recv")
    require_attributes(KafkaConsumer, "_coordinator")
    require_attributes(ConsumerCoordinator, "rejoining", "request_rejoin")

__all__ = [
    "BrokerVersionData",
    "CooperativeStickyAssignor",
    "DescribeConfigsRequest",
    "DescribeQuorumRequest",
    "FetchRequest",
    "FindCoordinatorRequest",
    "KafkaConnection",
    "KafkaSSLTransport",
    "KafkaTCPTransport",
    "LegacyRecordBatch",
    "ListOffsetsRequest",
    "MemoryRecords",
    "MetadataRequest",
    "NetworkSelector",
    "OffsetCommitRequest",
    "UnexpectedTlsError",
    "create_connection",
    "encode_varint",
    "read_responses_whole",
    "resume_rejoin",
    "socket_of",
]

MAX_RESPONSE_BYTES = 128 << 20
_TLS_ALERT = b"\x15\x03"


class UnexpectedTlsError(ConnectionError):
    """A request in the clear was answered in TLS."""


class _LargeResponse:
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


class _ResponseReader(KafkaProtocol):  # type: ignore[misc]
    """Reads a response straight into one buffer. The library reads 4 KB at a time and copies five times."""

    def __init__(self, sock: socket.socket, **options: Any) -> None:
        super().__init__(**options)
        self._sock = sock
        self._size = self._target = self._unfilled = memoryview(bytearray(4))

    def receive(self) -> tuple[list[Any], Exception | None]:
        responses = []
        try:
            while True:
                if not (received := self._sock.recv_into(self._unfilled)):
                    raise ConnectionResetError("the broker closed the connection")
                self._unfilled = self._unfilled[received:]
                if self._unfilled:
                    continue
                if self._target is not self._size:
                    responses.append(
                        (_LargeResponse if len(self._target) > 1 << 16 else io.BytesIO)(self._target)
                    )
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
            return responses, None
        except OSError as error:
            # What came before the close may say why. The next read meets the close again.
            return responses, None if responses else errors.KafkaConnectionError(error)

    def receive_bytes(self, responses: list[Any]) -> list[Any]:
        return [self._process_response(response) for response in responses]


def socket_of(transport: Any) -> socket.socket:
    sock: socket.socket = transport._sock
    return sock


def read_responses_whole(connection: Any, transport: Any, options: dict[str, Any]) -> None:
    connection.parser = reader = _ResponseReader(transport._sock, **options)
    transport._sock_recv = reader.receive


def resume_rejoin(consumer: Any) -> None:
    """A leader whose poll timed out in a rejoin for new metadata would never finish it, nor heartbeat."""
    if consumer._coordinator.rejoining:
        consumer._coordinator.request_rejoin()
