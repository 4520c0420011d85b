"""Which value of each slice a row belongs to."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from streameval.core.columns import NEVER, SLICE_PREFIX, Array, Columns
from streameval.core.keys import MAX_SLICE_CODES
from streameval.core.vocabulary import Vocabulary
from streameval.events.cells import TEXT, Cells
from streameval.events.memo import Memo
from streameval.events.spelling import plain_name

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
