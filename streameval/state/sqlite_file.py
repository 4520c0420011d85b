"""Names a checkpoint's SQLite file, and reads its parts."""

import os
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from streameval.errors import ExpectedError
from streameval.state.store import DamagedError

CREATE_TABLE = "CREATE TABLE IF NOT EXISTS parts (name TEXT PRIMARY KEY, data BLOB NOT NULL)"
MAX_STEM = 100

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


def _stem(monitor: str) -> str:
    return quote(monitor, safe="")[:MAX_STEM]


def file_name(monitor: str, settings_hash: str) -> str:
    return f"{_stem(monitor)}.{settings_hash}.db"


def files_named_for(monitor: str, directory: Path) -> list[Path]:
    """Under every settings hash."""
    pattern = re.compile(re.escape(_stem(monitor)) + r"\.[0-9a-f]{12}\.db")
    try:
        return [directory / name for name in sorted(os.listdir(directory)) if pattern.fullmatch(name)]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def owner_id(monitor: str) -> int:
    """A file's `application_id`. It tells apart long names that are cut to one stem, and is 0 for others."""
    return zlib.crc32(monitor.encode()) % 0x7FFFFFFF + 1 if len(_stem(monitor)) == MAX_STEM else 0


def is_damage(error: sqlite3.Error | UnicodeDecodeError) -> bool:
    """An error that does not decode has quoted damaged bytes."""
    return getattr(error, "sqlite_errorname", _DAMAGE[0]).startswith(_DAMAGE)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into ours."""
    if path.stat().st_size == 1:  # which SQLite takes for an empty file, and overwrites
        raise DamagedError("it is cut short")
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if is_damage(error):
            raise DamagedError(error) from None
        raise ExpectedError(f"cannot read the checkpoint {path}: {error}") from None


def read_part(database: sqlite3.Connection, part: str) -> bytes | None:
    row = database.execute("SELECT data FROM parts WHERE name = ?", [part]).fetchone()
    # Only a store that was never committed to lacks a part that is asked for.
    if not row and database.execute("SELECT 1 FROM parts NOT INDEXED").fetchone():
        raise DamagedError(f"the part {part} is missing")
    if row and not isinstance(row[0], bytes):
        raise DamagedError(f"the part {part} is not binary")
    return row[0] if row else None
