"""
Expands records that hold lists into rows: for `*` in a path, and for vectors of probabilities.

Row N of a record holds element N of each of its lists. On a shared topic a record has as many rows as its
longer side needs, and each side reads only its own.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from streameval.config import MonitorConfig
from streameval.config.paths import follow, has_star, parse_path, split_at_star
from streameval.decode.batch import Fault, Lists, RawBatch, Side, SideRows
from streameval.decode.cells import UNUSABLE, Cells
from streameval.decode.packing import cells_of
from streameval.decode.reasons import Reason
from streameval.decode.vectors import Vectors
from streameval.kernels.arrays import Array

MAX_ROWS = 10_000  # of one record; must fit in selection.INDEX_BITS
_ABSENT, _NOT_A_LIST = -1, -2  # in place of a list's length


def side_paths(config: MonitorConfig, source: str) -> dict[Side, list[str]]:
    """The fields that each side reads from one topic."""
    fields, labels, named = config.fields, config.labels, dict[Side, list[str | None]]()
    if source == config.topic:
        named[Side.PREDICTION] = [
            fields.id if labels else fields.label,
            fields.timestamp,
            *config.where,
            fields.prediction,
            fields.model,
            fields.version,
            config.score_path,
            fields.weight,
            *config.slices.values(),
        ]
    if labels and source == labels.topic:
        named[Side.LABEL] = [labels.fields.id, labels.fields.label, labels.fields.timestamp, *labels.where]
    return {side: [path for path in paths if path] for side, paths in named.items()}


class RowMaker:
    def __init__(self, config: MonitorConfig, source: str) -> None:
        sides = side_paths(config, source)
        self._starred = {side: list(filter(has_star, paths)) for side, paths in sides.items()}
        self._all_starred = list(dict.fromkeys(chain(*self._starred.values())))
        self._vectors = Vectors(config) if config.classes and Side.PREDICTION in sides else None
        # Lists cost a slower way of decoding, which without `*` is taken only while vectors keep coming.
        self.expects_lists = bool(self._all_starred)

    def finds_vectors(self, cells: Mapping[str, Cells]) -> bool:
        paths = self._vectors.paths if self._vectors else []
        return any((cells[path].kinds == UNUSABLE).any() for path in paths)

    def fill(self, batch: RawBatch, values: Mapping[str, list[Any]]) -> RawBatch:
        """`batch` has a row a record. `values` holds what each path into the payload finds, up to its `*`."""
        columns, sizes = dict(values), {}
        for path in self._all_starred:
            columns[path], sizes[path] = _elements(values[path], split_at_star(parse_path(path).steps)[1])
        batch.cells.update({path: cells_of(column) for path, column in columns.items()})
        self.expects_lists = bool(sizes) or self.finds_vectors(batch.cells)
        if vectors := self._vectors:
            if vectors.score in columns:
                batch.scores = vectors.scores(columns[vectors.score])
            if vectors.prediction in columns:
                batch.cells[vectors.prediction] = vectors.predictions(columns[vectors.prediction])
        return self._expand(batch, sizes) if sizes else batch

    def _expand(self, batch: RawBatch, sizes: dict[str, Array]) -> RawBatch:
        measured = {
            side: _measure({path: sizes[path] for path in paths}, len(batch))
            for side, paths in self._starred.items()
        }
        # A record without any list keeps one row, to be filtered out or rejected like any other.
        counts = np.abs(np.max([count for count, _ in measured.values()], axis=0))
        records, firsts = np.repeat(np.arange(len(batch)), counts), counts.cumsum() - counts
        indexes = np.arange(len(records)) - firsts[records]

        def places(path: str | None) -> Array:
            if path not in sizes:
                return records
            size = sizes[path].clip(0)
            starts = (size.cumsum() - size)[records]
            found: Array = np.where(indexes < size[records], starts + indexes, size.sum())
            return found

        def on_first_rows(faults: list[Fault]) -> list[Fault]:
            return [replace(fault, rows=firsts[fault.rows]) for fault in faults]

        sides = {
            side: SideRows(indexes < np.abs(count)[records], bool(self._starred[side]), on_first_rows(faults))
            for side, (count, faults) in measured.items()
        }
        return replace(
            batch,
            partitions=batch.partitions[records],
            offsets=batch.offsets[records],
            times_ms=None if batch.times_ms is None else batch.times_ms[records],
            cells={path: cells.take(places(path)) for path, cells in batch.cells.items()},
            present=batch.present[records],
            faults=on_first_rows(batch.faults),
            scores=batch.scores.take(places(self._vectors.score)) if batch.scores and self._vectors else None,
            lists=Lists(len(batch), indexes, sides),
        )


def _elements(values: list[Any], steps: tuple[str, ...]) -> tuple[list[Any], Array]:
    """All lists end to end, with a missing value after them, and the length of each."""
    sizes = [len(one) if type(one) is list else _ABSENT if one is None else _NOT_A_LIST for one in values]
    elements = list(chain.from_iterable([one for one in values if type(one) is list]))
    return [*follow(elements, steps), None], np.array(sizes, np.int64)


def _measure(sizes: dict[str, Array], records: int) -> tuple[Array, list[Fault]]:
    """How many rows each record has for one side: 1 if its lists are at fault, _ABSENT if it has none."""
    if not sizes:
        return np.ones(records, np.int64), []
    counts, faults = np.max(list(sizes.values()), axis=0), []
    sound = np.ones(records, np.bool_)

    def reject(bad: Array, path: str, cause: str) -> None:
        if len(rows := np.flatnonzero(bad & sound)):
            told = cause.format(size=sizes[path][rows[0]], longest=counts[rows[0]], limit=MAX_ROWS)
            faults.append(Fault(Reason.MALFORMED, rows, told, path))
            sound[rows] = False

    for path, size in sizes.items():
        reject(size == _NOT_A_LIST, path, "`*` needs a list, and the event has a single value or an object")
        reject(size > MAX_ROWS, path, "a list of {size:,} is past the limit of {limit:,} rows a record")
        unequal = (size >= 0) & (size < counts)
        reject(unequal, path, "lists of unequal length: this has {size:,} elements and another {longest:,}")
    return np.where(sound, counts, 1), faults
