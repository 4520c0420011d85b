"""Remembers what each raw value means, so that Python sees a value once and not once a row."""

from collections.abc import Callable

import numpy as np

from streameval.kernels.arrays import Array
from streameval.kernels.jit import kernel

FREE = -(1 << 62)
MAX_SLOTS = 1 << 18


class Memo:
    def __init__(self) -> None:
        self.clear()

    def clear(self, slots: int = 256) -> None:
        self._table = np.full((slots, 2), FREE)  # fingerprint, code
        self._room = slots // 4

    def codes(self, fingerprints: Array, wanted: Array, resolve: Callable[[int], int]) -> Array:
        """A code for each wanted row, and 0 for the others. `resolve` gets the first row of a new value."""
        codes = np.zeros(len(fingerprints), np.int64)
        row = 0
        while True:
            row, slot = _look_up(self._table, fingerprints, wanted, codes, row)
            if row == len(codes):
                return codes
            if self._room:
                self._table[slot] = fingerprints[row], resolve(row)
                self._room -= 1
            else:
                self.clear(min(MAX_SLOTS, 8 * len(self._table)))


@kernel
def _look_up(table: Array, fingerprints: Array, wanted: Array, codes: Array, start: int) -> tuple[int, int]:
    """Fill `codes` from `start` up to the first unknown value. Returns its row and the free slot for it."""
    for row in range(start, len(codes)):
        if wanted[row]:
            slot = fingerprints[row] & len(table) - 1
            while table[slot, 1] != FREE and table[slot, 0] != fingerprints[row]:
                slot = slot + 1 & len(table) - 1
            if table[slot, 1] == FREE:
                return row, slot
            codes[row] = table[slot, 1]
    return len(codes), 0
