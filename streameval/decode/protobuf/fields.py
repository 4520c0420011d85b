"""The values at a field path in parsed Protobuf messages, as plain Python data."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from streameval.config.paths import follow
from streameval.decode.by_schema import text_or_hex
from streameval.decode.format import Steps

ReadColumn = Callable[[list[Any]], list[Any]]  # None stays None

_WRAPPERS = "google/protobuf/wrappers.proto"
_STRUCTS = "google/protobuf/struct.proto"
_TIMESTAMP = "google.protobuf.Timestamp"


def named_field(message_type: Any, step: str) -> Any:
    """By its name, or its name in JSON. None if there is none, or the type stands for a plain value."""
    if message_type is None or message_type.file.name in (_WRAPPERS, _STRUCTS):
        return None
    return message_type.fields_by_name.get(step) or next(
        (one for one in message_type.fields if one.json_name == step), None
    )


def last_field(message_type: Any, steps: Steps) -> Any:
    """The last field that a path goes through, or None if the type has no such path."""
    field = None
    for step in steps:
        if field and (field.is_repeated or (message_type and message_type.file.name == _STRUCTS)):
            break
        if not (field := named_field(message_type, step)):
            return None
        message_type = field.message_type
    return field


def column_reader(message_type: Any, steps: Steps, whole: bool = True) -> ReadColumn:
    """`whole` promises that no message is None."""
    if not steps:
        return lambda messages: list(map(_message, messages))
    if not (field := named_field(message_type, steps[0])):
        return lambda messages: [None] * len(messages)
    name, get, rest = field.name, attrgetter(field.name), steps[1:]

    def read(messages: list[Any]) -> list[Any]:
        if field.has_presence:
            return [get(one) if one is not None and one.HasField(name) else None for one in messages]
        return list(map(get, messages)) if whole else [None if one is None else get(one) for one in messages]

    if rest and not field.is_repeated and named_field(field.message_type, rest[0]):
        inner = column_reader(field.message_type, rest, whole=False)
        return lambda messages: inner(read(messages))
    if field.enum_type and not field.is_repeated:
        names = {value.number: value.name for value in reversed(field.enum_type.values)}
        return lambda messages: follow([names.get(number, number) for number in read(messages)], rest)
    if (
        field.is_repeated
        or field.message_type
        or field.type == FieldDescriptor.TYPE_BYTES
        or _may_be_bytes(field)
    ):
        return lambda messages: follow([_field_value(field, value) for value in read(messages)], rest)
    return lambda messages: follow(read(messages), rest)


def _may_be_bytes(field: Any) -> bool:
    """proto2, whose fields all have presence, hands over a string that is not UTF-8 as bytes."""
    return bool(field.type == FieldDescriptor.TYPE_STRING and field.has_presence)


def _field_value(field: Any, value: Any) -> Any:
    if value is None or not field.is_repeated:
        return _element(field, value)
    if field.message_type and field.message_type.GetOptions().map_entry:
        values = field.message_type.fields_by_name["value"]
        return {str(key): _element(values, value[key]) for key in value}
    return [_element(field, item) for item in value]


def _element(field: Any, value: Any) -> Any:
    if type(value) is bytes:
        return text_or_hex(value)
    if value is not None and field.enum_type:
        known = field.enum_type.values_by_number.get(value)
        return known.name if known else value
    return _message(value) if value is not None and field.message_type else value


def _message(message: Any) -> Any:
    kind = message.DESCRIPTOR
    if kind.full_name == _TIMESTAMP:
        return message.seconds * 1000 + message.nanos // 1_000_000
    if kind.full_name == "google.protobuf.Value":
        chosen = message.WhichOneof("kind")
        return (
            None
            if chosen in (None, "null_value")
            else _element(kind.fields_by_name[chosen], getattr(message, chosen))
        )
    members = {
        field.name: _field_value(field, getattr(message, field.name))
        for field in kind.fields
        if not field.has_presence or message.HasField(field.name)
    }
    # A wrapper, a Struct and a ListValue each stand for their one field.
    return members[kind.fields[0].name] if kind.file.name in (_WRAPPERS, _STRUCTS) else members
