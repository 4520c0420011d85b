"""Nine days of changing models and slices in --minutes, on a fast clock. Runs only when named."""

import json
import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from statistics import median

from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import REPOSITORY, Contender, Job, Running, running, streameval, total
from benchmarks.harness.fast_clock import FastClock
from benchmarks.harness.measure import BenchmarkError
from benchmarks.harness.producer import Producer
from benchmarks.harness.report import against_goal, note, print_table
from benchmarks.harness.soak_traffic import NEW_VERSION_MS, WINDOWS_MS, Stream
from benchmarks.harness.topics import BATCH_BYTES, Topics, labels_topic
from streameval.config.durations import DAY_MS, HOUR_MS
from streameval.sources.clock import now_ms
from tests.support.metrics import Metrics

DAYS = 9  # the first third is enough to fill every window and forget the first models
TICK_S, SCRAPE_EVERY_S, START_UP_S = 0.5, 5, 5
STALL_S = 10  # of real time, which the join's grace must cover
ROWS_SHOWN = 15
# How far the median of the last third may stand above that of the second.
ALLOWED_GROWTH = {"RSS, MB": 0.03, "series": 0.05, "checkpoints, MB": 0.1, "threads": 0, "descriptors": 0}

Sample = dict[str, float]


def run(bench: Bench, minutes: float) -> None:
    speed = DAYS * DAY_MS / (minutes * 60_000)
    print(f"\nThe daemon's clock runs {speed:,.0f} times too fast: {minutes:g} minutes cover {DAYS} days.")
    with ExitStack() as stack:
        topics = [Topics(bench.brokers, keep=False) for _ in range(3)]
        for each in topics:
            stack.callback(each.discard)
        joined, multiclass, paired = (each.empty() for each in topics)
        end_ms = now_ms()  # a broker refuses timestamps from the future
        clock = FastClock(time.monotonic() + START_UP_S, speed, end_ms - DAYS * DAY_MS, end_ms)
        streams = [
            Stream(joined, clock, events_per_s=1000, classes=2, joined=True),
            Stream(multiclass, clock, events_per_s=500, classes=10, joined=False),
            Stream(paired, clock, events_per_s=500, classes=2, joined=False),
        ]
        monitors = _monitors(joined, multiclass, paired, speed)
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="streameval-soak-")))
        process = stack.enter_context(running(_daemon(clock, monitors, state), bench.brokers, joined))
        process.wait_until(lambda: process.is_ready, "/-/ready", timeout_s=300)
        producer = stack.enter_context(closing(Producer(bench.brokers, BATCH_BYTES["16 KB"])))
        began_s, daemon_s, own_s = time.monotonic(), process.cpu_s(), time.process_time()
        samples = _soak(process, clock, streams, producer, state)
        took_s, sent = time.monotonic() - began_s, sum(stream.sent for stream in streams)
        daemon_s, own_s = process.cpu_s() - daemon_s, time.process_time() - own_s
        _report(samples)
        print(
            f"\n{sent:,} events, {sent / took_s:,.0f} a second. Of a core, the daemon took "
            f"{daemon_s / took_s:.1%} and the load {own_s / took_s:.1%}."
        )
        process.wait_until(lambda: total(process.page(), "events_total") == sent, f"{sent:,} events")
        metrics = Metrics.parse(process.page())
        if metrics.total("checkpoint_failures_total") or "Traceback" in process.log:
            raise BenchmarkError(f"the daemon logged a failure:\n{process.log[-4000:]}")
        compared = sum(stream.check(metrics, one) for stream, one in zip(streams, monitors, strict=True))
        print(f"All {compared:,} final counts are right.")


