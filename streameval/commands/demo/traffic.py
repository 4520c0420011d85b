"""Sends the simulated model's events to a broker."""

import threading
from collections.abc import Iterable, Sequence

import msgspec
from confluent_kafka import KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from streameval.commands.demo.fraud import BRIEF, Cycle, FraudModel, Message
from streameval.errors import ExpectedError
from streameval.sources.clock import now_ms

TICK_SECONDS = 0.1
WAIT_SECONDS = 20
PARTITIONS = 4
MAX_QUEUED = 200_000  # messages; the whole history must fit


def create_topics(brokers: str, topics: Sequence[str]) -> None:
    admin = AdminClient({"bootstrap.servers": brokers, "log_level": 0})
    wanted = [NewTopic(topic, PARTITIONS) for topic in topics]
    for topic, outcome in admin.create_topics(wanted, request_timeout=WAIT_SECONDS).items():
        try:
            outcome.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                cause = error.args[0].str()
                raise ExpectedError(f"cannot create {topic} at {brokers}: {cause}. Check --brokers") from None


class Traffic:
    """Sends the history on entering, and live events until the block ends."""

    def __init__(self, brokers: str, cycle: Cycle = BRIEF) -> None:
        self.model = FraudModel(now_ms(), cycle)
        # The embedded broker returns one batch a fetch, so batches must not be tiny.
        batching = {"linger.ms": 100, "queue.buffering.max.messages": MAX_QUEUED}
        self._producer = Producer({"bootstrap.servers": brokers, "log_level": 0, **batching})
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._flow, daemon=True)

    def __enter__(self) -> "Traffic":
        self._send(self.model.history())
        self._producer.flush(WAIT_SECONDS)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._producer.purge()

    def _flow(self) -> None:
        while not self._stop.wait(TICK_SECONDS):
            self._send(self.model.until(now_ms()))

    def _send(self, messages: Iterable[Message]) -> None:
        try:
            for topic, time_ms, event in messages:
                self._producer.produce(topic, msgspec.json.encode(event), event["id"], timestamp=time_ms)
        except BufferError:
            pass  # the broker has been away for minutes, and simulated payments can be spared
        self._producer.poll(0)
