"""Unusual inputs at two sizes, beside the hand-tuned loop, and start-up. --only picks them by name.

Each contender first counts a few events. It is then frozen while the topic is filled, and its CPU time is
taken from the thaw until it has counted the rest. So start-up is left out, however short the run.
"""

import json
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from statistics import median
from urllib.parse import urlencode

from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Contender, Job, Running, python_peer, running, streameval, total
from benchmarks.harness.corner_feed import EVENTS_A_MS, Feed
from benchmarks.harness.corner_inputs import Corner, corners
from benchmarks.harness.measure import BenchmarkError
from benchmarks.harness.report import megabytes, note, print_table

START_UP = "start-up"
SHARE_OF_EVENTS = 0.01  # of --events, at the smaller size
WARM_UP_EVENTS = 10_000
QUIET_S, QUIET_SHARE_OF_A_CORE = 0.2, 0.15
SCRAPE_EVERY_S = 5
GIVE_UP_S = 240  # before the first events leave the 5m window
IDLE_S = 5  # one round of checkpoints


@dataclass
class Measured:
    events: int
    ns_an_event: dict[str, float] = field(default_factory=dict)
    serving: dict[str, str] = field(default_factory=dict)


def run(bench: Bench) -> None:
    known = [*corners(1), START_UP]
    names = [name for name in known if not bench.only or name in bench.only]
    if not names:
        raise BenchmarkError(f"--only names none of the corners: {', '.join(known)}")
    costs, serving = [], []
    for name in (name for name in names if name != START_UP):
        small, large = (_measure(bench, name, scale) for scale in (1, 10))
        costs.append(_cost_row(name, small, large))
        serving += [size.serving for size in (small, large) if size.serving]
    if costs:
        print_table("CPU ns an event at the usual size and ten times that. Growth 1 is linear", costs)
    if serving:
        print_table("Serving the wide corners: median CPU time of an answer, and at rest", serving)
    if START_UP in names:
        _start_up(bench)


def _cost_row(name: str, small: Measured, large: Measured) -> dict[str, str]:
    ours, peers = ([size.ns_an_event.get(who) for size in (small, large)] for who in ("streameval", "loop"))
    return {
        "corner": name,
        "events, 10x": f"{large.events:,}",
        "1x": f"{ours[0]:,.0f}",
        "10x": f"{ours[1]:,.0f}",
        "growth": f"{ours[1] / ours[0]:.2f}",
        "loop, 1x": f"{peers[0]:,.0f}" if peers[0] else "",
        "loop, 10x": f"{peers[1]:,.0f}" if peers[1] else "",
        "speed against the loop, 10x": f"{peers[1] / ours[1]:.2f}x" if peers[1] else "",
    }


def _measure(bench: Bench, name: str, scale: int) -> Measured:
    corner = corners(scale)[name]
    wanted = bench.events * SHARE_OF_EVENTS * scale * corner.events_share
    events = max(1, round(wanted / EVENTS_A_MS)) * EVENTS_A_MS
    topic = bench.topics.empty(corner.partitions)
    monitors = [{"name": f"m{number}", "topic": topic, **corner.monitor} for number in range(corner.monitors)]
    note(f"{name} {scale}x: {corner.monitors} of {json.dumps(monitors[0])}")
    contenders = [
        streameval(top_level={"monitors": monitors}),
        *([_loop(corner.peer)] if corner.peer else []),
    ]
    readers = {"streameval": [monitor["name"] for monitor in monitors], "loop": []}
    measured = Measured(events * corner.monitors)
    with ExitStack() as stack:
        feed = stack.enter_context(closing(Feed(corner, bench.brokers, topic)))
        feed.send(min(events, WARM_UP_EVENTS))
        processes = {}
        for contender in contenders:
            process = stack.enter_context(running(contender, bench.brokers, topic))
            _count_up_to(process, len(feed.pairs) * (len(readers[process.name]) or 1))
            processes[process] = stack.enter_context(ExitStack())
            processes[process].enter_context(process.frozen())
        feed.send(events)
        for process, frozen in processes.items():
            reads = len(readers[process.name]) or 1
            cpu_s = _cpu_s_after_thaw(process, frozen.close, len(feed.pairs) * reads)
            measured.ns_an_event[process.name] = cpu_s / (events * reads) * 1e9
            feed.check(f"{process.name} on {name}", process.page(), readers[process.name])
            if process.name == "streameval" and (corner.width or "slices" in corner.monitor):
                measured.serving = {"corner": corner.width or f"{name} {scale}x"} | _serving(
                    process, feed, corner
                )
    note(", ".join(f"{who} {ns:,.0f} ns" for who, ns in measured.ns_an_event.items()) + ", counts right")
    return measured


