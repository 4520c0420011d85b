"""
Keeps slow clients from using up the server's threads.

Each open connection has a thread. A client is cut off when it has kept the server waiting too long in all,
however steadily it trickles; or sooner, longest wait first, when a newcomer needs its place.
"""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

MAX_CONNECTIONS = 64
DEADLINE_SECONDS = 10.0  # to send the request, and again to take the answer
CROWDED_DEADLINE_SECONDS = 0.25  # enough that prompt clients in a burst queue up, and do not evict each other


class Connections:
    def __init__(self) -> None:
        self._open: set[socket.socket] = set()
        self._waiting_since: dict[socket.socket, float] = {}  # longest wait first
        self._changed = threading.Condition()

    def admit(self, connection: socket.socket) -> None:
        """Returns once there is room for it."""
        with self._changed:
            while len(self._open) >= MAX_CONNECTIONS:
                self._cut_longest_wait(CROWDED_DEADLINE_SECONDS)
                self._changed.wait(CROWDED_DEADLINE_SECONDS / 5)
            self._open.add(connection)
            self._waiting_since[connection] = time.monotonic()

    def release(self, connection: socket.socket) -> None:
        with self._changed:
            self._open.discard(connection)
            self._waiting_since.pop(connection, None)
            self._changed.notify()

    @contextmanager
    def working_for(self, connection: socket.socket) -> Iterator[None]:
        """The server's own time is not held against the client."""
        with self._changed:
            self._waiting_since.pop(connection, None)
        yield
        with self._changed:
            self._waiting_since[connection] = time.monotonic()

    def cut_overdue(self) -> None:
        with self._changed:
            while self._cut_longest_wait(DEADLINE_SECONDS):
                pass

    def _cut_longest_wait(self, allowed_seconds: float) -> bool:
        connection = next(iter(self._waiting_since), None)
        if connection is None or time.monotonic() - self._waiting_since[connection] < allowed_seconds:
            return False
        del self._waiting_since[connection]
        with suppress(OSError):  # the client has gone already
            # This wakes its thread. A TLS socket's own method would drop the encryption under that thread.
            socket.socket.shutdown(connection, socket.SHUT_RDWR)
        return True
