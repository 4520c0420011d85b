"""Protobuf payloads, parsed by protobuf's own runtime with types from the registry or a descriptor file."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.wrappers_pb2 import UInt64Value

from streameval.config.formats import ProtobufConfig
from streameval.decode.by_schema import BinaryFormat, SchemaGroup, SchemaReader
from streameval.decode.format import Steps
from streameval.decode.frames import is_framed
from streameval.decode.protobuf.fields import column_reader, last_field
from streameval.decode.registry_format import Indexes, RegistryFormat, SchemaLookup, by_message
from streameval.errors import InputError, UnreadableError
from streameval.kernels.arrays import Array
from streameval.log import log

# The packages of the files that a registered schema may import without a reference.
_BUILT_IN = {
    "google/protobuf": "google.protobuf",
    "google/type": "google.type",
    "confluent": "confluent_kafka.schema_registry.confluent",
    "confluent/type": "confluent_kafka.schema_registry.confluent.type",
}


@dataclass(frozen=True)
class Zeros:
    """A plain proto3 field reads as zero when it was never set. These are the paths where that misleads."""

    unasked_score: Steps | None = None  # read only because of its default name
    prediction: Steps | None = None
    label: Steps | None = None
    sides: tuple[Steps, ...] = ()  # whose presence says whether an event is a prediction or a label


class MessageReader(SchemaReader):
    def __init__(self, message_type: Any, paths: Sequence[Steps], zeros: Zeros) -> None:
        name = message_type.full_name
        self.misfit = f"not a valid {name} message"
        self._parse = GetMessageClass(message_type).FromString
        self._parse_list: Any = GetMessageClass(_list_type(message_type)).FromString
        self._columns = {path: column_reader(message_type, path) for path in paths}
        score, sides = zeros.unasked_score or (), set(zeros.sides)
        if (
            score in paths
            and _reads_as_zero(message_type, score)
            and last_field(message_type, zeros.prediction or ())
        ):
            log.warning(
                "%s.score is ignored, because a score that was never set would read as 0. If every event has "
                "one, set `fields: {score: score}`; if not, declare it `optional`",
                name,
            )
            self._columns[score] = lambda messages: [None] * len(messages)
            sides.discard(score)
        # With a message type for each side, the type tells them apart.
        if last_field(message_type, zeros.label or ()) and any(
            last_field(message_type, path) for path in [zeros.prediction or (), *sides - {zeros.label}]
        ):
            for path in sorted(sides):
                if _reads_as_zero(message_type, path):
                    raise UnreadableError(
                        f"{'.'.join(path)} reads as 0 in every {name}, so it cannot tell predictions from "
                        "labels: set `where` on both sides, or declare it `optional`"
                    )

    def values(self, payloads: list[bytes]) -> tuple[list[list[Any]], list[int]]:
        messages, failed = self._messages(payloads)
        return [column(messages) for column in self._columns.values()], failed

    def _messages(self, payloads: list[bytes]) -> tuple[list[Any], list[int]]:
        """Behind its own length, a payload cannot run into the next. But a bad one fails the whole list."""
        pieces = payloads * 2
        pieces[::2], pieces[1::2] = map(_item_header, map(len, payloads)), payloads
        with suppress(DecodeError):
            return self._parse_list(b"".join(pieces)).items[:], []
        messages, failed, parse = [], [], self._parse
        for place, payload in enumerate(payloads):
            try:
                messages.append(parse(payload))
            except DecodeError:
                failed.append(place)
        return messages, failed


def _list_type(message_type: Any) -> Any:
    """A message with the one field `repeated TYPE items = 1`."""
    file = FileDescriptorProto(
        name="streameval/list.proto", package="streameval_", dependency=[message_type.file.name]
    )
    file.message_type.add(name="List").field.add(
        name="items",
        number=1,
        label="LABEL_REPEATED",
        type="TYPE_MESSAGE",
        type_name=f".{message_type.full_name}",
    )
    return message_type.file.pool.AddSerializedFile(file.SerializeToString()).message_types_by_name["List"]


@lru_cache(4096)
def _item_header(length: int) -> bytes:
    """The tag of field 1, and the length."""
    return b"\x0a" + UInt64Value(value=length).SerializeToString()[1:] if length else b"\x0a\0"


def _reads_as_zero(message_type: Any, path: Steps) -> bool:
    """A field inside another message is absent along with that message, and an empty text is missing."""
    field = last_field(message_type, path)
    return bool(
        field
        and len(path) == 1
        and not (
            field.has_presence or field.is_repeated or field.type in (field.TYPE_STRING, field.TYPE_BYTES)
        )
    )


class ProtobufFormat(RegistryFormat):
    kind = "PROTOBUF"
    unframed = "not in the Schema Registry's framing: check `format`, or set `protobuf.descriptor_file`"

    def __init__(self, paths: Sequence[Steps], registry: SchemaLookup, zeros: Zeros) -> None:
        super().__init__(paths, registry)
        self._zeros = zeros

    def reader(self, texts: dict[str, str], indexes: Indexes) -> SchemaReader:
        try:
            files = [
                FileDescriptorProto.FromString(b64decode(text, validate=True)) for text in texts.values()
            ]
            for name, file in zip(texts, files, strict=True):
                file.name = name
            pool = _pool(files)
        except (DecodeError, ValueError, TypeError, ImportError) as error:
            raise UnreadableError(
                f"not a serialized Protobuf descriptor that can be loaded: {error!s:.200}"
            ) from None
        if not (message := _messages(files[-1]).get(indexes)):
            raise UnreadableError("the framing names no message of this schema")
        return MessageReader(pool.FindMessageTypeByName(message), self.paths, self._zeros)


class DescribedFormat(BinaryFormat):
    """One message type, framed or not: no Protobuf message starts with a zero byte."""

    def __init__(self, paths: Sequence[Steps], config: ProtobufConfig, zeros: Zeros) -> None:
        super().__init__(paths)
        try:
            files = FileDescriptorSet.FromString(config.descriptor_file.read_bytes()).file
            pool = _pool(files)
        except (OSError, DecodeError, TypeError, ImportError) as error:
            raise InputError(
                f"cannot load {config.descriptor_file}: {error}\n"
                "Write it with `protoc --include_imports --descriptor_set_out=FILE`."
            ) from None
        places = {name: indexes for file in files for indexes, name in _messages(file).items()}
        if config.message not in places:
            names = ", ".join([name for name in places if not name.startswith("google.")][:20])
            raise InputError(f"{config.descriptor_file} has no message {config.message}. It has: {names}")
        self._indexes, self._other = (
            places[config.message],
            f"its framing names another message than {config.message}",
        )
        try:
            self._reader = MessageReader(pool.FindMessageTypeByName(config.message), self.paths, zeros)
        except UnreadableError as error:
            raise InputError(str(error)) from None

    def groups(self, data: Array, starts: Array, lengths: Array, rows: Array) -> Iterator[SchemaGroup]:
        framed = is_framed(data, starts[rows], lengths[rows])
        yield rows[~framed], 0, self._reader
        for part, framing, indexes in by_message(data, starts, lengths, rows[framed]):
            yield part, framing, self._reader if indexes == self._indexes else self._other


def _pool(files: Sequence[FileDescriptorProto]) -> Any:
    pool, given, added = DescriptorPool(), {file.name: file for file in files}, set()

    def add(name: str) -> None:
        if name not in added:
            added.add(name)
            file = given.get(name) or _built_in(name)
            for dependency in file.dependency:
                add(dependency)
            pool.Add(file)

    for name in given:
        add(name)
    return pool


def _built_in(name: str) -> FileDescriptorProto:
    folder, _, file = name.removesuffix(".proto").rpartition("/")
    if folder not in _BUILT_IN:
        raise ImportError(f"it imports {name}, which it does not include")
    module = import_module(f"{_BUILT_IN[folder]}.{file}_pb2")
    return FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)


def _messages(file: FileDescriptorProto) -> dict[Indexes, str]:
    """The full name of each message, by its indexes."""

    def walk(types: Sequence[DescriptorProto], scope: str, at: Indexes) -> Iterator[tuple[Indexes, str]]:
        for index, one in enumerate(types):
            name = f"{scope}.{one.name}".lstrip(".")
            yield (*at, index), name
            yield from walk(one.nested_type, name, (*at, index))

    return dict(walk(file.message_type, file.package, ()))
