"""The demo tells its story: one version fails in one region, and recovers."""

from itertools import groupby

import numpy as np

from streameval.commands.demo import fraud
from tests.support.driver import Driver, Event


def test_one_slice_breaks_and_recovers(monkeypatch):
    seeded = np.random.default_rng(0)
    monkeypatch.setattr(np.random, "default_rng", lambda: seeded)
    driver = Driver(**fraud.MONITOR)
    start_ms = driver.now_ms
    model = fraud.FraudModel(start_ms, fraud.BRIEF)

    def feed(messages):
        for topic, batch in groupby(messages, key=lambda message: message[0]):
            driver.feed(*(Event(event, timestamp_ms=at, topic=topic) for _, at, event in batch))

    def state_at(age_ms):
        """The versions in a drop, and the regions with a poor recall."""
        driver.now_ms = start_ms + age_ms
        feed(model.until(driver.now_ms))
        metrics = driver.advance().scrape()
        recalls = metrics.where(window="10s", slice="region")
        assert metrics.value("roc_auc", version="2", window="10s") > 0.98
        return (
            [version for version in fraud.VERSIONS if metrics.value("recall_dropped", version=version)],
            [
                (version, region)
                for version in fraud.VERSIONS
                for region in fraud.REGIONS
                if recalls.value("slice_recall", version=version, value=region) < 0.5
            ],
        )

    feed(model.history())
    assert state_at(fraud.BRIEF.breaks_at_ms) == ([], [])
    assert state_at(fraud.BRIEF.recovers_at_ms) == (["1"], [("1", fraud.BROKEN_REGION)])
    assert state_at(fraud.BRIEF.recovers_at_ms + 60_000) == ([], [])
    assert not driver.rejected
