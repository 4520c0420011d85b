"""A monitor without Kafka or a clock. The one place where tests know how its parts fit together."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from prometheus_client import generate_latest

from streameval.config import Config, KafkaConfig, MonitorConfig
from streameval.config.shard_id import UNSHARDED, ShardId
from streameval.core.accumulator import Accumulator
from streameval.core.monitor import Monitor
from streameval.core.results import Result, results
from streameval.daemon.diagnoses import Diagnoses
from streameval.daemon.shard import Shard
from streameval.decode.batch import Fault, Side
from streameval.decode.decoder import decoders
from streameval.decode.reasons import ACCEPTED, Reason
from streameval.log import Notices
from streameval.normalise.columns import Columns
from streameval.normalise.intake import Intake
from streameval.outputs.prometheus import registry
from streameval.outputs.status import Status
from streameval.sources.kafka.batches import Fetched, Unpacker
from streameval.sources.kafka.reader import KafkaReader
from streameval.sources.records import Gap, Records, Unreadable
from streameval.sources.schemas import open_registry
from streameval.state.store import Store
from tests.support.metrics import Metrics

NOW_MS = 1_750_000_000_000  # 2025-06-15T15:06:40Z
COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")


@dataclass(frozen=True)
class Event:
    """A Kafka record. Bytes go as they are, None is null, and any other key or value becomes JSON."""

    value: Any
    key: Any = None
    headers: Sequence[tuple[str, bytes | None]] = ()
    partition: int = 0
    offset: int | None = None  # unset: the partition's next
    timestamp_ms: int | None = None  # unset: the driver's clock
    topic: str = "events"


def pair(label: Any, prediction: Any, **others: Any) -> dict[str, Any]:
    return {"label": label, "prediction": prediction, **others}


def prediction(id: Any, value: Any, timestamp_ms: int | None = None, **others: Any) -> Event:
    return Event({"id": id, "prediction": value, **others}, timestamp_ms=timestamp_ms)


def label(id: Any, value: Any, timestamp_ms: int | None = None, **others: Any) -> Event:
    """On the topic `labels`."""
    return Event({"id": id, "label": value, **others}, timestamp_ms=timestamp_ms, topic="labels")


def varint(number: int) -> bytes:
    rest, encoded = number << 1 ^ number >> 63, bytearray()
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])


def record_body(event: Event) -> tuple[bytes, bytes, bytes]:
    """The key, value and headers as Kafka stores them."""
    headers = b"".join(_span(name.encode()) + _span(value) for name, value in event.headers)
    return _span(_bytes(event.key)), _span(_bytes(event.value)), varint(len(event.headers)) + headers


def _bytes(value: Any) -> bytes | None:
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


def _span(data: bytes | None) -> bytes:
    return varint(-1) if data is None else varint(len(data)) + data


def _read_varint(data: Iterator[int]) -> int:
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            break
    return number >> 1 ^ -(number & 1)


def _read_span(data: Iterator[int]) -> bytes | None:
    length = _read_varint(data)
    return None if length < 0 else bytes(next(data) for _ in range(length))


def _events_of(records: Records) -> Iterator[Event]:
    def span(start: int, length: int) -> bytes | None:
        return None if length < 0 else records.data[start : start + length].tobytes()

    for row in range(len(records)):
        start, length = records.value_starts[row], records.value_lengths[row]
        tail = iter(records.data[start + max(length, 0) : records.ends[row]].tobytes())
        yield Event(
            span(start, length),
            span(records.key_starts[row], records.key_lengths[row]),
            [(_read_span(tail).decode(), _read_span(tail)) for _ in range(_read_varint(tail))],
            int(records.partitions[row]),
            int(records.offsets[row]),
            int(records.times_ms[row]),
            records.topic,
        )


def _plain(items: Iterable[Records | Unreadable]) -> list[Event | Unreadable]:
    return [one for item in items for one in (_events_of(item) if isinstance(item, Records) else [item])]


def unpack_fetch(
    data: bytes, offset: int = 0, aborted: Sequence[tuple[int, int]] = ()
) -> tuple[list[Event | Unreadable], int]:
    """What is read from one partition's answer to a fetch, and the offset to fetch next."""
    fetched = Fetched(0, offset, data, aborted)
    return _plain(Unpacker().unpack("events", [fetched])), fetched.next_offset


