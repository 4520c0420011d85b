"""Parquet: flat columns straight from Arrow, and nested ones by way of JSON, so that every path works."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from streameval.config.paths import parse_path
from streameval.decode.arrow import cells_of_array
from streameval.decode.batch import RawBatch
from streameval.decode.by_schema import text_or_hex
from streameval.decode.files.json_lines import json_batches
from streameval.decode.files.request import Request

BATCH_ROWS = 1 << 16


def parquet_batches(file: Any, request: Request, name: str) -> Iterator[RawBatch]:
    parquet = ParquetFile(file, pre_buffer=False)
    names = parquet.schema_arrow.names
    columns = {path: names[place] for path, place in request.match(names, name).items()}
    roots = {columns.get(path, (*parse_path(path).steps, "")[0]) for path in request.paths}
    fields = [field for field in parquet.schema_arrow if field.name in roots]
    chunks = parquet.iter_batches(BATCH_ROWS, columns=[field.name for field in fields])
    if any(pa.types.is_nested(field.type) for field in fields):
        yield from json_batches(map(_json_lines, chunks), request, name)
        return
    request.insist(columns, names, name)
    row = 1
    for chunk in filter(len, chunks):
        cells = {path: cells_of_array(chunk[column]) for path, column in columns.items()}
        yield request.batch(np.arange(row, row + len(chunk)), cells)
        row += len(chunk)


def _json_lines(chunk: Any) -> str:
    schema = pa.schema(map(_in_microseconds, chunk.schema))
    rows = chunk.cast(schema, safe=False).to_pylist(maps_as_pydicts="lossy")
    if any("binary" in str(kind) for kind in schema.types):  # msgspec would write it in Base64
        rows = _with_text(rows)
    return msgspec.json.Encoder().encode_lines(rows).decode()


def _in_microseconds(field: Any) -> Any:
    """Python's times have no nanoseconds, which pandas and Spark write."""
    kind = field.type
    if pa.types.is_timestamp(kind):
        kind = pa.timestamp("us", kind.tz)
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_in_microseconds, kind))
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        kind = pa.large_list(_in_microseconds(kind.value_field))
    return field.with_type(kind)


def _with_text(value: Any) -> Any:
    if type(value) is dict:
        return {_with_text(key): _with_text(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_with_text, value))
    return text_or_hex(value) if type(value) is bytes else value
