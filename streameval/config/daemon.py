"""The whole config file: the cluster, the listener and the monitors."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from streameval.config.connection import KafkaOptions
from streameval.config.formats import SchemaRegistryConfig
from streameval.config.monitor import MonitorConfig
from streameval.config.values import HostAndPort, OneOrMore, Section

DEFAULT_LISTEN = "127.0.0.1:10075"


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


class KafkaConfig(Section):
    brokers: Annotated[OneOrMore[HostAndPort], BeforeValidator(_split_commas)]
    """One address, or a list."""
    group: str = Field("streameval", min_length=1)
    """Progress is committed to GROUP.MONITOR for lag tools, and never read back."""
    scale_out: bool = False
    """Share the partitions among the replicas that have this `group`, and keep checkpoints in Kafka."""
    options: KafkaOptions = KafkaOptions()

    def for_client(self) -> dict[str, Any]:
        """Keyword arguments for kafka-python's own consumer, producer and admin client."""
        quiet = {
            "metrics_enabled": False,
            "allow_auto_create_topics": False,
            "reconnect_backoff_max_ms": 2000,
        }
        return (
            self.options.for_client()
            | quiet
            | {"bootstrap_servers": self.brokers, "bootstrap_timeout_ms": 10_000}
        )


class TlsConfig(Section):
    cert_file: Path
    """In PEM, followed by any intermediate certificates."""
    key_file: Path
    """In PEM, without a password."""


class Config(Section):
    kafka: KafkaConfig
    schema_registry: SchemaRegistryConfig | None = None
    listen: HostAndPort = DEFAULT_LISTEN
    tls: TlsConfig | None = None
    state_dir: Path = Path("streameval-state")
    monitors: list[MonitorConfig] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [monitor.name for monitor in self.monitors]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two monitors are named {name!r}")
        return self

    @model_validator(mode="after")
    def _check_schemas(self) -> Self:
        for monitor in self.monitors:
            for topic in monitor.topics:
                name, protobuf = monitor.encoding(topic)
                if name != "json" and not (protobuf or self.schema_registry):
                    key = "protobuf" if topic == monitor.topic else "labels.protobuf"
                    other = f" or `{key}`" if name == "protobuf" else ""
                    raise ValueError(f"the {name} topic {topic} needs `schema_registry`{other}")
        return self

    @model_validator(mode="after")
    def _check_scale_out(self) -> Self:
        counted = [spec.name for monitor in self.monitors for spec in monitor.window_specs if spec.size]
        if self.kafka.scale_out and counted:
            raise ValueError(
                f"the window {counted[0]} cannot be used with `kafka.scale_out`: no replica knows which "
                "pairs are the newest of all. Use a time window, or give this monitor a daemon of its own"
            )
        return self
