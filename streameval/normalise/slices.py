"""Gives each row the code of its value in each slice."""

from collections import Counter
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

import numpy as np

from streameval.config.spelling import plain_name
from streameval.decode.cells import TEXT, Cells
from streameval.kernels.arrays import NEVER, Array
from streameval.normalise.codes import MAX_SLICE_CODES
from streameval.normalise.columns import SLICE_PREFIX, Columns
from streameval.normalise.memo import Memo
from streameval.normalise.vocabulary import Vocabulary

POOLED = "__other__"
UNSLICED = 0  # the code of a missing or unusable value; any other is its place in the vocabulary plus 1


@dataclass(frozen=True)
class Slice:
    name: str
    path: str
    since_ms: int = NEVER  # when it joined the config. A slice that left and came back is a new one

    @property
    def column(self) -> str:
        return f"{SLICE_PREFIX}{self.name}:{self.since_ms}"

    @property
    def identity(self) -> str:
        """As a column's name that is the same in every checkpoint."""
        return f"{SLICE_PREFIX}{(self.name, self.path)}"


class SliceCoder:
    def __init__(self, paths: dict[str, str], limit: int) -> None:
        self.slices = [Slice(name, path) for name, path in paths.items()]
        self.values: Vocabulary[tuple[str, str]] = Vocabulary(MAX_SLICE_CODES)  # by column and value
        self._limit = limit
        self.forget_codes()

    def forget_codes(self) -> None:
        self._memos = [Memo() for _ in self.slices]
        self._sizes = Counter(column for column, value in self.values.by_code().values() if value != POOLED)

    def names(self) -> dict[int, tuple[str, str]]:
        """The slice and value of each code."""
        current = {one.column: one.name for one in self.slices}
        named = self.values.by_code().items()
        return {code + 1: (current[column], value) for code, (column, value) in named if column in current}

    def overflowing(self) -> list[str]:
        return [one.name for one in self.slices if (one.column, POOLED) in self.values]

    def columns(self, cells: dict[str, Cells], wanted: Array) -> Columns:
        coded = zip(self.slices, self._memos, strict=True)
        return Columns(
            {one.column: self._codes(one.column, cells[one.path], wanted, memo) for one, memo in coded}
        )

    def _codes(self, column: str, cells: Cells, wanted: Array, memo: Memo) -> Array:
        resolve = partial(self._code, column, cells)
        if (column, POOLED) not in self.values or self._sizes[column] < self._limit:
            return memo.codes(cells.fingerprints(), wanted, resolve).astype(np.uint16)
        # A slice that overflows may hold ids, and the memo would then stop for every row.
        known = {
            value.encode().decode("latin-1"): code + 1
            for code, (owner, value) in self.values.by_code().items()
            if owner == column
        }
        texts = wanted & (cells.kinds == TEXT)
        codes = memo.codes(cells.fingerprints(), wanted & ~texts, resolve).astype(np.uint16)
        rows, pooled = np.flatnonzero(texts), known[POOLED]
        codes[rows] = [known.get(text.strip(" \t\r\n"), pooled) for text in cells.texts(rows)]
        return codes

    def _code(self, column: str, cells: Cells, row: int) -> int:
        return self.code_of(column, plain_name(cells.value(row)))

    def code_of(self, column: str, value: str | None) -> int:
        if not value:
            return UNSLICED
        if (column, value) not in self.values:
            if self._sizes[column] >= self._limit:
                value = POOLED
            self._sizes[column] += value != POOLED
        code = self.values.code((column, value))
        return UNSLICED if code is None else code + 1

    def save(self) -> dict[str, Any]:
        return {"slices": [astuple(one) for one in self.slices], "slice_values": self.values.names}

    def restore(self, saved: dict[str, Any], saved_ms: int) -> None:
        """A slice that the config has gained counts from now on."""
        since_ms = {(name, path): since for name, path, since in saved["slices"]}
        self.slices = [
            Slice(one.name, one.path, since_ms.get((one.name, one.path), saved_ms + 1)) for one in self.slices
        ]
        self.values.restore(name and tuple(name) for name in saved["slice_values"])
        self.forget_codes()
