from tests.support.daemon import Daemon


def has_every_figure(metrics) -> bool:
    """What was written during the refill is a backlog at first, and a first run also compiles for a while."""
    sizes = metrics.values("window_pairs")
    return min(sizes) > 100 and len(metrics.values("recall")) == len(sizes)


def test_starts_with_history(tmp_path):
    with Daemon(tmp_path, "demo") as demo:
        demo.wait_until_ready()
        history = demo.scrape().where(version="1")
        assert history.value("window_pairs", window="1h") > history.value("window_pairs", window="1m") > 0
        first = demo.scrape_when(has_every_figure, "figures")
        read = first.total("events_total")
        demo.scrape_when(lambda metrics: metrics.total("events_total") > read, "live events")
        demo.wait_for_log("estimated")
        assert demo.stop() == 0

    window_sizes = first.values("window_pairs")
    assert window_sizes
    for name in ("accuracy", "precision", "recall", "f1", "roc_auc", "average_precision"):
        assert len(first.values(name)) == len(window_sizes)
        assert all(0 < value <= 1 for value in first.values(name))
    assert all(first.value("window_pairs", version=version, window="1m") for version in ("1", "2"))
    assert len(first.values("threshold_recall", version="1", window="1m")) == 9
    assert len(first.values("slice_recall", version="1", window="1m", slice="region")) == 4
    for name in ("estimated_recall", "window_maturity"):
        assert len(first.values(name, window="1m")) == 2
    assert first.value("pending_predictions") > 0
    assert first.value("label_delay_seconds_sum") > first.value("label_delay_seconds_count") > 0
    assert first.total("rejected_events_total") == 0


def test_it_warns_before_the_measured_recall_falls(tmp_path):
    with Daemon(tmp_path, "demo") as demo:
        demo.wait_until_ready()
        healthy = demo.scrape_when(has_every_figure, "figures").value("recall", version="1", window="1m")
        demo.wait_for_log("A new kind of fraud")
        flagged = demo.scrape_when(lambda metrics: any(metrics.values("recall_dropped")), "a drop")
        demo.wait_for_log("ALERT: the recall of version 1 dropped")
    assert flagged.value("recall_dropped", version="2") == 0
    minute = flagged.where(version="1", window="1m")
    assert minute.value("estimated_recall") < minute.value("recall") > healthy - 0.06
