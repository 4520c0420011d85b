"""`kill -9` and broker restarts under load. `make crash-test` runs the long form."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.support.broker import Broker
from tests.support.daemon import Daemon, config_for
from tests.support.payments import VERSIONS, WAIT_MS, Payments

KILLS = int(os.environ.get("STREAMEVAL_TEST_KILLS", "4"))
BROKER_RESTARTS = max(1, KILLS // 10)
DEFAULTS = {"plain": None, "defaulted": 0}
EVERY_PAIR = 1_000_000
WINDOWS = ["1h", EVERY_PAIR]


def being_written(directory: Path, since_s: float) -> bool:
    """SQLite's journal exists from a transaction's first write to its commit. A kill leaves it behind."""
    with suppress(FileNotFoundError):
        return any(path.stat().st_mtime > since_s for path in directory.glob("streameval-state/*-journal"))
    return False


def kill_in_a_checkpoint(daemon: Daemon, directory: Path, delay_s: float) -> None:
    since_s = time.time()
    while not being_written(directory, since_s):
        assert daemon.is_running and time.time() < since_s + 60, daemon.log
        time.sleep(0.001)
    time.sleep(delay_s)
    daemon.kill()


def test_every_record_counts_once(private_kafka, tmp_path):
    rng = random.Random(0)
    private_kafka.start()
    broker = Broker(private_kafka.address)
    payments = Payments(broker, seed=0)
    labels = {"topic": payments.labels, "wait": f"{WAIT_MS // 1000}s", "grace": "90s"}
    monitor = {"topic": payments.predictions, "windows": WINDOWS}
    config = config_for(
        broker,
        *(monitor | {"name": name, "labels": labels | {"default": to}} for name, to in DEFAULTS.items()),
    )

    def restart_broker(abruptly: bool) -> None:
        (private_kafka.kill if abruptly else private_kafka.stop)()
        private_kafka.start()

    kills = in_checkpoint = 0
    restarts = []
    with payments, ThreadPoolExecutor(1) as background:
        while kills < KILLS or not in_checkpoint:
            assert kills < 2 * KILLS, "no kill fell in a checkpoint"
            started_s, daemon = time.time(), Daemon.with_config(tmp_path, config)
            if kills % 10 == 1 and len(restarts) < BROKER_RESTARTS:
                restarts.append(background.submit(restart_broker, abruptly=len(restarts) % 2 == 1))
            if kills == 0:  # so that there is something to resume from
                with daemon:
                    daemon.scrape_when(
                        lambda metrics: len(metrics.values("last_checkpoint_timestamp_seconds")) == 2,
                        "checkpoints",
                    )
            elif kills % 3 == 1 or kills >= KILLS:
                kill_in_a_checkpoint(daemon, tmp_path, delay_s=rng.uniform(0, 0.005) if in_checkpoint else 0)
            else:
                time.sleep(rng.uniform(0.5, 9))
            assert daemon.kill() == -9, daemon.log
            kills += 1
            in_checkpoint += being_written(tmp_path, started_s)
    for restart in restarts:
        restart.result()

    settled_s = time.time() + WAIT_MS / 1000
    with Daemon.with_config(tmp_path, config) as daemon:
        daemon.scrape_when(
            lambda metrics: sum(at > settled_s for at in metrics.values("read_until_timestamp_seconds")) == 2,
            "every wait to end",
        )
        metrics = daemon.scrape()
    print(
        f"\n{kills} kills, {in_checkpoint} of them in a checkpoint; {len(restarts)} broker restarts; "
        f"{payments.sent:,} records; {payments.outcomes.total():,} predictions"
    )
    log = (tmp_path / "streameval.log").read_text()
    assert "Traceback" not in log and "rebuilding" not in log, log
    assert len(daemon.log_lines("resuming from the checkpoint")) == 2
    assert metrics.total("rejected_events_total") == metrics.total("gaps_total") == 0
    for name, default in DEFAULTS.items():
        own = metrics.where(monitor=name)
        assert own.value("events_total") == payments.sent
        assert (own.value("pending_predictions"), own.value("pending_labels")) == (0, 0)
        for version in VERSIONS:
            for window in WINDOWS:
                counts = own.counts(version=version, window=str(window))
                assert counts == payments.counts(version, default), (name, version, window)
