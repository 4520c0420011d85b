"""
Saves a release's state as the samples that all later releases must open. Needs Java and Maven.

    python -m tests.support.record_release tests/state/released/format_N

To record another checkout, put it before this one in PYTHONPATH and run `python -P`.
"""

import gzip
import json
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import streameval
from streameval.state.local import SqliteStore
from tests.support import released_topic
from tests.support.apache_kafka import ApacheKafka
from tests.support.broker import Broker
from tests.support.daemon import Daemon
from tests.support.driver import Driver
from tests.support.fleet import group_config, settle, state_topics
from tests.support.released_files import SCENARIOS, figures
from tests.support.released_names import SETTINGS, names_of


def _write_packed(path: Path, data: bytes) -> None:
    path.write_bytes(gzip.compress(data, mtime=0))


def record_files(samples: Path, scratch: Path) -> None:
    """The figures are those of a monitor that never stopped."""
    for name, scenario in SCENARIOS.items():
        with closing(SqliteStore(scratch / name)) as store:
            driver = Driver(**scenario.config).resume(store)
            scenario.before_saving(driver)
            saved = figures(driver)
            assert driver.checkpoint()
        scenario.after_loading(driver)
        _write_packed(samples / f"{name}.db.gz", (scratch / name).read_bytes())
        expected = {"saved": saved, "carried_on": figures(driver)}
        _write_packed(samples / f"{name}.json.gz", json.dumps(expected).encode())


def record_names(samples: Path) -> None:
    rows = (json.dumps({"settings": settings, **names_of(settings)}) for settings in SETTINGS)
    (samples / "names.jsonl").write_text("".join(f"{row}\n" for row in rows))


def record_topic(samples: Path, scratch: Path) -> None:
    with ApacheKafka(scratch / "kafka") as kafka:
        broker = Broker(kafka.address)
        released_topic.create_inputs(broker)
        config = group_config(broker, released_topic.MONITOR)
        with Daemon.with_config(scratch, config) as daemon:
            settle([daemon], {"fraud": released_topic.SHARDS})
            assert daemon.scrape().total("events_total") == 180
            assert daemon.stop() == 0
        dumped = released_topic.dump(broker, config["kafka"]["group"], state_topics(config)["fraud"])
    _write_packed(samples / "state_topic.json.gz", json.dumps(dumped).encode())


def main(samples: Path) -> None:
    print(f"Recording {Path(streameval.__file__).parent}")
    samples.mkdir(parents=True)  # samples are never replaced
    with TemporaryDirectory() as scratch:
        record_files(samples, Path(scratch))
        record_names(samples)
        record_topic(samples, Path(scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
