"""confluent-kafka with its own Avro or Protobuf deserializer, and dict counts."""

import os
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.serialization import SerializationContext

from benchmarks.peers.confluent_dict import DictCounts
from benchmarks.peers.exporter import serve
from tests.support.serializers import BY_TOPIC, message_classes


class Pair(NamedTuple):
    model: str
    version: str
    label: int
    prediction: int


class DeserializedCounts(DictCounts):
    def consume(self, brokers: str, topic: str) -> None:
        client = SchemaRegistryClient({"url": os.environ["REGISTRY_URL"]})
        if os.environ["FORMAT"] == "avro":
            deserialize, pick = AvroDeserializer(client, conf=BY_TOPIC), itemgetter(*Pair._fields)
        else:
            # Without a client it does not fetch the writer's schema, which is its faster way.
            event = message_classes(Path(os.environ["DESCRIPTOR_FILE"]))["shop.Event"]
            deserialize, pick = ProtobufDeserializer(event, BY_TOPIC), attrgetter(*Pair._fields)
        context, new = SerializationContext(topic, "value"), tuple.__new__
        self._decode = lambda value: new(Pair, pick(deserialize(value, context)))
        super().consume(brokers, topic)


if __name__ == "__main__":
    serve(DeserializedCounts())
