"""Which format reads a topic. The libraries of Avro and Protobuf are imported only for those who use them."""

from functools import partial
from typing import TYPE_CHECKING

from streameval.config import Config, MonitorConfig
from streameval.errors import InputError
from streameval.events.formats import MakeFormat, Steps
from streameval.events.formats.framing import Keys
from streameval.events.formats.json import JsonFormat
from streameval.events.paths import parse_path

if TYPE_CHECKING:
    from streameval.events.formats.protobuf import Zeros
    from streameval.sources.registry import Registry


def formats(config: Config, monitor: MonitorConfig, topic: str) -> tuple[MakeFormat, MakeFormat]:
    """For values, and for keys."""
    name, _ = monitor.encoding(topic)
    if name == "json":
        return JsonFormat, JsonFormat
    try:
        return _avro(config) if name == "avro" else _protobuf(config, monitor, topic)
    except ModuleNotFoundError as error:
        raise InputError(
            f"`format: {name}` needs an extra that is not installed (no module {error.name}). "
            f'In streameval\'s source folder, run: pip install ".[{name}]"'
        ) from None


def _registry(config: Config) -> "Registry | None":
    if not config.schema_registry:
        return None
    from streameval.sources.registry import Registry

    return Registry(config.schema_registry)


def _avro(config: Config) -> tuple[MakeFormat, MakeFormat]:
    from streameval.events.formats.avro import AvroFormat

    registry = _registry(config)
    assert registry, "the config requires one"
    framed = partial(AvroFormat, registry=registry)
    return framed, partial(Keys, framed=framed)


def _protobuf(config: Config, monitor: MonitorConfig, topic: str) -> tuple[MakeFormat, MakeFormat]:
    from streameval.events.formats.protobuf import DescribedFormat, ProtobufFormat, Zeros

    registry, (_, described), zeros = _registry(config), monitor.encoding(topic), _zeros(monitor, topic)
    keys: MakeFormat = JsonFormat
    if registry:
        keys = partial(Keys, framed=partial(ProtobufFormat, registry=registry, zeros=Zeros()))
    if described:
        return partial(DescribedFormat, config=described, zeros=zeros), keys
    assert registry, "the config requires one"
    return partial(ProtobufFormat, registry=registry, zeros=zeros), keys


def _zeros(monitor: MonitorConfig, topic: str) -> "Zeros":
    from streameval.events.formats.protobuf import Zeros

    def steps(path: str) -> Steps:
        return parse_path(path).steps

    fields, labels, predicting = monitor.fields, monitor.labels, monitor.binary and topic == monitor.topic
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
