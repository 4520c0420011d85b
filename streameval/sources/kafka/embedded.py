"""A broker inside this process, for the demo: librdkafka's mock cluster.

It speaks Kafka's protocol over loopback TCP, but makes a topic of 4 partitions on first use, keeps
about 5 MB a partition, sends one batch a fetch and cannot look up an offset by time.
"""

from typing import Self

from confluent_kafka import Producer

# kafka-python cannot negotiate versions with the mock cluster, so its clients must be told this one.
API_VERSION = (2, 3)

_SYSLOG_ERROR = 3


class EmbeddedBroker:
    """Listens at `address` for the length of a `with` block."""

    API_VERSION = API_VERSION
    address: str

    def __enter__(self) -> Self:
        # The cluster has no API of its own: it lives as long as the client that asked for it.
        self._owner = Producer({"test.mock.num.brokers": 1, "log_level": _SYSLOG_ERROR})
        (node,) = self._owner.list_topics(timeout=10).brokers.values()
        self.address = f"{node.host}:{node.port}"
        return self

    def __exit__(self, *_: object) -> None:
        del self._owner
