"""One monitor: batches in, snapshots out. It knows nothing of where they come from or go."""

from collections import Counter

from streameval.config import MonitorConfig
from streameval.core.columns import NEVER
from streameval.core.counts import Counts
from streameval.core.keys import OTHER
from streameval.core.results import Snapshot
from streameval.core.tallying import Tallier
from streameval.core.vocabulary import Vocabulary
from streameval.durations import DAY_MS
from streameval.events.batch import Fault, RawBatch
from streameval.events.normaliser import MAX_AHEAD_MS, Normaliser


class Monitor:
    def __init__(self, config: MonitorConfig) -> None:
        self.config = config
        self.models: Vocabulary[tuple[str, str]] = Vocabulary(config.limits.models)
        self.classes: Vocabulary[str] = Vocabulary(config.limits.classes)
        self.counts = Counts(config.window_specs, Tallier(), config.limits.models)
        self.normaliser = Normaliser(config, self.models, self.classes)
        self.events = 0
        self.rejected: Counter[str] = Counter()
        self.last_pair_ms = NEVER

    @property
    def reach_ms(self) -> int:
        """The age of the oldest pair that a window could show."""
        reaches = [window.length_ms + window.step_ms for window in self.counts.by_time.values()]
        return max(reaches + [DAY_MS] * len(self.counts.by_count))

    @property
    def lookback_ms(self) -> int:
        """How far back, by Kafka timestamps, a refill must read."""
        return self.reach_ms + MAX_AHEAD_MS

    def add(self, batch: RawBatch, now_ms: int) -> list[Fault]:
        pairs, faults = self.normaliser.normalise(batch, now_ms)
        self.counts.add(pairs, now_ms)
        self.last_pair_ms = int(
            pairs.where(pairs["predicted"] != OTHER)["time"].max(initial=self.last_pair_ms)
        )
        self.events += len(batch)
        for fault in faults:
            self.rejected[fault.reason] += len(fault.rows)
        return faults

    def release_names(self, now_ms: int) -> None:
        """Make room under the limits by forgetting models and classes that nothing refers to any more."""
        classes = self.counts.classes(now_ms)
        released = self.models.keep_only(set(self.counts.models()))
        if not self.config.binary:
            released |= self.classes.keep_only(classes)
        if released:
            self.normaliser.forget_codes()

    def snapshot(self, now_ms: int, refilling: bool = False) -> Snapshot:
        windows = self.counts.totals(now_ms)
        names = self.models.by_code()
        models = {code: names[code] for code in self.counts.models()}
        return Snapshot(self.config.binary, models, self.normaliser.classes.names(), windows, refilling)
