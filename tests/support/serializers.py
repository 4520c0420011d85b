"""Avro and Protobuf payloads, written by Confluent's own serializers."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message_factory import GetMessages

_CONTEXT = SerializationContext("events", "value")
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


def avro_record(name: str = "Event", /, **fields: Any) -> dict[str, Any]:
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": key, "type": kind} for key, kind in fields.items()],
    }


def avro_writer(url: str, schema: Any, referred: Sequence[dict[str, Any]] = ()) -> Callable[[Any], bytes]:
    client = SchemaRegistryClient({"url": url})
    for one in referred:
        client.register_schema(one["name"], Schema(json.dumps(one), "AVRO"))
    references = [SchemaReference(one["name"], one["name"], 1) for one in referred]
    serializer = AvroSerializer(client, Schema(json.dumps(schema), "AVRO", references), conf=BY_TOPIC)
    return lambda event: serializer(event, _CONTEXT)


def compile_protos(directory: Path, **sources: str) -> Path:
    """Each source is the proto3 file of that name. Returns their descriptor file."""
    from grpc_tools import protoc

    for name, source in sources.items():
        (directory / f"{name}.proto").write_text(f'syntax = "proto3"; package shop; {source}')
    output, well_known = directory / "events.desc", Path(protoc.__file__).with_name("_proto")
    options = [f"-I{directory}", f"-I{well_known}", "--include_imports", f"--descriptor_set_out={output}"]
    assert protoc.main(["protoc", *options, *(f"{name}.proto" for name in sources)]) == 0
    return output


def message_classes(descriptor_file: Path) -> dict[str, Any]:
    return GetMessages(FileDescriptorSet.FromString(descriptor_file.read_bytes()).file)


def protobuf_writer(url: str, message_class: Any) -> Callable[[Any], bytes]:
    serializer = ProtobufSerializer(message_class, SchemaRegistryClient({"url": url}), BY_TOPIC)
    return lambda event: serializer(message_class(**event), _CONTEXT)
