"""Parquet: flat columns straight from Arrow, and nested ones by way of JSON, so that every path works."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from streameval.events.batch import RawBatch
from streameval.events.paths import parse_path
from streameval.sources.files.arrow import cells_of_array
from streameval.sources.files.json_lines import json_batches
from streameval.sources.files.request import Request

BATCH_ROWS = 1 << 16


def parquet_batches(file: Any, request: Request, name: str) -> Iterator[RawBatch]:
    parquet = ParquetFile(file, pre_buffer=False)
    names = parquet.schema_arrow.names
    columns = {path: names[place] for path, place in request.match(names, name).items()}
    roots = {columns.get(path, (*parse_path(path).steps, "")[0]) for path in request.paths}
    fields = [field for field in parquet.schema_arrow if field.name in roots]
    chunks = parquet.iter_batches(BATCH_ROWS, columns=[field.name for field in fields])
    if any(pa.types.is_nested(field.type) for field in fields):
        encode = msgspec.json.Encoder().encode_lines
        blocks = (encode(chunk.to_pylist(maps_as_pydicts="lossy")).decode() for chunk in chunks)
        yield from json_batches(blocks, request, name)
        return
    request.insist(columns, names, name)
    row = 1
    for chunk in filter(len, chunks):
        cells = {path: cells_of_array(chunk[column]) for path, column in columns.items()}
        yield request.batch(np.arange(row, row + len(chunk)), cells)
        row += len(chunk)