def _place_and_offset(saved: list) -> tuple[tuple[str, int], int]:
    """As the reader saves them, or as this driver did in the files of released formats."""
    return (tuple(saved[0]), saved[1]) if len(saved) == 2 else (tuple(saved[:2]), saved[3])


class TopicReader:
    """The daemon's Kafka reader, keeping all that it has read."""

    def __init__(self, address: str, topic: str, start_ms: int = 0) -> None:
        self.events: list[Event | Unreadable] = []
        self._reader = KafkaReader(KafkaConfig(brokers=address), [topic], lambda: start_ms, Notices("test"))

    def poll(self) -> bool:
        """Returns whether it has caught up."""
        self.events += _plain(self._reader.poll())
        return self._reader.caught_up

    def close(self) -> None:
        self._reader.close()


class Driver:
    """Keyword arguments are a monitor's config. Move the clock by setting `now_ms`."""

    def __init__(
        self, top_level: dict[str, Any] | None = None, shard_id: ShardId = UNSHARDED, **settings: Any
    ) -> None:
        defaults = {"name": "test", "topic": "events", "windows": ["1h"]}
        self.config = MonitorConfig.model_validate(defaults | settings)
        self.now_ms = NOW_MS
        self.faults: list[Fault] = []
        self._shard_id, self._monitor = shard_id, Monitor(self.config, shard_id)
        whole = Config(kafka={"brokers": "localhost:9092"}, monitors=[self.config], **top_level or {})
        self._decoders = decoders(self.config, self._monitor.normaliser.paths, partial(open_registry, whole))
        self._next_offsets: Counter[tuple[str, int]] = Counter()
        self._notices = Notices(self.config.name)
        self._diagnoses = Diagnoses(self._notices)

    def feed(self, *events: Any) -> "Driver":
        """One batch of events of one topic, or of bare values."""
        records = self.records([one if isinstance(one, Event) else Event(one) for one in events])
        self.faults += self._monitor.add(self._decoders[records.topic].decode(records), self.now_ms)
        return self

    def records(self, events: list[Event]) -> Records:
        (topic,) = {event.topic for event in events}
        data, rows = bytearray(), []
        for event in events:
            place = topic, event.partition
            offset = self._next_offsets[place] if event.offset is None else event.offset
            self._next_offsets[place] = offset + 1
            row = [event.partition, offset, self.now_ms if event.timestamp_ms is None else event.timestamp_ms]
            *spans, headers = record_body(event)
            for span in spans:
                data += span
                length = _read_varint(iter(span))
                row += [len(data) - max(length, 0), length]
            data += headers
            rows.append([*row, len(data)])
        return Records(topic, np.frombuffer(data, np.uint8), *np.array(rows, np.int64).T.copy())

    def advance(self, seconds: float = 0, read_until_ms: int | None = None) -> "Driver":
        """Move the clock. Every partition has been read up to it, or up to `read_until_ms`."""
        self.now_ms += round(1000 * seconds)
        self._monitor.advance(self.now_ms if read_until_ms is None else read_until_ms, self.now_ms)
        return self

    def lose(
        self, topic: str, start_ms: int, end_ms: int, records: int | None, partition: int = 0
    ) -> "Driver":
        """Kafka has deleted the partition's next records, or with None an unknown number of its first."""
        self._next_offsets[topic, partition] += records or 0
        next_offset = self._next_offsets[topic, partition]
        self._monitor.note_gap(Gap(topic, partition, start_ms, end_ms, next_offset, records))
        return self

    def behind(self, since_ms: int) -> "Driver":
        """Some partition has unread records from this time on. FOREVER for none."""
        self._monitor.note_backlog(since_ms, set(self.config.topics))
        return self

    def resume(self, store: Store) -> "Driver":
        """Start from the store's checkpoint, if it has a sound one, and save there from now on."""
        self._shard = Shard(self.config, store, self._notices, self._shard_id)
        self.source = self._shard.load()
        self._monitor = self._shard.monitor
        if self.source:
            self.now_ms = self.source["now_ms"]
            self._next_offsets = Counter(dict(map(_place_and_offset, self.source["offsets"])))
        return self

    def checkpoint(self, **source: Any) -> bool:
        """Returns whether it was written."""
        failures = self._shard.checkpoint_failures
        offsets = [[*place, None, offset] for place, offset in self._next_offsets.items()]
        self._shard.checkpoint({"now_ms": self.now_ms, "offsets": offsets, **source})
        return self._shard.checkpoint_failures == failures

    @property
    def join(self) -> dict[str, int]:
        return self._monitor.joiner.counters()

    @property
    def remembered_ids(self) -> int:
        return len(self._monitor.joiner.ledger)

    def count(self, pairs: Columns) -> None:
        """For more pairs than are worth encoding."""
        self._monitor.counts.add_pairs(pairs, self.now_ms)

    def predict(self, predictions: Columns, slice_codes: np.ndarray) -> None:
        """For more predictions than are worth encoding. The codes are those of the only slice."""
        (only,) = self._monitor.normaliser.slices.slices
        self._monitor.counts.add_predictions(Columns(predictions | {only.column: slice_codes}), self.now_ms)
        reasons = np.full(predictions.size, Reason.MISSING_LABEL.code, np.uint8)
        intake = Intake(Side.PREDICTION, predictions["time"], predictions["model"], reasons)
        self._monitor.counts.lifetimes.add_intake(intake, self.now_ms)

    def answer(self, predictions: Columns, answers: Columns) -> None:
        """
        To the cohorts alone, as a join would.
        Rows have a `version` in place of a model, and may be sums.
        """
        counts = self._monitor.counts
        for rows, add in (
            (predictions, counts.cohorts.add_predictions),
            (answers, counts.cohorts.add_answers),
        ):
            if rows.size:
                versions, places = np.unique(rows["version"], return_inverse=True)
                codes = [self._monitor.normaliser.models.code(("", str(int(one)))) for one in versions]
                add(rows := Columns(rows, model=np.array(codes)[places]), self.now_ms)
                if add == counts.cohorts.add_predictions:
                    accepted = np.full(rows.size, ACCEPTED, np.uint8)
                    intake = Intake(Side.PREDICTION, rows["time"], rows["model"], accepted)
                    counts.lifetimes.add_intake(intake, self.now_ms)

    def publish_to(self, listener: Accumulator) -> "Driver":
        self._monitor.publish_to(listener)
        return self

    def follow(self, other: "Driver") -> "Driver":
        """Take over its clock and its place in Kafka."""
        self.now_ms, self._next_offsets = other.now_ms, other._next_offsets.copy()
        return self

    def diagnose(self) -> "Driver":
        """Log what is withheld, as the daemon does every few seconds."""
        self._diagnoses.check_withholding(self._monitor.snapshot(self.now_ms))
        return self

    def release_names(self) -> None:
        self._monitor.release_names(self.now_ms)

    @property
    def events(self) -> int:
        return self._monitor.events

    @property
    def last_pair_ms(self) -> int:
        return self._monitor.last_pair_ms

    @property
    def rejected(self) -> dict[str, int]:
        return {str(reason): count for reason, count in self._monitor.rejected.items()}

    @property
    def causes(self) -> str:
        return "\n".join(fault.cause for fault in self.faults)

    def results(self) -> list[Result]:
        return list(results(self._monitor.snapshot(self.now_ms)))

    def result(self, **wanted: str) -> Result:
        """The only result with this `model`, `version` or `window`."""
        (found,) = (one for one in self.results() if all(getattr(one, k) == v for k, v in wanted.items()))
        return found

    def pairs(self, **wanted: str) -> float:
        return self.result(**wanted).figures["window_pairs"]

    def counts(self, **wanted: str) -> tuple[float, ...]:
        """TP, FP, FN and TN of a binary task."""
        (positive,) = self.result(**wanted).classes.values()
        return tuple(positive[name] for name in COUNTS)

    def status(self, refilling: bool = False) -> Status:
        return Status(self.config, self._monitor.snapshot(self.now_ms, refilling), {}, None, self._notices)

    def scrape(self, refilling: bool = False) -> Metrics:
        status = self.status(refilling)
        return Metrics.parse(generate_latest(registry(lambda: [status])).decode())
