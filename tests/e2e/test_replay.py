import random
from collections import Counter

from tests.support.broker import Record
from tests.support.daemon import Daemon, config_for, joining
from tests.support.events import labelled, ms_ago, predicted

IDS, STEP_MS = 200_000, 100


def test_a_topic_that_would_race_ahead_is_held_back(real_broker, tmp_path):
    """Labels are far larger than predictions, so equal fetches would end the predictions long before them."""
    # Ids leave in arrival order, so none is left only once the last label is past `wait` and `grace` too.
    rng, start_ms = random.Random(0), ms_ago(300) - IDS * STEP_MS
    monitor = joining(real_broker, "fraud", wait="1m", grace="10s") | {"windows": ["24h"]}
    monitor["limits"] = {"ids": IDS // 3}
    guesses = [rng.randint(0, 1) for _ in range(IDS)]
    truths = {n: rng.randint(0, 1) for n in range(0, IDS, 10)}

    def at(n: int, event: dict, delay_ms: int = 0) -> Record:
        return Record(event, timestamp_ms=start_ms + n * STEP_MS + delay_ms)

    # A fetch is 4 MB, which is about 25,000 of these predictions. Up to two fetches are remembered.
    small, large = {"notes": "x" * 110}, {"notes": "x" * 6000}
    real_broker.produce(
        monitor["topic"], (at(n, predicted(n, guess) | small) for n, guess in enumerate(guesses))
    )
    labels = (at(n, labelled(n, truth) | large, 30_000) for n, truth in truths.items())
    real_broker.produce(monitor["labels"]["topic"], labels)

    with Daemon.with_config(tmp_path, config_for(real_broker, monitor)) as daemon:
        seen = daemon.scrapes_until(lambda metrics: metrics.value("ready"), "the replay")
        metrics = daemon.scrape_past("read_until_timestamp_seconds", ms_ago(0) / 1000, "fraud")
    cells = Counter((truth, guesses[n]) for n, truth in truths.items())
    assert metrics.counts() == (cells[1, 1], cells[0, 1], cells[1, 0], cells[0, 0])
    # Scrapes can miss the peak. The limit cannot: an id past it would have been rejected.
    assert metrics.total("rejected_events_total") == 0
    assert max(scrape.value("remembered_ids") for scrape in seen) < IDS // 3
    assert metrics.value("remembered_ids") == 0
