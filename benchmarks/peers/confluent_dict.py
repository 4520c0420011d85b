"""confluent-kafka + msgspec + dict counts, tuned by hand for this one event shape."""

import gc
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, TopicPartition

from benchmarks.peers.exporter import WINDOWS_S, serve

STEP_MS = 5000  # a sixtieth of the shortest window, as in streameval

# Small batches and a short queue measured best: 10,000 messages a call was a quarter slower.
MESSAGES_PER_CALL = 500
SETTINGS = {
    "group.id": "unused-but-required",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "isolation.level": "read_committed",
    "check.crcs": True,
    "queued.min.messages": 10_000,
    "max.partition.fetch.bytes": 131_072,
    "fetch.queue.backoff.ms": 1,  # the default sleeps a second whenever the queue fills: ten times slower
}


def message_lists(brokers: str, *topics: str) -> Iterator[list[Message]]:
    consumer = Consumer({"bootstrap.servers": brokers, **SETTINGS})
    consumer.assign(
        [
            TopicPartition(topic, number, OFFSET_BEGINNING)
            for topic in topics
            for number in consumer.list_topics(topic).topics[topic].partitions
        ]
    )
    while True:
        if messages := consumer.consume(MESSAGES_PER_CALL, timeout=0.01):
            for error in filter(None, map(Message.error, messages)):
                raise KafkaException(error)
            yield messages


class Pair(msgspec.Struct, frozen=True, gc=False):
    """Hashable, so that a decoded event is its own dict key."""

    model: str
    version: str
    label: int
    prediction: int


class DictCounts:
    def __init__(self) -> None:
        self.events = 0
        self._steps: defaultdict[int, Counter[Pair]] = defaultdict(Counter)
        self._decode = msgspec.json.Decoder(Pair).decode

    def consume(self, brokers: str, topic: str) -> None:
        gc.disable()
        for messages in message_lists(brokers, topic):
            self._count(messages)
            self.events += len(messages)

    def _count(self, messages: list[Message]) -> None:
        pairs = map(self._decode, map(Message.value, messages))
        times_ms = [message.timestamp()[1] for message in messages]
        step = min(times_ms) // STEP_MS
        if step == max(times_ms) // STEP_MS:
            self._steps[step].update(pairs)  # the usual case, with the whole loop in C
        else:
            for pair, time_ms in zip(pairs, times_ms, strict=True):
                self._steps[time_ms // STEP_MS][pair] += 1

    def counts(self) -> Counter:
        totals: Counter = Counter()
        for step, pairs in self._steps.copy().items():
            age_s = time.time() - (step + 1) * STEP_MS / 1000
            windows = [window for window, length_s in WINDOWS_S.items() if age_s < length_s]
            if not windows:
                self._steps.pop(step, None)
            for pair, count in list(pairs.items()):
                for window in windows:
                    totals[pair.model, pair.version, window, pair.label, pair.prediction] += count
        return totals


if __name__ == "__main__":
    serve(DictCounts())
