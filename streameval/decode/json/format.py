"""Decodes JSON payloads by layout where one fits, and through msgspec where none does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streameval.decode.batch import Fault
from streameval.decode.cells import TEXT, Cells
from streameval.decode.format import Steps
from streameval.decode.frames import FRAME_BYTES, is_framed
from streameval.decode.json.layouts import MAX_PAYLOAD_BYTES, Layout
from streameval.decode.json.structs import StructDecoder
from streameval.kernels.arrays import Array

MAX_LAYOUTS = 8
# Learning a layout costs as much as decoding some hundred payloads, so it must have that many to save.
LEARN_EVERY_ROWS = 512


class JsonFormat:
    def __init__(self, paths: Sequence[Steps]) -> None:
        self._paths = list(dict.fromkeys(paths))
        self._structs = StructDecoder(self._paths)
        self._layouts: list[Layout] = []
        self._misfits = 0  # since a layout was last learnt
        self._framed = False  # no payload is checked for a frame until one has been seen among the misfits

    def decode(self, data: Array, starts: Array, lengths: Array) -> tuple[dict[Steps, Cells], list[Fault]]:
        """A payload with a negative length is null, and all its cells are missing."""
        shape = len(self._paths), len(starts)
        columns = np.empty(shape, np.uint8), np.empty(shape, np.int64), np.empty(shape, np.int64)
        if self._framed:
            starts, lengths = _unframed(data, starts, lengths)
        rest = self._fill_by_layout(data, starts, lengths, columns)
        if not len(rest):
            return self._cells(columns, data), []
        if not self._framed and _is_framed_json(data, starts[rest], lengths[rest]).any():
            self._framed = True
            return self.decode(data, starts, lengths)
        decoded, faults = self._structs.decode(data, starts[rest], lengths[rest])
        faults = [replace(fault, rows=rest[fault.rows]) for fault in faults]
        self._learn(data, starts, lengths, rest, faults)
        if len(rest) == len(starts):
            return decoded, faults
        buffers = [data]
        for kinds, words, sizes, cells in zip(*columns, decoded.values(), strict=True):
            kinds[rest], sizes[rest] = cells.kinds, cells.lengths
            words[rest] = cells.words + (cells.kinds == TEXT) * sum(map(len, buffers))
            if (cells.kinds == TEXT).any():
                buffers.append(cells.data)
        data = np.concatenate(buffers) if len(buffers) > 1 else data
        return self._cells(columns, data), faults

    def decode_values(
        self, data: Array, starts: Array, lengths: Array
    ) -> tuple[dict[Steps, list[Any]], list[Fault]]:
        """As `decode`, in plain Python values, so that a path may end at a list or an object."""
        return self._structs.decode_values(data, *_unframed(data, starts, lengths))

    def _cells(self, columns: tuple[Array, Array, Array], data: Array) -> dict[Steps, Cells]:
        kinds, words, sizes = columns
        return {path: Cells(kinds[n], words[n], sizes[n], data) for n, path in enumerate(self._paths)}

    def _fill_by_layout(
        self, data: Array, starts: Array, lengths: Array, columns: tuple[Array, Array, Array]
    ) -> Array:
        rest, hits = np.arange(len(starts)), {}
        for layout in self._layouts:
            misfits = layout.fill(data, starts, lengths, rest, columns) if len(rest) else rest
            hits[layout], rest = len(rest) - len(misfits), misfits
        # While others need msgspec, a layout that fits next to nothing only adds to their cost.
        worth = len(rest) // 50
        self._layouts = sorted((one for one in hits if hits[one] >= worth), key=lambda one: -hits[one])
        return rest

    def _learn(self, data: Array, starts: Array, lengths: Array, rest: Array, faults: list[Fault]) -> None:
        sound = rest[(lengths[rest] > 0) & (lengths[rest] <= MAX_PAYLOAD_BYTES)]
        for fault in faults:
            sound = sound[~np.isin(sound, fault.rows)]
        self._misfits += len(sound)
        if not len(sound) or self._misfits < LEARN_EVERY_ROWS:
            return
        row, self._misfits = sound[self._misfits * 7919 % len(sound)], 0
        try:
            layout = Layout(data[starts[row] : starts[row] + lengths[row]].tobytes(), self._paths)
        except (ValueError, RecursionError):  # UTF-16, or nested too deeply for anything but skipping
            return
        if layout.usable:
            self._layouts[MAX_LAYOUTS - 1 :] = [layout]


def _is_framed_json(data: Array, starts: Array, lengths: Array) -> Array:
    """Framed Avro and Protobuf keep their frames, by which they are told from broken JSON."""
    framed = is_framed(data, starts, lengths) & (lengths > FRAME_BYTES)
    first = data[starts[framed] + FRAME_BYTES]
    framed[framed.copy()] = (first == ord("{")) | (first == ord("["))
    return framed


def _unframed(data: Array, starts: Array, lengths: Array) -> tuple[Array, Array]:
    skipped = FRAME_BYTES * _is_framed_json(data, starts, lengths)
    return starts + skipped, lengths - skipped
