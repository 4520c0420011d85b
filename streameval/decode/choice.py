"""
Chooses the format that reads a topic.

The libraries for Avro and Protobuf are imported only when needed.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from streameval.config import MonitorConfig
from streameval.config.paths import parse_path
from streameval.decode.format import MakeFormat, Steps
from streameval.decode.json.format import JsonFormat
from streameval.decode.registry_format import KeyFormat, SchemaLookup
from streameval.errors import InputError

if TYPE_CHECKING:
    from streameval.decode.protobuf.format import Zeros


OpenSchemas = Callable[[], SchemaLookup | None]  # called only for a format that may need one


def formats(monitor: MonitorConfig, topic: str, open_schemas: OpenSchemas) -> tuple[MakeFormat, MakeFormat]:
    """For values, and for keys."""
    name, _ = monitor.encoding(topic)
    if name == "json":
        return JsonFormat, JsonFormat
    try:
        return _avro(open_schemas) if name == "avro" else _protobuf(monitor, topic, open_schemas)
    except ModuleNotFoundError as error:
        raise InputError(
            f"`format: {name}` needs an extra that is not installed (no module {error.name}). "
            f'In streameval\'s source folder, run: pip install ".[{name}]"'
        ) from None


def _avro(open_schemas: OpenSchemas) -> tuple[MakeFormat, MakeFormat]:
    from streameval.decode.avro.format import AvroFormat

    registry = open_schemas()
    assert registry, "the config requires one"
    framed = partial(AvroFormat, registry=registry)
    return framed, partial(KeyFormat, framed=framed)


def _protobuf(monitor: MonitorConfig, topic: str, open_schemas: OpenSchemas) -> tuple[MakeFormat, MakeFormat]:
    from streameval.decode.protobuf.format import DescribedFormat, ProtobufFormat, Zeros

    registry, (_, described), zeros = open_schemas(), monitor.encoding(topic), _zeros(monitor, topic)
    keys: MakeFormat = JsonFormat
    if registry:
        keys = partial(KeyFormat, framed=partial(ProtobufFormat, registry=registry, zeros=Zeros()))
    if described:
        return partial(DescribedFormat, config=described, zeros=zeros), keys
    assert registry, "the config requires one"
    return partial(ProtobufFormat, registry=registry, zeros=zeros), keys


def _zeros(monitor: MonitorConfig, topic: str) -> "Zeros":
    from streameval.decode.protobuf.format import Zeros

    def steps(path: str) -> Steps:
        return parse_path(path).steps

    fields, labels, predicting = monitor.fields, monitor.labels, monitor.score_path and topic == monitor.topic
    unasked = steps(fields.score) if predicting and "score" not in fields.model_fields_set else None
    if not labels or labels.topic != monitor.topic:
        return Zeros(unasked, steps(fields.prediction))
    deciding = [] if monitor.where else [fields.prediction, *([fields.score] if predicting else [])]
    return Zeros(
        unasked,
        steps(fields.prediction),
        steps(labels.fields.label),
        tuple(map(steps, deciding if labels.where else [*deciding, labels.fields.label])),
    )
