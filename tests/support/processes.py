"""Free ports, HTTP, waiting, and child processes that do not outlive a test run."""

import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def http_get(address: str, path: str) -> tuple[int, str]:
    # Unlike urllib, http.client ignores proxy variables and does not raise on a 404 or 503.
    with closing(HTTPConnection(address, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def http_status(address: str, path: str) -> int | None:
    """None while nothing listens."""
    try:
        return http_get(address, path)[0]
    except ConnectionError:
        return None


def wait_until(condition: Callable[[], T], what: str, timeout_s: float = 60) -> T:
    """Return the first true value of `condition()`, or fail saying `what` was awaited."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s} s for {what}")
        time.sleep(0.05)
    return value


class Process:
    """A child whose output is appended to a log file, and which is killed if its parent dies."""

    def __init__(self, command: Sequence[str | Path], log_path: Path, **popen_options) -> None:
        self._log_path = log_path
        with log_path.open("ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **popen_options
            )
        self.pid = self._child.pid
        # `read` fails when the pipe closes without a line, which happens only if this process dies.
        self._watchdog = subprocess.Popen(
            ["sh", "-c", f"read _ || kill -9 {self.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def log(self) -> str:
        return self._log_path.read_bytes()[self._log_start :].decode(errors="replace")

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def wait_until(self, condition: Callable[[], T], what: str, timeout_s: float = 60) -> T:
        """Like the function, but fail at once if the child exits, and show the end of its log."""

        def condition_while_running() -> T:
            if not self.is_running:
                raise ChildProcessError(f"exit code {self._child.returncode} before {what}")
            return condition()

        try:
            return wait_until(condition_while_running, what, timeout_s)
        except (ChildProcessError, TimeoutError) as error:
            error.add_note(f"{self._log_path}:\n{self.log[-4000:]}")
            raise

    def wait(self, timeout_s: float | None = 30) -> int:
        """Return the exit code. A child that overstays the timeout is killed, and that is an error."""
        try:
            return self._child.wait(timeout_s)
        finally:
            self._child.kill()
            self._child.wait()
            if self._watchdog.returncode is None:
                self._watchdog.communicate(b"\n")

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self._child.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._child.send_signal(signal.SIGCONT)

    def stop(self, with_signal: signal.Signals = signal.SIGTERM) -> int:
        self._child.send_signal(with_signal)
        return self.wait()

    def kill(self) -> int:
        return self.stop(signal.SIGKILL)
