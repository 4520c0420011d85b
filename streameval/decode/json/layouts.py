"""
A shortcut for JSON payloads that differ from an earlier one only in their values.

A producer writes the same members in the same order a million times. A layout is such a payload with its
scalars cut out. A new payload that repeats every other byte, and has a well-formed scalar in every gap, is
valid JSON of the same structure, so its fields are found by position, with no object built. Structure is
only ever read by a JSON library: whatever fits no layout goes to msgspec.
"""

import json
import re
from collections.abc import Sequence

import numpy as np

from streameval.config.paths import follow
from streameval.decode.cells import BOOLEAN, INTEGER, MISSING, NOT_A_NUMBER, NUMERAL, TEXT, UNUSABLE
from streameval.kernels.arrays import Array
from streameval.kernels.jit import byte_at, inlined, kernel, load_bytes, trailing_zeros
from streameval.kernels.simd import VECTOR_BYTES, bytes_between, bytes_different
from streameval.sources.records import SLACK_BYTES

MAX_PAYLOAD_BYTES = 1 << 16

_NAME_OR_SCALAR = re.compile(
    rb'"(?:[^"\\]|\\.)*+"(\s*+:)?|-?(?:[0-9][0-9.eE+-]*|Infinity)|true|false|null|NaN', re.DOTALL
)
_NULL, _TRUE, _FALSE, _NAN = (int.from_bytes(word, "little") for word in (b"null", b"true", b"false", b"NaN"))

# The columns of a layout's steps. A step is up to VECTOR_BYTES fixed bytes, and then perhaps a gap.
LENGTH, MASK, GAP = range(3)
NO_GAP, UNWANTED = -2, -1  # any other gap is the number of the column that takes its scalar


