"""Hashes ids to 96 bits. Ids compare as text, so a number hashes as its digits."""

import numpy as np

from streameval.decode.cells import INTEGER, NUMERAL, TEXT, Cells
from streameval.decode.packing import cells_of
from streameval.kernels.arrays import Array
from streameval.kernels.jit import byte_at, inlined, kernel, load_bytes, scramble

# Saved state holds these hashes, so the function cannot change without a migration.
_SEEDS = (0x243F6A8885A308D3, 0x13198A2E03707344)
MAX_SHARED_ID_BYTES = 1024  # it is copied for each row of its record


def id_hashes(cells: Cells) -> tuple[Array, Array, Array]:
    """64 bits, 32 more, and whether the cell holds an id at all."""
    hashes, usable = np.zeros((2, len(cells)), np.int64), np.empty(len(cells), np.bool_)
    _hash_ids(cells.kinds, cells.words, cells.lengths, cells.data, np.empty(20, np.uint8), hashes, usable)
    if len(odd := np.flatnonzero(~usable & cells.present)):
        hashes[0, odd], hashes[1, odd], usable[odd] = id_hashes(
            cells_of([_text(cells.value(row)) for row in odd.tolist()])
        )
    return hashes[0], hashes[1], usable


def indexed_ids(cells: Cells, indexes: Array) -> Cells:
    """`ID:index` for each row. The rows of a record are adjacent, and hold the same id."""
    firsts = indexes == 0
    ids = cells.take(np.flatnonzero(firsts))
    stems = [
        ids.data.data[start : start + length].tobytes()
        if kind == TEXT
        else (_text(ids.value(row)) or "").encode()
        for row, (kind, start, length) in enumerate(
            zip(ids.kinds.tolist(), ids.words.tolist(), ids.lengths.tolist(), strict=True)
        )
    ]
    usable = [0 < len(stem) <= MAX_SHARED_ID_BYTES for stem in stems]
    rows = zip((firsts.cumsum() - 1).tolist(), indexes.tolist(), strict=True)
    return cells_of([b"%s:%d" % (stems[record], index) if usable[record] else None for record, index in rows])


def id_texts(cells: Cells) -> Cells:
    """Ids as a producer would write them in a key. Other cells are empty."""
    if len(rows := np.flatnonzero(cells.present & (cells.kinds < TEXT))):
        spelt = cells_of([_text(cells.value(row)) for row in rows.tolist()])
        words, lengths = cells.words.copy(), cells.lengths.copy()
        words[rows], lengths[rows] = spelt.words + len(cells.data), spelt.lengths
        return Cells.of_spans(np.concatenate([cells.data, spelt.data]), words, lengths)
    return cells


def _text(value: object) -> str | None:
    """pandas writes the id 42 as 42.0. From 2**53 on a float may stand for several ids, and is refused."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1 << 53:
        value = int(value)
    return str(value) if type(value) is int else None


@inlined
def _hash_text(data: Array, start: int, length: int) -> tuple[int, int]:
    one, other = _SEEDS[0] + length * -0x61C8864680B583EB, _SEEDS[1] ^ length * -0x40A7B892E31B1A47
    while length > 0:
        word = load_bytes(data, start, length)
        one, other = scramble(one ^ word), scramble(other + word)
        start, length = start + 8, length - 8
    return one, other >> 32 & 0xFFFFFFFF


@inlined
def _all_digits(data: Array, start: int, length: int) -> bool:
    digits = True
    for at in range(start, start + length):
        digits &= ord("0") <= byte_at(data, at) <= ord("9")
    return digits


@kernel
def _hash_ids(
    kinds: Array, words: Array, lengths: Array, data: Array, digits: Array, hashes: Array, usable: Array
) -> None:
    """Texts, and whole numbers that are not negative. `digits` is room to spell one out."""
    for i in range(len(kinds)):
        usable[i] = True
        if kinds[i] == TEXT or (kinds[i] == NUMERAL and _all_digits(data, words[i], lengths[i])):
            hashes[0, i], hashes[1, i] = _hash_text(data, words[i], lengths[i])
        elif kinds[i] == INTEGER and words[i] >= 0:
            start, rest = len(digits), words[i]
            while rest or start == len(digits):
                start -= 1
                digits[start], rest = ord("0") + rest % 10, rest // 10
            hashes[0, i], hashes[1, i] = _hash_text(digits, start, len(digits) - start)
        else:
            usable[i] = False
