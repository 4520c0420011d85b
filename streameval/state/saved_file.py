"""
Reads a monitor's checkpoint file, and never writes to it.

A daemon may be writing it, and cannot commit while anyone reads. So unless the directory is locked, the
parts are copied to a temporary database, a few for each transaction. No part but the manifest is ever
rewritten, so the copy is whole once a single transaction has taken the manifest and all that was missing.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from streameval.core.saving import Json
from streameval.errors import ExpectedError
from streameval.state.archive import unsealed
from streameval.state.checkpoint import MANIFEST
from streameval.state.sqlite_file import CREATE_TABLE, files_named_for, owner_id, read_part, reading
from streameval.state.store import DamagedError, ReadOnly

BUSY_SECONDS = 30
BYTES_AT_A_TIME = 16 << 20


class SavedFile(ReadOnly):
    def __init__(self, path: Path, monitor: str, locked: bool) -> None:
        """`locked`: this process holds the directory's lock, so no one else writes there."""
        self.name = str(path)
        self._path, self._monitor, self._locked = path, monitor, locked
        self._checkpoint: sqlite3.Connection | None = None
        self._resources = ExitStack()

    def read(self, part: str) -> bytes | None:
        if not self._path.exists():
            return None
        with reading(self._path):
            if not self._checkpoint:
                file = self._resources.enter_context(self._opened())
                self._checkpoint = file if self._locked else self._copy(file)
            return read_part(self._checkpoint, part)

    def manifest(self) -> Json | None:
        """Without copying the rest."""
        with reading(self._path), self._opened() as file, file:
            file.execute("BEGIN")
            return _manifest(file)

    def latest_other(self) -> "SavedFile | None":
        paths = [path for path in files_named_for(self._monitor, self._path.parent) if path != self._path]
        if not paths or not all(os.access(path, os.R_OK) for path in paths):
            return None
        files = [self, *(SavedFile(path, self._monitor, self._locked) for path in paths)]
        written_ms = {file: at for file in files if (at := file._written_ms(own=file is self)) is not None}
        latest = max(written_ms, key=written_ms.__getitem__, default=self)
        return None if latest is self else latest

    def close(self) -> None:
        self._checkpoint = None
        self._resources.close()

    def _written_ms(self, own: bool) -> int | None:
        """None if the file holds no checkpoint of this monitor."""
        if not self._path.exists() or not self._path.stat().st_size:
            return None
        expected, ours = owner_id(self._monitor), own
        try:
            with reading(self._path), self._opened() as file, file:
                file.execute("BEGIN")
                ours |= file.execute("PRAGMA application_id").fetchone() == (expected,)
                # The monitor's clock, unlike a file's time, survives a copy.
                return int(saved["counts"]["now_ms"]) if ours and (saved := _manifest(file)) else None
        except (DamagedError, msgspec.DecodeError, KeyError, TypeError, ValueError):
            # Passing over it would make an older checkpoint look like the last.
            return self._path.stat().st_mtime_ns // 1_000_000 if ours or not expected else None

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """A crash can leave half a commit. Only the lock's holder may have SQLite undo it in place."""
        with ExitStack() as stack:
            file = stack.enter_context(_connect(self._path, "rw" if self._locked else "ro"))
            try:
                file.execute("PRAGMA schema_version")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
                    raise
                try:
                    copy = Path(stack.enter_context(TemporaryDirectory()), "copy")
                    for suffix in ("", "-journal"):
                        shutil.copyfile(f"{self._path}{suffix}", f"{copy}{suffix}")
                except OSError as failure:
                    raise ExpectedError(f"cannot read the checkpoint {self.name}: {failure}") from None
                file = stack.enter_context(_connect(copy, "rw"))
            yield file

    def _copy(self, file: sqlite3.Connection) -> sqlite3.Connection:
        copy = self._resources.enter_context(closing(sqlite3.connect("", check_same_thread=False)))
        copy.execute(CREATE_TABLE)
        copied: set[str] = set()
        while MANIFEST not in copied:
            parts = _next_parts(file, copied)
            copy.executemany("INSERT INTO parts VALUES (?, ?)", parts.items())
            copied |= parts.keys() or {MANIFEST}
        return copy


def _connect(path: Path, mode: str) -> closing[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return closing(
        sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    )


def _next_parts(file: sqlite3.Connection, copied: set[str]) -> dict[str, bytes | None]:
    """In the order written, and the manifest last."""
    parts, size = {}, 0
    with file:
        file.execute("BEGIN")
        if not file.execute("PRAGMA page_count").fetchone()[0]:
            return {}
        names = [
            name for name, _ in sorted(file.execute("SELECT name, rowid FROM parts"), key=_written_order)
        ]
        for name in names:
            if name not in copied and size < BYTES_AT_A_TIME:
                parts[name] = data = read_part(file, name)
                size += len(data or b"")
    return parts


def _written_order(row: tuple[str, int]) -> tuple[bool, int]:
    return row[0] == MANIFEST, row[1]


def _manifest(file: sqlite3.Connection) -> Json | None:
    if (root := read_part(file, MANIFEST)) is None:
        return None
    first, count = msgspec.json.decode(unsealed(MANIFEST, root))["body"]
    body = b"".join(unsealed(name, read_part(file, name)) for name in map(str, range(first, first + count)))
    manifest: Json = msgspec.json.decode(body)
    return manifest
