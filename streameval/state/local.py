"""Stores checkpoints in a directory, with one SQLite file for each monitor and settings hash."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from streameval.errors import ExpectedError
from streameval.state.checkpoint import MANIFEST
from streameval.state.saved_file import SavedFile
from streameval.state.sqlite_file import CREATE_TABLE, file_name, is_damage, owner_id, read_part, reading
from streameval.state.store import DamagedError, Part, Store


class StateDirectory:
    """Held by one process at a time. The kernel drops the lock however the process ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock_files = ExitStack()
        self._locked: os.stat_result | None = None
        self._among_threads = threading.Lock()
        try:
            self._hold()
        except BlockingIOError as error:
            raise ExpectedError(f"{error}. Stop it, or choose another with --state-dir") from None
        except OSError as error:
            raise ExpectedError(
                f"cannot use the state directory {path}: {error.strerror}. Choose another with --state-dir"
            ) from None

    def _hold(self) -> None:
        """Make and lock the directory, again if it has been removed."""
        path = self.path / "lock"
        with self._among_threads, ExitStack() as attempt:
            if self._locked and _is_at(path, self._locked):
                return
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = attempt.enter_context(path.open("a"))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BlockingIOError(
                    f"another streameval is using the state directory {self.path}"
                ) from None
            self._lock_files.close()
            self._lock_files, self._locked = attempt.pop_all(), os.fstat(file.fileno())

    def store(self, monitor: str, settings_hash: str) -> "SqliteStore":
        return SqliteStore(self.path / file_name(monitor, settings_hash), monitor, self._hold)

    def close(self) -> None:
        self._lock_files.close()


class SqliteStore:
    def __init__(
        self, path: Path, monitor: str = "", hold_directory: Callable[[], None] = lambda: None
    ) -> None:
        self.name = str(path)
        self._path, self._monitor, self._hold_directory = path, monitor, hold_directory
        self._connection: sqlite3.Connection | None = None
        # A commit adds to the last one, so it must find the same file with the same manifest.
        self._file: os.stat_result | None = None
        self._manifest: object = None

    def _database(self) -> sqlite3.Connection:
        if not self._connection:
            database = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            # A rollback journal, unlike a write-ahead log, writes appended pages only once.
            settings = "PRAGMA page_size = 32768; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF"
            database.executescript(f"{settings}; {CREATE_TABLE}")
            if not self._file:
                self._file, self._manifest = self._path.stat(), _manifest(database)
            self._connection = database
        return self._connection

    def read(self, part: str) -> bytes | None:
        if not self._path.exists():
            return None
        with reading(self._path):
            return read_part(self._database(), part)

    def latest_other(self) -> Store | None:
        return SavedFile(self._path, self._monitor, locked=True).latest_other()

    def commit(self, parts: Iterable[Part], obsolete: Iterable[str]) -> None:
        self._hold_directory()
        try:
            self._check_unchanged()
            with self._database() as database:
                database.execute("BEGIN IMMEDIATE")
                database.execute(f"PRAGMA application_id = {owner_id(self._monitor)}")
                database.executemany("INSERT OR REPLACE INTO parts VALUES (?, ?)", parts)
                database.executemany("DELETE FROM parts WHERE name = ?", zip(obsolete))
                manifest = _manifest(database)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise (DamagedError if is_damage(error) else OSError)(error) from None
        self._manifest = manifest

    def _check_unchanged(self) -> None:
        if not self._file:
            return
        if not _is_at(self._path, self._file):
            raise DamagedError("it was replaced" if self._path.exists() else "it was removed")
        database = self._database()
        (size,) = database.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
        if not 0 < size <= self._path.stat().st_size:
            raise DamagedError("it is cut short")
        if _manifest(database) != self._manifest:
            raise DamagedError("it was overwritten")

    def set_aside(self, why: str) -> str | None:
        self.close()
        aside = None
        with suppress(FileNotFoundError):
            aside = str(self._path.rename(f"{self._path}.{why}-{datetime.now():%Y%m%dT%H%M%S.%f}"))
        self._file = None
        return aside

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def _is_at(path: Path, file: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.stat(), file)
    except FileNotFoundError:
        return False


def _manifest(database: sqlite3.Connection) -> object:
    return database.execute("SELECT data FROM parts WHERE name = ?", [MANIFEST]).fetchone()
