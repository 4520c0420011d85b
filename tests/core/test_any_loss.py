"""Whatever is lost and however it is read, a figure is right or withheld, and withheld only for a reason."""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache

import pytest

from tests.core.loss_daemon import Daemon, Disk
from tests.core.loss_oracle import Truth
from tests.core.loss_world import LABELS, MINUTE_MS, PREDICTIONS, REASONS, TICK_MS, Fault, Settings, World

# Deleted predictions amid a window, a new threshold for those carried over, two rare rejections, a busy
# partition trimmed before a refill, and labels rejected both with an id and without.
RARE_SEEDS = [46, 113, 118, 131, 143, 171]
SEEDS = sorted({*range(32), *RARE_SEEDS})
TROUBLED_TICKS, TICKS = 40, 66
MODES = ["no join", "later", "class", "$prediction", "class", "by prediction", "class", "$prediction"]
HARMLESS = ["restart", "crash", "no checkpoint", "backlog", "broker away", "compaction", "change", "change"]
HARMFUL = [
    "rejections",
    "rejections",
    "rejections",
    "retention",
    "retention",
    "shadow backfill",
    "label backfill",
]
EXPECTED = {
    *HARMLESS,
    *HARMFUL,
    *(f"rejected: {reason}" for reason in REASONS),
    *(f"deleted {topic}" for topic in (PREDICTIONS, LABELS)),
    *(f"changed: {name}" for name in ("threshold", "wait", "default", "time_by", "class", "undone")),
    *(
        f"due: {loss}"
        for loss in ("backlog", "lost_labels", "lost_predictions", "rejected_events", "rejected_labels")
    ),
    *(
        f"withheld: {cause}"
        for cause in ("refilling", "backlog", "lost_labels", "lost_predictions", "rejected_events")
    ),
    *("carried over", "stale checkpoint", "compacted", "shown", "shown again"),
}


def first_settings(rng, mode):
    classes = rng.choice([("0", "1"), ("0", "1"), ("a", "b")])
    return Settings(
        classes,
        windows=rng.choice([("5m", "12m"), ("5m", "150"), ("5m", "12m", "400")]),
        join=mode != "no join",
        own_times=rng.random() < 0.4,
        weighted=rng.random() < 0.25,
        wait_ms=rng.choice([2, 3, 4]) * MINUTE_MS,
        default={"class": classes[0], "$prediction": "$prediction"}.get(mode),
        by_prediction=mode == "by prediction",
    )


def ratio(part, whole):
    return part / whole if whole else None


def ratios(confusion, binary):
    def of_class(name):
        hits = confusion[name, name]
        actual, predicted = (
            sum(count for cell, count in confusion.items() if cell[side] == name) for side in (0, 1)
        )
        return ratio(hits, predicted), ratio(hits, actual), ratio(2 * hits, actual + predicted)

    classes = {name for cell in confusion for name in cell}
    macro = [ratio(sum(of_class(name)[at] or 0 for name in classes), len(classes)) for at in range(3)]
    accuracy = ratio(sum(confusion[name, name] for name in classes), confusion.total())
    return dict(zip(("precision", "recall", "f1"), of_class("1") if binary else macro, strict=True)) | {
        "accuracy": accuracy
    }


