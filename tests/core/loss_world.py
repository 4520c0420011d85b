"""A model in production and the Kafka logs that it fills. Times are in ms, and no two events share one."""

import math
import random
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from tests.support.driver import NOW_MS, Event

TICK_MS, MINUTE_MS = 30_000, 60_000
PREDICTIONS, LABELS = "events", "labels"
PARTITIONS = {PREDICTIONS: 3, LABELS: 2}
LIVE, CANARY, SHADOW = "live", "canary", "shadow"

PAYLOAD_DAMAGE = {
    "missing_label": {"label": None},
    "missing_prediction": {"prediction": None, "score": None},
    "missing_id": {"id": None},
    "unknown_class": {"prediction": "junk", "label": "junk"},
    "bad_score": {"prediction": None, "score": math.nan},
    "bad_weight": {"weight": -1},
    "bad_model": {"version": []},
    "bad_timestamp": {"at": "soon"},
    "future_timestamp": {"at": NOW_MS + 600 * MINUTE_MS},
}
REASONS = ["malformed", "corrupt_batch", *PAYLOAD_DAMAGE]


@dataclass(frozen=True)
class Settings:
    classes: tuple[str, ...]  # the common one first
    windows: tuple[str, ...]
    join: bool
    own_times: bool  # by `fields.timestamp`
    weighted: bool  # every weight is 1
    wait_ms: int
    grace_ms: int = MINUTE_MS
    default: str | None = None
    by_prediction: bool = False
    threshold: float = 0.5

    @property
    def binary(self):
        return self.classes == ("0", "1")

    def config(self):
        timestamp = {"timestamp": "at"} if self.own_times else {}
        config = {
            "windows": list(self.windows),
            "fields": timestamp | {"weight": "weight"} if self.weighted else timestamp,
        }
        config |= (
            {"threshold": self.threshold}
            if self.binary
            else {"task": "multiclass", "classes": list(self.classes)}
        )
        if self.join:
            labels = {
                "topic": LABELS,
                "wait": f"{self.wait_ms // 1000}s",
                "grace": f"{self.grace_ms // 1000}s",
            }
            labels |= {"default": self.default} if self.default else {}
            labels |= {"time_by": "prediction"} if self.by_prediction else {}
            config["labels"] = labels | {"fields": timestamp}
        return config

    def reasons(self, topic):
        """Those for which an event of that topic can be rejected."""
        possible = {
            "missing_label": topic == LABELS or not self.join,
            "missing_prediction": topic == PREDICTIONS,
            "missing_id": self.join,
            "bad_score": topic == PREDICTIONS and self.binary,
            "bad_weight": topic == PREDICTIONS and self.weighted,
            "bad_model": topic == PREDICTIONS,
            "bad_timestamp": self.own_times,
            "future_timestamp": self.own_times,
        }
        return [reason for reason in REASONS if possible.get(reason, True)]


@dataclass(eq=False)
class Record:
    """What the producer meant to say, and the damage that it came with."""

    topic: str
    id: int
    time_ms: int
    label: str | None = None
    version: str | None = None
    prediction: str | None = None  # None: the score decides
    score: float | None = None
    mistaken: bool = False  # whether the live model got this id wrong
    partition: int = 0
    offset: int = 0
    stamp_ms: int = 0  # Kafka's timestamp
    appended_ms: int = 0
    damage: str | None = None
    background: bool = False  # the damage is the steady 1%
    backfilled: bool = False
    compacted: bool = False

    @property
    def tombstone(self):
        return self.topic == LABELS and self.label is None

    def event(self):
        value = {"id": self.id, "at": self.time_ms, "label": self.label}
        if self.topic == PREDICTIONS:
            value |= {
                "version": self.version,
                "prediction": self.prediction,
                "score": self.score,
                "weight": 1,
            }
        value |= PAYLOAD_DAMAGE.get(self.damage, {})
        value = None if self.tombstone else b"{" if self.damage == "malformed" else value
        return Event(value, self.id, (), self.partition, self.offset, self.stamp_ms, self.topic)


@dataclass
class Log:
    records: list[Record] = field(default_factory=list)  # by offset, with those that are gone
    first: int = 0

    def since(self, offset):
        return [one for one in self.records[max(offset, self.first) :] if not one.compacted]

    def delete_before(self, time_ms):
        self.first = max(self.first, bisect_left(self.records, time_ms, key=lambda one: one.appended_ms))

    def compact(self):
        latest = {one.id: one for one in self.records}
        for one in self.records[self.first :]:
            one.compacted |= latest[one.id] is not one


@dataclass
class Fault:
    """A producer that damages a share of its events, perhaps only those of one kind."""

    topic: str
    reason: str
    share: float
    only: str | None
    until_ms: int

    def hits(self, record, rng):
        kinds = {
            None: True,
            "mistakes": record.mistaken,
            "canary": record.version == CANARY,
            "partition": record.partition == 1,
        }
        return record.topic == self.topic and kinds[self.only] and rng.random() < self.share


