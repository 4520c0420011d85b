"""Checkpoints in a directory: one SQLite file for each monitor and meaning."""

import fcntl
import sqlite3
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from streameval.errors import ExpectedError
from streameval.state.saved_file import SavedFile
from streameval.state.sqlite_file import CREATE_TABLE, file_name, owner_id, read_part, reading
from streameval.state.store import DamagedError, Part, Store


class StateDirectory:
    """Held by one process at a time. The kernel drops the lock however the process ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = (path / "lock").open("a")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ExpectedError(
                f"another streameval is using the state directory {path}. "
                "Stop it, or choose another with --state-dir"
            ) from None
        except OSError as error:
            raise ExpectedError(
                f"cannot use the state directory {path}: {error.strerror}. Choose another with --state-dir"
            ) from None

    def store(self, monitor: str, meaning: str) -> "SqliteStore":
        return SqliteStore(self.path / file_name(monitor, meaning), monitor)

    def close(self) -> None:
        self._lock.close()


class SqliteStore:
    def __init__(self, path: Path, monitor: str = "") -> None:
        self.name = str(path)
        self._path, self._monitor = path, monitor
        self._connection: sqlite3.Connection | None = None

    def _database(self) -> sqlite3.Connection:
        if not self._connection:
            database = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            # A rollback journal, unlike a write-ahead log, writes appended pages only once.
            settings = "PRAGMA page_size = 32768; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF"
            database.executescript(f"{settings}; {CREATE_TABLE}")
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
        try:
            with self._database() as database:
                database.execute("BEGIN IMMEDIATE")
                database.execute(f"PRAGMA application_id = {owner_id(self._monitor)}")
                database.executemany("INSERT OR REPLACE INTO parts VALUES (?, ?)", parts)
                database.executemany("DELETE FROM parts WHERE name = ?", zip(obsolete))
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise DamagedError(error) from None
            raise OSError(error) from None

    def set_aside(self, why: str) -> str:
        self.close()
        aside = f"{self._path}.{why}-{datetime.now():%Y%m%dT%H%M%S.%f}"
        self._path.rename(aside)
        return aside

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
