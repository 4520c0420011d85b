"""A reader that tests drive by hand."""

import json
import time
from collections.abc import Callable
from typing import Any, Self

from streameval.config import KafkaConfig
from streameval.log import Notices
from streameval.sources.kafka.reader import KafkaReader
from tests.support.broker import Broker

TIMEOUT_S = 30


class Reading(KafkaReader):
    def __init__(
        self, broker: Broker, *topics: str, start_ms: int = 0, saved: dict | None = None, **options: Any
    ) -> None:
        config = KafkaConfig(brokers=broker.address, options=broker.options)
        super().__init__(config, topics, lambda: start_ms, Notices("test"), **options)
        self.count = 0
        if saved:
            self.partitions.restore(json.loads(json.dumps(saved)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def until(self, done: Callable[[], object], each_item: Callable[[], object] = lambda: None) -> None:
        deadline = time.monotonic() + TIMEOUT_S
        while not done():
            assert time.monotonic() < deadline, "the reader did not get there in time"
            for item in self.poll():
                self.count += len(item)
                each_item()

    def catch_up(self) -> Self:
        self.until(lambda: self.caught_up)
        return self
