"""Names a monitor's state topics, one for each settings hash, and finds those that exist."""

import hashlib
import re
from contextlib import closing

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from streameval.config import KafkaConfig, MonitorConfig
from streameval.errors import ExpectedError
from streameval.state.settings_hash import settings_hash

_MEANING = re.compile(r"\.[0-9a-f]{12}\.state$")


class StateUnavailableError(ExpectedError):
    """Kafka does not give out a state topic at present."""


def state_topic(kafka: KafkaConfig, monitor: MonitorConfig) -> str:
    """Also the name of the consumer group. The digest keeps apart names that differ in other characters."""
    name = f"{kafka.group}.{monitor.name}"
    legal = re.sub(r"[^A-Za-z0-9._-]", "-", name)[:200]
    digest = "" if legal == name else "-" + hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{legal}{digest}.{settings_hash(monitor)}.state"


def other_hashes(topic: str, listed: dict[str, int]) -> dict[str, int]:
    """Those of the listed topics that are state topics of the same monitor."""
    return {
        name: partitions
        for name, partitions in listed.items()
        if name != topic and _MEANING.sub("/", name) == _MEANING.sub("/", topic)
    }


def admin_client(kafka: KafkaConfig) -> closing[KafkaAdminClient]:
    known = {name: one for name, one in kafka.for_client().items() if name in KafkaAdminClient.DEFAULT_CONFIG}
    return closing(KafkaAdminClient(**known))


def list_topics(kafka: KafkaConfig) -> dict[str, int]:
    """The number of partitions of every topic that this client may see."""
    try:
        with admin_client(kafka) as admin:
            return {
                one["name"]: len(one["partitions"]) for one in admin.describe_topics() if one["partitions"]
            }
    except (KafkaError, ValueError) as error:
        raise StateUnavailableError(f"cannot list Kafka's topics: {error}") from None
