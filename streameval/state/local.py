"""Checkpoints in a directory: one SQLite file for each monitor and meaning."""

import fcntl
import sqlite3
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from streameval.errors import ExpectedError
from streameval.state.store import DamagedError, Part

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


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
        return SqliteStore(self.path / f"{quote(monitor, safe='')[:100]}.{meaning}.db")

    def close(self) -> None:
        self._lock.close()


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        self._connection: sqlite3.Connection | None = None

    def _database(self) -> sqlite3.Connection:
        if not self._connection:
            database = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            # A rollback journal, unlike a write-ahead log, writes appended pages only once.
            database.executescript(
                """
                PRAGMA page_size = 32768; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;
                CREATE TABLE IF NOT EXISTS parts (name TEXT PRIMARY KEY, data BLOB NOT NULL);
                """
            )
            self._connection = database
        return self._connection

    def read(self, part: str) -> bytes | None:
        if not self._path.exists():
            return None
        if self._path.stat().st_size == 1:  # which SQLite takes for an empty file, and overwrites
            raise DamagedError("it is cut short")
        try:
            database = self._database()
            row = database.execute("SELECT data FROM parts WHERE name = ?", [part]).fetchone()
            # Only a store that was never committed to lacks a part that is asked for.
            if not row and database.execute("SELECT 1 FROM parts NOT INDEXED").fetchone():
                raise DamagedError(f"the part {part} is missing")
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes
            if getattr(error, "sqlite_errorname", _DAMAGE[0]).startswith(_DAMAGE):
                raise DamagedError(error) from None
            raise ExpectedError(f"cannot read the checkpoint {self.name}: {error}") from None
        if row and not isinstance(row[0], bytes):
            raise DamagedError(f"the part {part} is not binary")
        return row[0] if row else None

    def commit(self, parts: Iterable[Part], obsolete: Iterable[str]) -> None:
        try:
            with self._database() as database:
                database.execute("BEGIN IMMEDIATE")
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
