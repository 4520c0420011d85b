"""Opens a file or standard input, and tells its format by its first bytes."""

import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow

from streameval.decode.batch import RawBatch
from streameval.decode.files.delimited import delimited_batches
from streameval.decode.files.json_lines import json_batches
from streameval.decode.files.request import Request
from streameval.errors import InputError
from streameval.normalise.dates import DateOrder, with_dates_read

BLOCK_CHARACTERS = 2 << 20
MAX_LINE_CHARACTERS = 16 << 20
_JSON_START = re.compile(r"\s*(\[\s*)?\{")
JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}


class FileReader:
    def __init__(self, path: Path, request: Request, date_order: DateOrder | None = None) -> None:
        self._path, self.request, self._date_order = path, request, date_order
        self._piped = str(path) == "-"
        self.name = "standard input" if self._piped else str(path)
        self.unit = "line"  # what a batch's offsets count
        self._file: Any = None

    def share_read(self) -> float | None:
        """Known only for text in a regular file."""
        if self.unit != "line" or not self._file.seekable():
            return None
        return float(self._file.tell() / max(1, os.fstat(self._file.fileno()).st_size))

    def __iter__(self) -> Iterator[RawBatch]:
        try:
            with ExitStack() as stack:
                batches = self._batches(stack)
                for path in self.request.times:
                    batches = with_dates_read(batches, path, self._date_order, f"{self.name}, {self.unit}")
                yield from batches
        except UnicodeDecodeError:
            raise InputError(
                f"{self.name} is not UTF-8 text: save it as CSV or JSON Lines in UTF-8"
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile, pyarrow.ArrowException) as error:
            raise InputError(f"{self.name} is damaged or cut short: {str(error)!r}") from None
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror or repr(str(error))}") from None

    def _batches(self, stack: ExitStack) -> Iterator[RawBatch]:
        self._file = sys.stdin.buffer if self._piped else stack.enter_context(self._path.open("rb"))
        stream = self._file
        if self._file.peek(2).startswith(b"\x1f\x8b"):
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
        if stream.peek(4).startswith(b"PAR1"):
            return self._parquet_batches(stream, stack)
        blocks = self._blocks(io.TextIOWrapper(stream, "utf-8-sig"))
        first = next(blocks, "")
        if not first.strip():
            raise InputError(f"{self.name} is empty")
        if "\0" in first[:4]:
            raise UnicodeDecodeError("utf-8", b"", 0, 0, "UTF-16 and binary files can pass for UTF-8")
        is_json = _JSON_START.match(first) or JSON_SUFFIXES & set(map(str.lower, self._path.suffixes[-2:]))
        return (json_batches if is_json else delimited_batches)(
            chain([first], blocks), self.request, self.name
        )

    def _parquet_batches(self, stream: Any, stack: ExitStack) -> Iterator[RawBatch]:
        from streameval.decode.files.parquet import parquet_batches

        self.unit = "row"
        if stream is not self._file or not stream.seekable():  # Parquet's index is at its end
            copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - the stack closes it
            shutil.copyfileobj(stream, copy)
            stream = copy
        return parquet_batches(stream, self.request, self.name)

    def _blocks(self, text: io.TextIOWrapper) -> Iterator[str]:
        """Whole lines, each ending in a line feed."""
        while block := text.read(BLOCK_CHARACTERS):
            rest = text.readline(MAX_LINE_CHARACTERS)
            if len(rest) == MAX_LINE_CHARACTERS:
                raise InputError(f"{self.name} has a line of more than 16 MB: write one event a line")
            block += rest
            yield block if block.endswith("\n") else block + "\n"
