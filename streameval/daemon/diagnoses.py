"""Logs why figures are missing, where no single event is to blame."""

import time
from collections import defaultdict

from streameval.config.durations import DAY_MS, MINUTE_MS, describe_duration, duration_above
from streameval.config.spelling import quoted
from streameval.core.losses.causes import Withheld
from streameval.core.monitor import Monitor
from streameval.core.results import withheld_for_lateness
from streameval.core.snapshot import Snapshot
from streameval.kernels.arrays import NEVER
from streameval.log import Notices
from streameval.normalise.slices import POOLED

MATCH_SECONDS = 20.0
REPEAT_WITHHELD_SECONDS = 600.0
LATENESS_MS = MINUTE_MS  # between looks at late labels, which take as much work as a scrape
ENOUGH_LABELS = 50  # to tell ids that have stopped matching from a few strays


class Diagnoses:
    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self._judged_at = time.monotonic()
        self._labels = self._matched = 0
        self._withheld: set[Withheld] = set()
        self._late: dict[tuple[int, str], list[Withheld]] = {}
        self._late_ms = NEVER

    def check_withholding(self, snapshot: Snapshot) -> None:
        places: dict[Withheld, list[tuple[int, str]]] = defaultdict(list)
        if snapshot.now_ms >= self._late_ms + LATENESS_MS:
            self._late, self._late_ms = withheld_for_lateness(snapshot), snapshot.now_ms
        for place, found in (*snapshot.withheld.items(), *self._late.items()):
            for one in found:
                places[one].append(place)
        for one, [(model, window), *others] in places.items():
            name = " ".join(filter(None, snapshot.models.get(model, ())))
            where = f"window {window}{name and f' of {quoted(name)}'}" + (
                f" and {len(others)} more" * bool(others)
            )
            self._notices.warn(one, f"in {where}, {one.sentence}", REPEAT_WITHHELD_SECONDS)
        for one in self._withheld - places.keys():
            self._notices.resolved(one, f"figures are no longer withheld for {one.cause}")
        self._withheld = set(places)

    def check_age(self, monitor: Monitor, newest_skipped_ms: int, now_ms: int) -> None:
        newest_ms = max(monitor.last_pair_ms, newest_skipped_ms)
        waiting = monitor.joiner and monitor.joiner.counters()["pending"]
        if newest_ms > NEVER and not waiting and (age_ms := now_ms - newest_ms) > monitor.reach_ms:
            message = (
                f"every window is empty: the newest event is {describe_duration(age_ms)} old. "
                f"A window of {duration_above(age_ms)} would hold it"
            )
            self._notices.warn("all old", message, every_seconds=3600)

    def check_slices(self, monitor: Monitor) -> None:
        for name in monitor.normaliser.slices.overflowing():
            message = (
                f"the slice {name!r} has more than {monitor.config.limits.slice_values:,} values, and the "
                f"rest are pooled as {POOLED}. Is it an id? If not, raise `limits.slice_values`"
            )
            self._notices.warn(("slice", name), message, every_seconds=DAY_MS / 1000)

    def check_matches(self, monitor: Monitor, counters: dict[str, int]) -> None:
        config = monitor.config
        if not config.labels or time.monotonic() < self._judged_at + MATCH_SECONDS:
            return
        labels, matched = counters["labels"], counters["matched_labels"]
        unmatched = labels - self._labels >= (ENOUGH_LABELS if matched else 1) and matched == self._matched
        self._judged_at = time.monotonic()
        if unmatched and counters["predictions"]:
            self._notices.warn(
                "no match",
                f"none of the last {labels - self._labels:,} labels in {config.labels.topic} matched a "
                f"prediction in {config.topic}: the ids never match. Check that `fields.id` "
                f"({config.fields.id}) and `labels.fields.id` ({config.labels.fields.id}) hold the same id "
                f"in the same format, and that the events are at most {config.labels.wait} apart",
            )
        elif matched == self._matched:
            return
        self._labels, self._matched = labels, matched