class Run:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.settings = self.earlier_settings = first_settings(rng, MODES[seed % len(MODES)])
        self.harmless = seed % 5 == 0
        self.world, self.disk = World(rng, self.settings, background_junk=rng.random() < 0.5), Disk()
        self.daemon = Daemon(self.world, self.settings, self.disk)
        self.fetch_records = rng.choice([40, 150, 1000])
        self.slow, self.slow_until_ms, self.down_until_ms, self.trim_at_start = {}, 0, 0, False
        self.seen, self.story, self.withheld = Counter(), [self.settings], set()

    def note(self, event, *details):
        self.seen[event] += 1
        self.story.append((self.tick, event, *details))

    def play(self):
        rng, world = self.rng, self.world
        incidents = defaultdict(list)
        for _ in range(rng.randint(2, 5)):
            kinds = HARMLESS if self.harmless or rng.random() < 0.4 else HARMFUL
            incidents[rng.randrange(6, TROUBLED_TICKS)].append(rng.choice(kinds))
        for tick in [tick for tick in incidents if "change" in incidents[tick] and rng.random() < 0.5]:
            incidents[tick + rng.randint(1, 12)].append("change")
        for self.tick in range(TICKS):
            world.tick()
            if not self.daemon and world.now_ms > self.down_until_ms:
                if self.trim_at_start:
                    self.trim()
                self.daemon = Daemon(world, self.settings, self.disk)
                inherited = self.daemon.oracle.inherited
                self.seen["carried over"] += sum(
                    one.offset < world.logs[one.topic, one.partition].first for one in inherited
                )
            if self.daemon:
                self.read()
            for kind in incidents[self.tick]:
                self.happen(kind)

    def read(self):
        slow = self.slow if self.world.now_ms <= self.slow_until_ms else {}
        limits = dict.fromkeys(self.world.logs, self.fetch_records) | slow
        while True:
            self.daemon.poll(limits)
            last = slow or self.daemon.drained
            if self.rng.random() < (0.35 if last else 0.08):
                self.check()
            if self.rng.random() < 0.08:
                self.daemon.save()
            if last:
                return

    def later(self, fewest_ticks, most_ticks):
        return self.world.now_ms + TICK_MS * self.rng.randint(fewest_ticks, most_ticks)

    def happen(self, kind):
        rng, world = self.rng, self.world
        self.note(kind)
        match kind:
            case "restart" | "crash" | "no checkpoint":
                self.stop(kind)
            case "change":
                self.change()
                self.stop(rng.choice(["restart", "restart", "crash"]))
                self.trim_at_start |= not self.harmless and rng.random() < 0.6
            case "retention":
                self.stop(rng.choice(["restart", "crash", "no checkpoint"]))
                self.trim_at_start = True
            case "backlog" | "broker away":
                places = rng.sample(list(world.logs), rng.randint(1, 2))
                self.slow = dict.fromkeys(places, 0 if kind == "broker away" else rng.randint(1, 8))
                self.slow_until_ms = self.later(2, 10)
            case "compaction":
                for (topic, _), log in world.logs.items():
                    if topic == LABELS:
                        log.compact()
                        self.seen["compacted"] += sum(one.compacted for one in log.records)
                self.stop(rng.choice(["crash", "no checkpoint"]))
            case "rejections":
                topic = rng.choice([PREDICTIONS, LABELS, LABELS]) if self.settings.join else PREDICTIONS
                steady = rng.random() < 0.3
                share = rng.choice([0.04, 0.08, 0.2] if steady else [0.3, 0.6, 1])
                only = rng.choice(
                    [
                        None,
                        None,
                        "mistakes",
                        "mistakes",
                        "partition",
                        "canary" if topic == PREDICTIONS else None,
                    ]
                )
                until_ms = self.later(15, 25) if steady else self.later(1, 6)
                world.faults.append(
                    Fault(topic, rng.choice(self.settings.reasons(topic)), share, only, until_ms)
                )
                self.note(f"rejected: {world.faults[-1].reason}", world.faults[-1])
            case "shadow backfill":
                world.backfill_shadow(rng.randint(1, 12) * MINUTE_MS)
            case "label backfill":
                world.labels_held_until_ms = self.later(1, 16)

    def stop(self, how):
        if self.daemon and how == "restart":
            self.daemon.save()
        if self.daemon and how == "crash" and (store := self.disk.last_written):
            self.seen["stale checkpoint"] += store.oracle.offsets != self.daemon.oracle.offsets
        if how == "no checkpoint":
            self.disk = Disk()
        self.daemon, self.down_until_ms = None, self.later(0, self.rng.choice([0, 4, 12]))
        self.note(f"stop: {how}", (self.down_until_ms - self.world.now_ms) // TICK_MS)

    def trim(self):
        rng, logs = self.rng, self.world.logs
        side = rng.choice([PREDICTIONS, LABELS, LABELS, None]) if self.settings.join else None
        places = [place for place in logs if side in (place[0], None)]
        kept_ticks = rng.randint(0, 12)
        for place in places if rng.random() < 0.6 else rng.sample(places, 1):
            kept_ticks = kept_ticks if rng.random() < 0.7 else rng.randint(0, 12)
            logs[place].delete_before(self.world.now_ms - kept_ticks * TICK_MS)
            self.note(f"deleted {place[0]}", place[1], kept_ticks)
        self.trim_at_start = False

    def change(self):
        rng, old = self.rng, self.settings
        changes = {"undone": self.earlier_settings}
        if old.binary:
            changes["threshold"] = replace(old, threshold=rng.choice([0.3, 0.7]))
        elif not self.harmless:  # events of the new class are rejected if it is undone
            changes["class"] = replace(old, classes=("a", "b", "c"))
        if old.join:
            changes["wait"] = replace(old, wait_ms=rng.choice([1, 2, 3, 4]) * MINUTE_MS)
            default = rng.choice([None, old.classes[0], "$prediction"])
            changes["default"] = replace(old, default=default, by_prediction=False)
            changes["time_by"] = replace(old, default=None, by_prediction=not old.by_prediction)
        if not (names := [name for name in changes if changes[name] != old]):
            return
        rarely_possible = [name for name in names if name in ("undone", "class")]
        name = rng.choice(rarely_possible if rarely_possible and rng.random() < 0.6 else names)
        self.earlier_settings, self.settings = old, changes[name]
        self.world.classes = sorted({*self.world.classes, *self.settings.classes})
        self.note(f"changed: {name}", self.settings)

    def check(self):
        daemon = self.daemon
        truth, shown = Truth(daemon.oracle, self.world), daemon.shown()
        assert {
            version
            for version, pairs in truth.pairs.items()
            if pairs and pairs[-1].time_ms > daemon.now_ms - 5 * MINUTE_MS
        } <= {one.version for one in shown}
        for result in shown:
            window = truth.window(result.version, result.window)
            self.seen["undecided" if window is None else "checked"] += 1
            if window:
                self.check_window(result, window)
        if self.harmless and daemon.drained:
            assert not daemon.unjudged()

    def check_window(self, result, window):
        place = f"{result.version} in {result.window}"
        confusion = +Counter(result.confusion)
        assert confusion in window.confusions, (
            f"{place} has wrong counts: {confusion}, not {window.confusions[-1]}"
        )
        assert result.figures["window_pairs"] == confusion.total(), f"{place} has a wrong number of pairs"
        expected = ratios(confusion, self.settings.binary)
        late = [one for one in result.causes if one.cause in ("label_delay", "selective_labels")]
        for name in (figure for one in late for figure in one.figures):  # flagged cases are labelled sooner
            assert (
                result.figures.get(f"estimated_{name}") is not None
                or not result.figures["window_predictions"]
            )
            expected[name] = None
        figures = {name: result.figures[name] for name in expected}
        assert figures == (dict.fromkeys(expected) if result.withheld else pytest.approx(expected)), (
            f"{place} has wrong ratios"
        )
        if window.losses and confusion:
            assert result.withheld, f"{place} is shown despite {window.losses}"
            self.seen.update(f"due: {cause}" for cause in window.losses)
        if window.sound and self.daemon.drained:
            assert result.causes == late, f"{place} is withheld for nothing: {result.causes}"
            self.seen["shown again" if place in self.withheld else "shown"] += 1
        self.seen.update(f"withheld: {one.cause}" for one in result.causes)
        if any(one.cause not in ("refilling", "backlog") and one not in late for one in result.causes):
            self.withheld.add(place)


@cache
def outcome(seed):
    """What occurred, and the failure if there was one."""
    run = Run(seed)
    try:
        run.play()
    except AssertionError as failure:
        failure.add_note("\n".join(map(str, [f"at tick {run.tick}, after", *run.story])))
        return run.seen, failure
    return run.seen, None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_figure_is_right_or_withheld_and_withheld_only_for_a_loss(seed):
    if failure := outcome(seed)[1]:
        raise failure


def test_the_seeds_meet_every_kind_of_event_and_verdict():
    seen = sum((outcome(seed)[0] for seed in SEEDS), Counter())
    assert not EXPECTED - seen.keys()
    assert seen["undecided"] < 0.05 * seen["checked"]