def _monitors(joined: str, multiclass: str, paired: str, speed: float) -> list[dict]:
    grace_ms = max(HOUR_MS, int(STALL_S * speed * 1000))
    labels = {"topic": labels_topic(joined), "wait": "6h", "grace": f"{grace_ms}ms"}
    slices, windows = {"campaign": "campaign"}, list(WINDOWS_MS)
    monitors = [
        {"name": "joined", "topic": joined, "windows": windows, "slices": slices, "labels": labels},
        {"name": "multiclass", "topic": multiclass, "windows": ["1h", "24h", 1000], "task": "multiclass"},
        {"name": "paired", "topic": paired, "windows": ["6h", 1000], "slices": slices},
    ]
    # Half of the versions that will come, so a monitor that forgets none rejects events.
    return [monitor | {"limits": {"models": DAYS * DAY_MS // NEW_VERSION_MS // 2}} for monitor in monitors]


def _daemon(clock: FastClock, monitors: list[dict], state: Path) -> Contender:
    launcher = ["env", f"PYTHONPATH={REPOSITORY}", sys.executable, "-m", "benchmarks.harness.fast_clock"]

    def command(job: Job) -> list[str | Path]:
        _, *arguments = streameval(top_level={"monitors": monitors, "state_dir": str(state)}).command(job)
        return [*launcher, json.dumps(clock), *arguments]

    return Contender("streameval", command)


def _soak(
    process: Running, clock: FastClock, streams: list[Stream], producer: Producer, state: Path
) -> list[Sample]:
    samples, scrape_at_s, at_ms = [], 0.0, clock.first_ms
    while at_ms < clock.last_ms:
        time.sleep(TICK_S)
        at_ms = clock.now_ms()
        for stream in streams:
            stream.send_until(at_ms, producer)
        if time.monotonic() >= scrape_at_s:
            scrape_at_s = time.monotonic() + SCRAPE_EVERY_S - TICK_S / 2
            samples.append({"day": (at_ms - clock.first_ms) / DAY_MS} | _sample(process, state))
            _browse(process, (at_ms - clock.first_ms) // NEW_VERSION_MS - 1)
            if len(samples) % (60 // SCRAPE_EVERY_S) == 0:
                note(", ".join(f"{name} {_shown(value)}" for name, value in samples[-1].items()))
    return samples


def _sample(process: Running, state: Path) -> Sample:
    """Threads and descriptors are counted before the scrape, which has its own."""
    return {
        "RSS, MB": process.rss_bytes() / 1e6,
        "threads": process.threads(),
        "descriptors": len(os.listdir(f"/proc/{process.pid}/fd")),
        "checkpoints, MB": _size_bytes(state) / 1e6,
        "series": process.page().count("\nstreameval_"),
    }


def _size_bytes(directory: Path) -> int:
    size = 0
    for path in directory.rglob("*"):
        with suppress(FileNotFoundError):  # a journal comes and goes
            size += path.stat().st_size
    return size


def _browse(process: Running, version: int) -> None:
    """As an open status page does. The version is one that the daemon should have seen hours ago."""
    process.get("/")
    summary = process.get("/api/v1/summary")
    for monitor in json.loads(summary)["monitors"]:
        if f'"v{version}"' in json.dumps(monitor):
            query = f"monitor={monitor['name']}&model=soak&version=v{version}&window={monitor['windows'][0]}"
            process.get(f"/api/v1/detail?{query}")


def _shown(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"


def _report(samples: list[Sample]) -> None:
    shown = samples[:: -max(1, len(samples) // ROWS_SHOWN)][::-1]
    print_table("Over time", [{name: _shown(value) for name, value in one.items()} for one in shown])
    rows = []
    for name, allowed in ALLOWED_GROWTH.items():
        second, last = (
            median(one[name] for one in samples if third < 3 * one["day"] / DAYS <= third + 1)
            for third in (1, 2)
        )
        growth = last / second - 1
        verdict = against_goal(f"{growth:+.1%}", f"at most {allowed:.0%}", growth <= allowed)
        rows.append(
            {
                "median": name,
                "second third": f"{second:,.1f}",
                "last third": f"{last:,.1f}",
                "growth": verdict,
            }
        )
    print_table("Flatness", rows)
