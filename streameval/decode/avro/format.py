"""Avro payloads: as columns through pyruhvro where it knows the schema's types, else through fastavro."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from io import BytesIO
from typing import Any

import fastavro
import pyarrow as pa
import pyruhvro
from fastavro.read import LOGICAL_READERS

from streameval.config.paths import follow
from streameval.decode.arrow import cells_of_array
from streameval.decode.avro.internals import read_in_python
from streameval.decode.avro.schema import DATE, DECIMAL, PlainSchema
from streameval.decode.by_schema import SchemaReader, text_or_hex
from streameval.decode.cells import Cells
from streameval.decode.format import Steps
from streameval.decode.packing import cells_of
from streameval.decode.registry_format import Indexes, RegistryFormat

MAX_DECIMAL_BYTES = MAX_DECIMAL_SCALE = 128
_MISFIT = "not valid Avro for its schema"


def _decimal(data: bytes, schema: Any, _: Any) -> float | None:
    if len(data) > MAX_DECIMAL_BYTES or not 0 <= schema["scale"] <= MAX_DECIMAL_SCALE:
        return None
    unscaled = int.from_bytes(data, signed=True)
    return unscaled / 10 ** schema["scale"] if schema["scale"] else unscaled


def _date(days: int, *_: Any) -> str | None:
    try:
        return (date(1970, 1, 1) + timedelta(days)).isoformat()
    except OverflowError:
        return None


LOGICAL_READERS.update({f"bytes-{DECIMAL}": _decimal, f"fixed-{DECIMAL}": _decimal, f"int-{DATE}": _date})


class AvroFormat(RegistryFormat):
    kind = "AVRO"

    def reader(self, texts: dict[str, str], indexes: Indexes) -> SchemaReader:
        schema, paths = PlainSchema(texts), [("value", *path) for path in self.paths]
        if schema.columnar:
            with suppress(ValueError):  # pyruhvro is stricter about names
                return ColumnReader(schema, paths)
        return RowReader(schema, paths)


class RowReader(SchemaReader):
    misfit = _MISFIT

    def __init__(self, schema: PlainSchema, paths: Sequence[Steps]) -> None:
        self._schema, self._paths = fastavro.parse_schema(schema.schema), paths
        self._read: Any = read_in_python if schema.recursive else fastavro.schemaless_reader

    def values(self, payloads: list[bytes]) -> tuple[list[list[Any]], list[int]]:
        rows, failed = [], []
        for place, payload in enumerate(payloads):
            try:
                record = self._read(BytesIO(payload), self._schema)
            except Exception:  # fastavro raises many kinds
                failed.append(place)
            else:
                rows.append(record)
        return [list(map(_plain, follow(rows, path))) for path in self._paths], failed


def _plain(value: Any, levels: int = 64) -> Any:
    if type(value) is list and value and type(value[0]) is tuple:  # a map from Arrow
        value = dict(value)
    if type(value) is dict:
        return {key: _plain(item, levels - 1) for key, item in value.items()} if levels else {}
    if type(value) is list:
        return [_plain(item, levels - 1) for item in value] if levels else []
    return text_or_hex(value) if type(value) is bytes else value


class ColumnReader(SchemaReader):
    misfit = _MISFIT

    def __init__(self, schema: PlainSchema, paths: Sequence[Steps]) -> None:
        self._schema, self._paths = json.dumps(schema.schema), paths
        self._empty = pyruhvro.deserialize_array([], self._schema)

    def values(self, payloads: list[bytes]) -> tuple[list[list[Any]], list[int]]:
        records, failed = self._records(payloads)
        return [_values(*_descend(records, path)) for path in self._paths], failed

    def cells(self, payloads: list[bytes]) -> tuple[list[Cells], list[int]]:
        records, failed = self._records(payloads)
        return [_cells(*_descend(records, path)) for path in self._paths], failed

    def _records(self, payloads: list[bytes]) -> tuple[Any, list[int]]:
        """One bad payload fails the whole call, so a failed span is tried again in halves."""
        batches, failed, spans = [], [], [(0, len(payloads))]
        while spans:
            start, end = spans.pop()
            try:
                batch = pyruhvro.deserialize_array(payloads[start:end], self._schema)
                batch.validate(full=True)  # pyruhvro lets text through that is not UTF-8
                batches.append(batch)
            except ValueError:
                if end - start == 1:
                    failed.append(start)
                else:
                    spans += [((start + end) // 2, end), (start, (start + end) // 2)]
        whole = batches[0] if len(batches) == 1 else pa.concat_batches([self._empty, *batches])
        return whole.to_struct_array(), failed


def _descend(column: Any, steps: Steps) -> tuple[Any, Steps]:
    """As far as records lead, and the steps that are left."""
    while steps and pa.types.is_struct(column.type):
        if (index := column.type.get_field_index(steps[0])) < 0:
            return pa.nulls(len(column)), ()
        column, steps = column.flatten()[index], steps[1:]
    return column, steps


def _values(column: Any, steps: Steps) -> list[Any]:
    return follow(list(map(_plain, column.to_pylist())), steps)


def _cells(column: Any, steps: Steps) -> Cells:
    kind = column.type
    if pa.types.is_null(kind):
        return Cells.missing(len(column))
    if steps or not (pa.types.is_string(kind) or pa.types.is_primitive(kind)):
        return cells_of(_values(column, steps))
    return cells_of_array(column, typed=True)
