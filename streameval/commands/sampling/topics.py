"""Reads a bounded part of one topic. Unlike the daemon, it gives up when Kafka does not answer."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from streameval.config import KafkaConfig
from streameval.errors import ExpectedError, InputError
from streameval.kernels.arrays import Array
from streameval.log import Notices
from streameval.sources.clock import now_ms
from streameval.sources.kafka.cluster import EARLIEST, LATEST, Place
from streameval.sources.kafka.diagnosis import explain_broker
from streameval.sources.kafka.partitions import by_leader
from streameval.sources.kafka.reader import KafkaReader
from streameval.sources.kafka.wire import BrokerError
from streameval.sources.records import Records, Unreadable

SAMPLE_RECORDS = 10_000
SAMPLE_BYTES = 128 << 20
PATIENCE_SECONDS = 11.0  # a little longer than an attempt to connect, so that its failure is heard
TRIES_PER_BROKER = 4

Spans = dict[int, range]  # offsets, by partition


@dataclass
class Sample:
    """The newest records of each partition."""

    topic: str
    held: Spans  # what Kafka has
    spans: Spans  # what was asked for
    records: list[Records] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    cut_short: bool = False

    def __len__(self) -> int:
        return sum(map(len, self.records))

    @property
    def whole(self) -> bool:
        return self.spans == self.held and not self.cut_short


class _Failures(Notices):
    """Counts what the daemon would log."""

    count = 0

    def warn(self, subject: object, message: str, every_seconds: float = 0) -> None:
        self.count += 1


class SampledTopic:
    def __init__(self, kafka: KafkaConfig, name: str) -> None:
        self.kafka, self.name = kafka, name

    def connect(self) -> "closing[KafkaReader]":
        """A reader that knows the partitions and has fetched nothing yet."""
        failures = _Failures(self.name)
        reader = KafkaReader(self.kafka, [self.name], now_ms, failures)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not reader.partitions.all:
            try:
                self._raise_if_refused(reader)
                if failures.count >= TRIES_PER_BROKER * len(self.kafka.brokers):
                    raise ExpectedError(reader.problem)
                if time.monotonic() > deadline:
                    raise ExpectedError(self._silence(reader, failures.count))
            except ExpectedError:
                reader.close()
                raise
            list(reader.poll())
        return closing(reader)

    def _raise_if_refused(self, reader: KafkaReader) -> None:
        if problem := reader.partitions.problems.get(self.name):
            raise InputError(problem)

    def _silence(self, reader: KafkaReader, failures: int) -> str:
        return (reader.problem if failures else None) or (
            f"Kafka at {', '.join(self.kafka.brokers)} gave no answer about {self.name} in "
            f"{PATIENCE_SECONDS:.0f} seconds. Check `kafka.brokers` and `kafka.options.security_protocol`"
        )

    def offsets(self, *points: int) -> list[dict[int, tuple[int, int]]]:
        """For each time or named point, the offset and timestamp in every partition that answers."""
        found: list[dict[int, tuple[int, int]]] = []

        async def ask(reader: KafkaReader) -> None:
            leaders = by_leader(reader.partitions.all.values())
            for at in points:
                answers: dict[Place, tuple[int, int]] = {}
                for leader, partitions in leaders.items():
                    answers |= await reader.cluster.offsets(leader, [one.place for one in partitions], at)
                found.append({number: answer for (_, number), answer in answers.items()})

        with self.connect() as reader:
            reader.cluster.wire.spawn(ask, reader)
            try:
                reader.cluster.wire.wait(PATIENCE_SECONDS)
            except BrokerError as error:
                raise ExpectedError(explain_broker(error, reader.cluster.bootstrap)) from None
            if len(found) < len(points):
                raise ExpectedError(self._silence(reader, 0))
            if not found[0]:
                raise ExpectedError(f"no partition of {self.name} has a leader that answers. Try again")
        return found

    @cached_property
    def sample(self) -> Sample:
        ends, firsts = self.offsets(LATEST, EARLIEST)
        held = {number: range(firsts[number][0], ends[number][0]) for number in ends.keys() & firsts.keys()}
        sample = Sample(self.name, held, newest(held, SAMPLE_RECORDS))
        size = 0
        try:
            for item in self.read(sample.spans, time.monotonic() + PATIENCE_SECONDS):
                if isinstance(item, Unreadable):
                    sample.unreadable.append(item)
                    continue
                sample.records.append(replace(item, data=item.data.copy()))
                if (size := size + len(item.data)) > SAMPLE_BYTES:
                    sample.cut_short = True
                    break
        except TimeoutError as error:
            if not sample.records:
                raise ExpectedError(str(error)) from None
            sample.cut_short = True
        return sample

    def read(self, spans: Spans, deadline: float) -> Iterator[Records | Unreadable]:
        """Each item is valid until the next. Raises TimeoutError at the deadline."""
        with self.connect() as reader:
            partitions = list(reader.partitions.all.values())
            stops = np.zeros(max(one.number for one in partitions) + 1, np.int64)
            wanted = [one for one in partitions if spans.get(one.number)]
            for one in wanted:
                one.offset = spans[one.number].start
                stops[one.number] = spans[one.number].stop
            while wanted := [one for one in wanted if (one.offset or 0) < stops[one.number]]:
                for one in partitions:  # the reader passes over a partition whose fetch is under way
                    one.fetching |= one not in wanted
                self._raise_if_refused(reader)
                if time.monotonic() > deadline:
                    raise TimeoutError(reader.problem or self._silence(reader, 0))
                for item in reader.poll():
                    if isinstance(item, Unreadable):
                        yield item
                    elif (keep := item.offsets < stops.take(item.partitions, mode="clip")).any():
                        yield _rows(item, keep)


def newest(spans: Spans, count: int) -> Spans:
    """About `count` offsets from the ends. What a short partition cannot give, the others do."""
    taken = {}
    for done, number in enumerate(sorted(spans, key=lambda number: len(spans[number]))):
        taken[number] = spans[number][-max(1, count // (len(spans) - done)) :]
        count -= len(taken[number])
    return taken


def _rows(records: Records, keep: Array) -> Records:
    names = {one.name for one in fields(records)} - {"topic", "data"}
    return replace(records, **{name: getattr(records, name)[keep] for name in names})
