"""Simplifies a writer's Avro schema to what the decoders need. It describes the same bytes."""

import json
from typing import Any

from fastavro import parse_schema

from streameval.errors import UnreadableError

MAX_TYPES = 20_000  # once each use of a named type is written out
MAX_DEPTH = 64

# Times stay numbers, whose unit shows in their size.
DECIMAL, DATE = "streameval-decimal", "streameval-date"
_SCALARS = {"boolean", "int", "long", "float", "double", "string"}


class PlainSchema:
    """`schema` is a record with the one field `value`, since a payload need not be a record."""

    def __init__(self, texts: dict[str, str]) -> None:
        self.recursive = False
        self.columnar = True  # whether it has only types that pyruhvro reads
        self._named: dict[str, Any] = {}
        self._types = 0
        try:
            parsed = [parse_schema(json.loads(text), self._named) for text in texts.values()]
        except Exception as error:  # fastavro raises many kinds
            raise UnreadableError(f"not a valid Avro schema: {error!s:.200}") from None
        value = {"name": "value", "type": self._restate(parsed[-1], {}, 0)}
        self.schema = {"type": "record", "name": "Payload", "fields": [value]}

    def _restate(self, schema: Any, enclosing: dict[str, str], depth: int) -> Any:
        self._types += 1
        if self._types > MAX_TYPES or depth > MAX_DEPTH:
            raise UnreadableError(f"it has more than {MAX_TYPES:,} types or {MAX_DEPTH} levels")
        if isinstance(schema, list):
            self.columnar &= len(schema) == 2 and "null" in schema
            return [one if one == "null" else self._restate(one, enclosing, depth + 1) for one in schema]
        if isinstance(schema, str):
            if schema in enclosing:
                self.recursive, self.columnar = True, False
                return enclosing[schema]
            schema = self._named.get(schema, {"type": schema})
        kind, name = schema["type"], f"Type{self._types}"
        if kind in ("record", "error"):
            inner = enclosing | {schema["name"]: name}
            fields = [
                {"name": one["name"], "type": self._restate(one["type"], inner, depth + 1)}
                for one in schema["fields"]
            ]
            self.columnar &= bool(fields)
            return {"type": "record", "name": name, "fields": fields}
        if kind in ("array", "map"):
            key = "items" if kind == "array" else "values"
            element = self._restate(schema[key], enclosing, depth + 1)
            if kind == "array" and _takes_no_bytes(element):
                raise UnreadableError("it has an array of items without content, whose length nothing limits")
            return {"type": kind, key: element}
        if kind == "enum":
            return {"type": kind, "name": name, "symbols": schema["symbols"]}
        return self._scalar(schema, name)

    def _scalar(self, schema: dict[str, Any], name: str) -> Any:
        kind, logical = schema["type"], schema.get("logicalType")
        plain = {"type": kind, "name": name, "size": schema["size"]} if kind == "fixed" else {"type": kind}
        if logical == "decimal" and kind in ("bytes", "fixed"):
            plain |= {"logicalType": DECIMAL, "scale": schema.get("scale", 0)}
        if logical == "date" and kind == "int":
            plain |= {"logicalType": DATE}
        self.columnar &= kind in _SCALARS and len(plain) == 1
        # An int is written as a long is, and pyruhvro would cut a damaged one down to a plausible number.
        return plain if len(plain) > 1 else "long" if kind == "int" else kind


def _takes_no_bytes(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return bool(schema == "null")
    if schema["type"] == "record":
        return all(_takes_no_bytes(field["type"]) for field in schema["fields"])
    return bool(schema.get("size", 1) <= 0)
