"""
CSV and its relatives, with every column read as text.

Arrow's parser is fast but knows no line numbers. So it takes only the blocks in which each line is one
whole row, and Python's own takes those with empty lines, quoted line breaks or rows of the wrong width.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streameval.decode.arrow import cast_iso, cells_of_array, holds
from streameval.decode.batch import Fault, RawBatch
from streameval.decode.cells import Cells
from streameval.decode.files.header import Header, find_header, has_units_row
from streameval.decode.files.request import Request
from streameval.decode.reasons import Reason
from streameval.errors import InputError
from streameval.kernels.arrays import Array

MAX_FIELD_CHARACTERS = 16 << 20
_TOTAL = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE)


def delimited_batches(blocks: Iterator[str], request: Request, name: str) -> Iterator[RawBatch]:
    csv.field_size_limit(MAX_FIELD_CHARACTERS)
    first = next(blocks)
    header = find_header(first, request)
    table = _Table(header, request, name, has_units_row(first, header))
    for block in chain(first.split("\n", header.line)[header.line :], blocks):
        if block and (batch := table.read(block)) is not None:
            yield batch
    if table.unfinished:
        raise table.open_quote(table.line)


class _Table:
    def __init__(self, header: Header, request: Request, name: str, units: bool) -> None:
        self._header, self._request, self._name = header, request, name
        self._places = request.match(header.names, name)
        request.insist(self._places, header.names, name)
        self._wanted = sorted(set(self._places.values()))
        self._width = max(at for at, column in enumerate(header.names) if column) + 1
        self.line = header.line + 1
        self._units_line = self.line if units else None
        self.unfinished = ""  # a row whose quoted text runs on into the next block

    def open_quote(self, line: int) -> InputError:
        return InputError(f'{self._name}, line {line}: a quote (") opens a value and none closes it')

    def read(self, block: str) -> RawBatch | None:
        block, self.unfinished = self.unfinished + block, ""
        batch = None if self.line == self._units_line else self._read_plain(block)
        return self._read_carefully(block) if batch is None else batch

    def _rows(self, text: str) -> Any:
        return csv.reader(
            io.StringIO(text), delimiter=self._header.separator, skipinitialspace=True, strict=True
        )

    def _read_plain(self, block: str) -> RawBatch | None:
        if '"' in block and ' "' in block:  # Arrow takes a quote after a space as part of the value
            return None
        names = [str(place) for place in range(len(self._header.names))]
        wanted = [names[place] for place in self._wanted]
        data = block.encode()
        try:
            last_row = next(self._rows(block[block.rfind("\n", 0, -1) + 1 :]))
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self._header.separator),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
                ),
            )
        except (csv.Error, pa.ArrowInvalid):
            return None
        size = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        if len(table) != size or self._header.text in block or self._is_total(last_row):
            return None
        columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table]
        batch = self._batch(np.arange(self.line, self.line + size), columns, [])
        if not np.any([cells.kinds for cells in batch.cells.values()], axis=0).all():
            return None  # perhaps a row of bare separators
        self.line += size
        return batch

    def _read_carefully(self, block: str) -> RawBatch | None:
        reader, rows, lines = self._rows(block), list[list[str]](), list[int]()
        faults: dict[str, list[int]] = {}
        while True:
            done, cause = reader.line_num, None
            try:
                row = next(reader)
            except StopIteration:
                break
            except csv.Error as error:
                if "end of data" in str(error):
                    self.unfinished = block.split("\n", done)[done]
                    break
                if reader.line_num > done + 1:
                    raise self.open_quote(self.line + done) from None
                row, cause = [], "text follows a closing quote; within quotes, write a quote twice"
            if not cause and (not "".join(row).strip() or self._repeats_header(row)):
                continue
            if cause := cause or self._flaw(row, self.line + done):
                faults.setdefault(cause, []).append(len(rows))
            rows.append([""] * self._width if cause else row)
            lines.append(self.line + done)
        self.line += done
        if not rows:
            return None
        columns = [pa.array([row[place] for row in rows], pa.string()) for place in self._wanted]
        malformed = [Fault(Reason.MALFORMED, np.array(at), cause) for cause, at in faults.items()]
        return self._batch(np.array(lines), columns, malformed)

    def _repeats_header(self, row: list[str]) -> bool:
        """As in files that were joined end to end."""
        first = row[0].removeprefix("\ufeff").strip()
        return first == self._header.names[0] and [cell.strip() for cell in row[1:]] == self._header.names[1:]

    def _is_total(self, row: list[str]) -> bool:
        """In a column of classes, `total` may be one."""
        classes = any(self._places.get(path) == 0 for path in self._request.numbers)
        return bool(row and not classes and _TOTAL.fullmatch(row[0]))

    def _flaw(self, row: list[str], line: int) -> str | None:
        if line == self._units_line:
            return "the row looks like the columns' units; delete it"
        if len(row) < self._width or "".join(row[len(self._header.names) :]).strip():
            return (
                f"the row has {len(row)} fields and the header has {self._width}. A value that holds the "
                "separator needs quotes"
            )
        return "the row looks like a spreadsheet's totals; delete it" if self._is_total(row) else None

    def _batch(self, lines: Array, columns: list[Any], faults: list[Fault]) -> RawBatch:
        by_place = dict(zip(self._wanted, columns, strict=True))
        cells = {path: self._cells(path, by_place[place], lines) for path, place in self._places.items()}
        return self._request.batch(lines, cells, faults)

    def _cells(self, path: str, texts: Any, lines: Array) -> Cells:
        if holds(texts, " "):
            texts = pc.ascii_trim_whitespace(texts)
        if self._header.separator == ";" and path in self._request.weights and holds(texts, "."):
            self._refuse_thousands(texts, lines)
        if holds(texts, ","):
            texts = self._with_decimal_points(path, texts)
        if path in self._request.ids and holds(texts, "."):
            texts = self._whole_ids(texts, lines)
        moments = cast_iso(texts) if path in self._request.times else None
        return cells_of_array(texts if moments is None else moments)

    def _with_decimal_points(self, path: str, texts: Any) -> Any:
        """Only semicolons show that 1,234 is no thousand. Elsewhere it stays as it is, and is no number."""
        pointed = pc.replace_substring_regex(texts, r"^([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)$", r"\1.\2")
        if self._header.separator == ";":
            return pointed
        if path not in self._request.numbers:
            return texts
        return pc.if_else(pc.match_substring_regex(texts, r"^[-+]?[1-9]\d{0,2},\d{3}$"), texts, pointed)

    def _refuse_thousands(self, texts: Any, lines: Array) -> None:
        """Beside semicolons, 1.500 may be fifteen hundred, unless another point is plainly decimal."""
        ambiguous = pc.match_substring_regex(texts, r"^[1-9]\d{0,2}\.\d{3}$")
        if ambiguous.true_count == pc.match_substring(texts, ".").true_count > 0:
            row = pc.index(ambiguous, True).as_py()
            raise InputError(
                f"{self._name}, line {lines[row]}: in the weight {texts[row]}, the point may be a decimal "
                "point or separate thousands. Write decimals with a comma, and thousands with no separator"
            )

    def _whole_ids(self, texts: Any, lines: Array) -> Any:
        """pandas writes the id 42 as 42.0, and a spreadsheet cuts a long one to 1.23457E+17."""
        if (row := pc.index(pc.match_substring_regex(texts, r"^\d\.\d+[eE]\+\d+$"), True).as_py()) >= 0:
            raise InputError(
                f"{self._name}, line {lines[row]}: the id {texts[row]} was written as a rounded number and "
                "may have lost digits. Export the column as text"
            )
        return pc.replace_substring_regex(texts, r"^(-?\d{1,15})\.0+$", r"\1")