class World:
    def __init__(self, rng: random.Random, settings: Settings, background_junk: bool) -> None:
        self._rng, self._settings, self._background_junk = rng, settings, background_junk
        self.now_ms = NOW_MS
        topics = [PREDICTIONS, LABELS] if settings.join else [PREDICTIONS]
        self.logs = {(topic, number): Log() for topic in topics for number in range(PARTITIONS[topic])}
        self.classes = list(settings.classes)
        self.faults: list[Fault] = []
        self.labels_held_until_ms = 0  # then they are backfilled
        self._per_tick = rng.choice([25, 40, 70] if not background_junk else [40, 90])
        self._rare_share, self._canary_share = rng.choice([0.15, 0.4]), rng.choice([0, 0, 0.3])
        self._job_ms = rng.choice([0, 0, 2 * TICK_MS, 4 * TICK_MS])
        self._labels_all = not settings.default or rng.random() < 0.3
        self._by_class = rng.random() < 0.6
        self._due: dict[int, list[Record]] = defaultdict(list)  # by tick
        self._held: list[Record] = []
        self._live: list[Record] = []
        self._shadowed = 0
        self._times: set[int] = set()
        self._appended: Counter[str] = Counter()

    def tick(self):
        start_ms, self.now_ms = self.now_ms, self.now_ms + TICK_MS
        swell = 1 + 0.6 * math.sin((start_ms - NOW_MS) / (3 * MINUTE_MS))
        for _ in range(round(self._per_tick * swell * self._rng.uniform(0.7, 1.3))):
            self._predict(start_ms + self._rng.randrange(TICK_MS))
        due = sorted(self._due.pop((start_ms - NOW_MS) // TICK_MS, []), key=lambda one: one.time_ms)
        if self.now_ms > self.labels_held_until_ms:
            self._backfill(self._held, start_ms)
            self._held = []
        for one in due:
            if one.topic == LABELS and self.now_ms <= self.labels_held_until_ms:
                self._held.append(one)
            else:
                self._append(one, one.time_ms, one.time_ms)

    def backfill_shadow(self, age_ms):
        """Another model scores past traffic, and logs it under the original times."""
        past = [one for one in self._live[self._shadowed :] if one.time_ms > self.now_ms - age_ms]
        self._shadowed = len(self._live)
        copies = [replace(one, version=SHADOW, damage=None, background=False) for one in past]
        self._backfill(sorted(copies, key=lambda one: one.time_ms), self.now_ms)

    def _backfill(self, records, now_ms):
        for one in records:
            one.backfilled = True
            self._append(one, now_ms, now_ms if self._settings.own_times else one.time_ms)

    def _predict(self, time_ms):
        rng, (common, *rare) = self._rng, self.classes
        truth = rng.choice(rare) if rng.random() < self._rare_share else common
        guess = truth if rng.random() < 0.75 else rng.choice([one for one in self.classes if one != truth])
        version = CANARY if rng.random() < self._canary_share else LIVE
        record = Record(PREDICTIONS, len(self._live), time_ms, None, version, guess, mistaken=guess != truth)
        record.partition = self.classes.index(guess) if self._by_class else rng.randrange(3)
        if self._settings.binary:
            record.score = (int(guess) * 50 + rng.randrange(50) + 0.5) / 100
            record.prediction = guess if version == CANARY else None
        self._live.append(record)
        self._schedule(record)
        if not self._settings.join:
            record.label = truth
        elif self._labels_all or truth != (guess if self._settings.default == "$prediction" else common):
            self._label(record, truth, flagged=guess != common)

    def _label(self, prediction, truth, flagged):
        """A flagged case is reviewed at once. Any other takes about half a wait, and some come too late."""
        rng, wait_ms = self._rng, self._settings.wait_ms
        delay_ms = round(wait_ms * (rng.uniform(-0.005, 0.2) if flagged else rng.uniform(0.1, 1.1)))
        time_ms = max(prediction.time_ms + delay_ms, self.now_ms - TICK_MS)
        if self._job_ms and not flagged:
            time_ms += -(time_ms - NOW_MS) % self._job_ms + rng.randrange(2000)
        verdicts = rng.choices([[truth], [rng.choice(self.classes), truth], [truth, None]], [90, 7, 3])[0]
        partition = int(flagged) if self._by_class else prediction.id % 2
        for verdict in verdicts:
            label = Record(
                LABELS, prediction.id, time_ms, verdict, mistaken=prediction.mistaken, partition=partition
            )
            self._schedule(label)
            time_ms = label.time_ms + rng.randrange(1, wait_ms // 2)

    def _schedule(self, record):
        while record.time_ms in self._times or (record.time_ms - NOW_MS) % 1000 == 0:
            record.time_ms += 1
        self._times.add(record.time_ms)
        self._due[(record.time_ms - NOW_MS) // TICK_MS].append(record)

    def _append(self, record, appended_ms, stamp_ms):
        log = self.logs[record.topic, record.partition]
        record.offset, record.appended_ms, record.stamp_ms = len(log.records), appended_ms, stamp_ms
        log.records.append(record)
        if record.tombstone:
            return
        self._appended[record.topic] += 1
        for fault in self.faults:
            if appended_ms < fault.until_ms and fault.hits(record, self._rng):
                record.damage = fault.reason
        if self._background_junk and not record.damage and self._appended[record.topic] % 100 == 0:
            # A wrong class withholds without the minimum of 20, so in a small window one would.
            reasons = [
                one
                for one in self._settings.reasons(record.topic)
                if one not in ("unknown_class", "bad_score")
            ]
            record.damage, record.background = self._rng.choice(reasons), True