class Layout:
    def __init__(self, sample: bytes, paths: Sequence[Sequence[str]]) -> None:
        """`sample` must be valid JSON in UTF-8."""
        gaps = [match.span() for match in _NAME_OR_SCALAR.finditer(sample) if not match[1]]
        bounds = [0, *(bound for gap in gaps for bound in gap), len(sample)]
        pieces = [sample[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
        # With each scalar replaced by its number, following a path tells which gap holds that field.
        numbered = json.loads(
            b"".join(b"%s%d" % (piece, n) for n, piece in enumerate(pieces[:-1])) + pieces[-1]
        )
        found = [follow([numbered], path)[0] for path in paths]
        self._fixed = np.array([MISSING if gap is None else UNUSABLE for gap in found], np.uint8)
        columns = {gap: column for column, gap in enumerate(found) if type(gap) is int}
        self._unfilled = np.setdiff1d(np.arange(len(paths)), list(columns.values()))
        # Two spellings of one path, such as a.0 and a.00, would share a gap.
        self.usable = len(columns) == sum(type(gap) is int for gap in found)
        steps, fixed = [], []
        for number, piece in enumerate(pieces):
            for at in range(0, max(1, len(piece)), VECTOR_BYTES):
                part = piece[at : at + VECTOR_BYTES]
                fixed.append(part.ljust(VECTOR_BYTES))
                steps.append([len(part), (1 << len(part)) - 1, NO_GAP])
            if number < len(gaps):
                steps[-1][GAP] = columns.get(number, UNWANTED)
        self._steps, self._bytes = np.array(steps), np.frombuffer(b"".join(fixed), np.uint8)

    def fill(
        self, data: Array, starts: Array, lengths: Array, rows: Array, cells: tuple[Array, Array, Array]
    ) -> Array:
        """Write the kinds, words and lengths (by path and row) of the `rows` that fit. Returns the others."""
        misfits = np.empty(len(rows), np.int64)
        layout = (self._steps, self._bytes, self._unfilled, self._fixed)
        return misfits[: _fill(data, starts, lengths, rows, *layout, *cells, misfits)]


# The helpers below may look past `end`. A scalar that strays there leaves the payload's end unmet.


@inlined
def _skip_digits(data: Array, at: int) -> int:
    """At most VECTOR_BYTES of them. More are left over, and then fit nothing."""
    return at + trailing_zeros(~bytes_between(data, at, ord("0"), ord("9")))


@inlined
def _numeral_end(data: Array, at: int) -> int:
    """As JSON has it: -?(0|[1-9][0-9]*)(.[0-9]+)?([eE][+-]?[0-9]+)?, or else -1."""
    if data[at] == ord("-"):
        at += 1
    after = _skip_digits(data, at)
    if after == at or (after > at + 1 and data[at] == ord("0")):
        return -1
    if data[after] == ord("."):
        at = after + 1
        after = _skip_digits(data, at)
    if byte_at(data, after) | 0x20 == ord("e") and after > at:
        at = after + 1 + (data[after + 1] == ord("+") or data[after + 1] == ord("-"))
        after = _skip_digits(data, at)
    return after if after > at else -1


@inlined
def _escape_end(data: Array, at: int, end: int) -> int:
    """`at` is just past a backslash."""
    letter = byte_at(data, at) if at < end else 0
    if letter != ord("u"):
        return at + 1 if letter in (34, 47, 92, 98, 102, 110, 114, 116) else -1  # "/\bfnrt
    for place in range(at + 1, at + 5):
        digit = byte_at(data, place) if place < end else 0
        if not (ord("0") <= digit <= ord("9") or ord("a") <= digit | 0x20 <= ord("f")):
            return -1
    return at + 5


@inlined
def _closing_quote(data: Array, at: int, end: int, verbatim: bool) -> int:
    """Or -1. A string that is to be used verbatim must be ASCII without escapes."""
    while 0 <= at < end:
        quotes = bytes_between(data, at, ord('"'), ord('"'))
        others = bytes_between(data, at, ord("\\"), ord("\\")) | bytes_between(data, at, 0, 0x1F)
        stops = quotes | others | (bytes_between(data, at, 0x80, 0xFF) if verbatim else 0)
        at += trailing_zeros(stops) if stops else VECTOR_BYTES
        if stops & -stops & quotes:
            return at
        if stops:
            at = _escape_end(data, at + 1, end) if data[at] == ord("\\") and not verbatim else -1
    return -1


@inlined
def _scalar(data: Array, at: int, end: int, wanted: bool) -> tuple[int, int, int, int]:
    """A cell's kind, word and length, and where the scalar ends, which is -1 if it is not well formed."""
    first = byte_at(data, at)
    if first == ord('"'):
        quote = _closing_quote(data, at + 1, end, wanted)
        if quote <= at + 1:
            return MISSING, 0, 0, quote + 1 if quote > 0 else -1
        return TEXT, at + 1, quote - at - 1, quote + 1
    if ord("-") <= first <= ord("9"):
        after = _numeral_end(data, at)
        if after == at + 1:  # most classes are one digit, which then need not be read again
            return INTEGER, first - ord("0"), 0, after
        return NUMERAL, at, after - at, after
    word = load_bytes(data, at, 8)
    if word & 0xFFFFFFFF == _TRUE:
        return BOOLEAN, 1, 0, at + 4
    if word & 0xFFFFFFFFFF == _FALSE:
        return BOOLEAN, 0, 0, at + 5
    if word & 0xFFFFFF == _NAN:
        return NOT_A_NUMBER, 0, 0, at + 3
    return MISSING, 0, 0, at + 4 if word & 0xFFFFFFFF == _NULL else -1


@kernel
def _fill(
    data: Array,
    starts: Array,
    sizes: Array,
    rows: Array,
    steps: Array,
    fixed_bytes: Array,  # VECTOR_BYTES for each step
    unfilled: Array,  # the columns that no gap fills
    fixed_kinds: Array,  # and their kind, by column
    kinds: Array,
    words: Array,
    lengths: Array,
    misfits: Array,
) -> int:
    count = 0
    for row in rows:
        at, end, step = starts[row], starts[row] + sizes[row], 0
        while step < len(steps) and 0 <= at <= end <= len(data) - SLACK_BYTES:
            if bytes_different(data, at, fixed_bytes, step * VECTOR_BYTES) & steps[step, MASK]:
                break
            at, column = at + steps[step, LENGTH], steps[step, GAP]
            if column >= 0:
                kinds[column, row], words[column, row], lengths[column, row], at = _scalar(
                    data, at, end, True
                )
            elif column == UNWANTED:
                at = _scalar(data, at, end, False)[3]
            step += 1
        if step < len(steps) or at != end:
            misfits[count] = row
            count += 1
            continue
        for column in unfilled:
            kinds[column, row], words[column, row], lengths[column, row] = fixed_kinds[column], 0, 0
    return count
