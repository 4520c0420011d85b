"""Finds a table's header and separator, below any title rows."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass

from streameval.decode.files.request import Request, column_name, folded

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50
_UNIT = re.compile(r"\(.*\)|\[.*\]|[-%]?")


@dataclass(frozen=True)
class Header:
    line: int
    text: str
    separator: str
    names: list[str]


def find_header(block: str, request: Request) -> Header:
    """The line and separator that give the most wanted names; then the most names; then the first."""
    lines = block.split("\n", MAX_TITLE_LINES + 1)[: MAX_TITLE_LINES + 1]
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0], re.IGNORECASE | re.ASCII)
    wanted = {folded(column_name(path)) for path in request.paths}
    candidates = [Header(1, lines[0], ",", [])]
    for number, text in enumerate(lines, 1):
        for separator in declared[1] if declared and declared[1].isascii() else SEPARATORS:
            with suppress(csv.Error, ValueError):
                names = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
                candidates.append(Header(number, text, separator, [name.strip() for name in names]))
    return max(candidates, key=lambda one: (len(wanted & set(map(folded, one.names))), len(one.names)))


def has_units_row(block: str, header: Header) -> bool:
    """Whether only the row below the header is all like `(class)`, `[s]` or `-`, as classes may be too."""
    lines = block.split("\n", header.line + 2)[header.line : header.line + 2]
    rows = [[cell.strip(' "') for cell in line.split(header.separator)] for line in lines]
    return [any(row) and all(map(_UNIT.fullmatch, row)) for row in rows] == [True, False]