def _loop(variant: str) -> Contender:
    def command(job: Job) -> list[str]:
        *program, brokers, topic, port = python_peer("benchmarks.peers.confluent_corners")(job)
        return [*program, variant, brokers, topic, port]

    return Contender("loop", command)


def _cpu_s_after_thaw(process: Running, thaw: Callable[[], None], events: int) -> float:
    before_s = process.cpu_s()
    thaw()
    after_s, early_scrapes = _count_up_to(process, events)
    # A wide page costs more than the events do, so scrapes that came too early are taken off.
    return after_s - before_s - (early_scrapes and early_scrapes * _answer_cpu_s(process, "/metrics"))


def _count_up_to(process: Running, events: int) -> tuple[float, int]:
    """The CPU clock when it had counted them, and the number of scrapes before that."""
    deadline, scrapes = time.monotonic() + GIVE_UP_S, 0
    while time.monotonic() < deadline:
        cpu_s = _cpu_s_once_quiet(process)
        if (counted := total(process.page(), "events_total")) == events:
            return cpu_s, scrapes
        scrapes += 1
    raise BenchmarkError(f"{process.name} read {counted:,} of {events:,} events:\n{process.log[-2000:]}")


def _cpu_s_once_quiet(process: Running) -> float:
    deadline, cpu_s = time.monotonic() + SCRAPE_EVERY_S, process.cpu_s()
    while time.monotonic() < deadline:
        time.sleep(QUIET_S)
        earlier_s, cpu_s = cpu_s, process.cpu_s()
        if cpu_s - earlier_s < QUIET_SHARE_OF_A_CORE * QUIET_S:
            break
    return cpu_s


def _answer_cpu_s(process: Running, path: str) -> float:
    def once() -> float:
        cpu_s = process.cpu_s()
        process.get(path)
        return process.cpu_s() - cpu_s

    return median(once() for _ in range(3))


def _serving(process: Running, feed: Feed, corner: Corner) -> dict[str, str]:
    model, version, *_ = feed.pairs[-1]
    query = urlencode({"monitor": "m0", "model": model, "version": version, "window": corner.windows[-1]})
    routes = {"scrape": "/metrics", "summary": "/api/v1/summary", "detail": f"/api/v1/detail?{query}"}
    row = {"series": f"{process.page().count(chr(10) + 'streameval_'):,}"}
    row |= {name: f"{_answer_cpu_s(process, path) * 1000:,.0f} ms" for name, path in routes.items()}
    row |= {"RSS": megabytes(process.rss_bytes()), "idle CPU": ""}
    if corner.monitors > 1 or corner.partitions > Corner.partitions:
        cpu_s = process.cpu_s()
        time.sleep(IDLE_S)
        row["idle CPU"] = f"{(process.cpu_s() - cpu_s) / IDLE_S:.1%} of a core"
    return row


def _start_up(bench: Bench) -> None:
    topic, rows = bench.topics.empty(), []
    with closing(Feed(Corner(), bench.brokers, topic)) as feed, tempfile.TemporaryDirectory() as cache:
        feed.send(WARM_UP_EVENTS)
        own_cache = Contender(
            "streameval", lambda job: ["env", f"NUMBA_CACHE_DIR={cache}", *streameval().command(job)]
        )
        for state in ("cold", "warm"):
            with running(own_cache, bench.brokers, topic) as process:
                process.wait_until(lambda: process.is_ready, "/-/ready", GIVE_UP_S)
                ready_s, cpu_s = time.monotonic() - process.started_at, process.cpu_s()
                feed.check("streameval", process.page(), ["bench"])
                rss = megabytes(process.rss_bytes())
            rows.append(
                {"Numba's cache": state, "ready": f"{ready_s:.1f} s", "CPU": f"{cpu_s:.1f} s", "RSS": rss}
            )
    print_table(f"From start to ready, with {WARM_UP_EVENTS:,} events to refill", rows)
