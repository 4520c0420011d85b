"""The hand-tuned loop with one addition each, so that no job pays for another's. The first argument picks."""

import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from typing import Literal, NamedTuple

import msgspec
from confluent_kafka import Message
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from benchmarks.peers.confluent_dict import STEP_MS, DictCounts, Pair
from benchmarks.peers.exporter import Collector, serve


class CheckedPair(Pair, frozen=True, gc=False):
    label: Literal[0, 1]
    prediction: Literal[0, 1]


class SkipsBadEvents(DictCounts):
    def __init__(self) -> None:
        super().__init__()
        self._decode = msgspec.json.Decoder(CheckedPair).decode

    def _count(self, messages: list[Message]) -> None:
        decode, pairs = self._decode, []
        for value in map(Message.value, messages):
            try:
                pairs.append(decode(value))
            except msgspec.DecodeError:
                pairs.append(None)
        times_ms = [message.timestamp()[1] for message in messages]
        step = min(times_ms) // STEP_MS
        if step == max(times_ms) // STEP_MS:
            self._steps[step].update(filter(None, pairs))
        else:
            for pair, time_ms in zip(pairs, times_ms, strict=True):
                if pair:
                    self._steps[time_ms // STEP_MS][pair] += 1


class TimedPair(Pair, frozen=True, gc=False):
    event_time: datetime


class PairKey(NamedTuple):
    model: str
    version: str
    label: int
    prediction: int


class ReadsIsoTimes(DictCounts):
    def __init__(self) -> None:
        super().__init__()
        self._decode = msgspec.json.Decoder(TimedPair).decode

    def _count(self, messages: list[Message]) -> None:
        events = list(map(self._decode, map(Message.value, messages)))
        keys = map(attrgetter(*PairKey._fields), events)
        times = list(map(attrgetter("event_time"), events))
        if (step := _step(min(times))) == _step(max(times)):
            for key, count in Counter(keys).items():
                self._steps[step][PairKey(*key)] += count
        else:
            for key, time in zip(keys, times, strict=True):
                self._steps[_step(time)][PairKey(*key)] += 1


def _step(time: datetime) -> int:
    return int(time.timestamp() * 1000) // STEP_MS


class ClassCollector(Collector):
    """Counting needs no change for many classes. Only the page does."""

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily("streameval_events", "Records read", value=self._peer.events)
        hits, false_alarms, misses = Counter(), Counter(), Counter()
        for (model, version, window, label, prediction), count in self._peer.counts().items():
            if label == prediction:
                hits[model, version, window, label] += count
            else:
                false_alarms[model, version, window, prediction] += count
                misses[model, version, window, label] += count
        cells = {"true_positives": hits, "false_positives": false_alarms, "false_negatives": misses}
        for name, counts in cells.items():
            gauge = GaugeMetricFamily(
                f"streameval_{name}", name, labels=["model", "version", "window", "class"]
            )
            for labels, count in counts.items():
                gauge.add_metric(list(map(str, labels)), count)
            yield gauge


LOOPS = {
    "plain": (DictCounts, Collector),
    "bad-events": (SkipsBadEvents, Collector),
    "iso-times": (ReadsIsoTimes, Collector),
    "classes": (DictCounts, ClassCollector),
}

if __name__ == "__main__":
    loop, collector = LOOPS[sys.argv.pop(1)]
    serve(loop(), collector)
