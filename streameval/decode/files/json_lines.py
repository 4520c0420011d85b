"""JSON Lines: each line is decoded as a Kafka record's value would be."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from streameval.config.paths import MAX_STEPS, parse_path
from streameval.decode.batch import Fault, RawBatch
from streameval.decode.cells import Cells
from streameval.decode.decoder import RecordDecoder
from streameval.decode.files.request import Request, column_name
from streameval.decode.format import Steps
from streameval.decode.json.format import JsonFormat
from streameval.errors import InputError
from streameval.kernels.arrays import Array
from streameval.sources.records import SLACK_BYTES, Records

SAMPLE_LINES = 200


def json_batches(blocks: Iterable[str], request: Request, name: str) -> Iterator[RawBatch]:
    """Keys have no header to announce them, so one that is needed is known to be missing only at the end."""
    decoder, line = None, 1
    names: list[str] = []
    found: set[str] = set()
    for block in blocks:
        if not decoder:
            sampled = _sample_paths(block, name)
            names = list(map(column_name, sampled))
            places = _places(request, names, name)
            spelt = {parse_path(path).steps: parse_path(sampled[at]).steps for path, at in places.items()}
            decoder = RecordDecoder(request.paths, partial(_Respelt, spelt), rows=request.rows)
            found = set(places)
        records = _records(block, request.topic, line)
        line += block.count("\n")
        if len(records) and len(batch := decoder.decode(records)):
            found.update(path for path in batch.cells.keys() - found if batch.cells[path].kinds.any())
            yield batch
    request.insist(found, names, name)


class _Respelt:
    """JSON whose keys are read as the file spells them, and handed on as the monitor does."""

    def __init__(self, spelt: dict[Steps, Steps], paths: Sequence[Steps]) -> None:
        self._spelt = {path: spelt.get(path, path) for path in paths}
        self._format = JsonFormat(list(self._spelt.values()))

    def decode(self, data: Array, starts: Array, lengths: Array) -> tuple[dict[Steps, Cells], list[Fault]]:
        cells, faults = self._format.decode(data, starts, lengths)
        return {path: cells[spelt] for path, spelt in self._spelt.items()}, faults

    def decode_values(
        self, data: Array, starts: Array, lengths: Array
    ) -> tuple[dict[Steps, list[Any]], list[Fault]]:
        values, faults = self._format.decode_values(data, starts, lengths)
        return {path: values[spelt] for path, spelt in self._spelt.items()}, faults


def _places(request: Request, names: list[str], file: str) -> dict[str, int]:
    """`user.id` finds the key `user.id` as well as the `id` within `user`, and `label` finds `Label`."""
    unique = [path for path in request.paths if names.count(column_name(path)) < 2]
    return replace(request, paths=unique).match(names, file)


def _sample_paths(block: str, name: str) -> list[str]:
    paths: dict[str, None] = {}
    lines = block.lstrip().split("\n", SAMPLE_LINES)[:SAMPLE_LINES]
    for line in lines:
        with suppress(ValueError, RecursionError):
            paths |= dict.fromkeys(_leaves(json.loads(line), []))
    if lines[0].strip() in ("[", "{") or (lines[0].startswith("[{") and not paths):
        raise InputError(
            f"{name} is a JSON array or indented JSON, not JSON Lines: write one object a line, as "
            "`jq -c '.[]'` or `jq -c .` does"
        )
    return list(paths)


def _leaves(value: Any, steps: list[str]) -> Iterator[str]:
    if isinstance(value, dict) and len(steps) < MAX_STEPS:
        for key in filter(None, value):
            yield from _leaves(value[key], [*steps, key.replace(".", "\\.")])
    elif steps:
        yield ".".join(steps)


def _records(block: str, topic: str, first_line: int) -> Records:
    data = np.frombuffer(bytearray(block.encode() + bytes(SLACK_BYTES)), np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    starts = np.concatenate([[0], ends[:-1] + 1])
    filled = data[starts] > ord(" ")
    if not filled.all():
        filled = np.maximum.reduceat(data, starts) > ord(" ")
    lines, starts, ends = first_line + np.flatnonzero(filled), starts[filled], ends[filled]
    zeros = np.zeros(len(lines), np.int64)
    return Records(topic, data, zeros, lines, zeros, zeros, zeros - 1, starts, ends - starts, ends)
