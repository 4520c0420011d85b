from tests.support.daemon import Daemon


def test_starts_with_history(tmp_path):
    with Daemon(tmp_path, "demo") as demo:
        demo.wait_until_ready()
        history = demo.scrape().where(version="1")
        assert history.value("window_pairs", window="1h") > history.value("window_pairs", window="1m") > 0
        # A first run compiles for longer than the shortest window lasts.
        first = demo.scrape_when(lambda metrics: min(metrics.values("window_pairs")) > 100, "recent pairs")
        read = first.total("events_total")
        demo.scrape_when(lambda metrics: metrics.total("events_total") > read, "live events")
        demo.wait_for_log("recall")
        assert demo.stop() == 0

    window_sizes = first.values("window_pairs")
    assert window_sizes
    for name in ("accuracy", "precision", "recall", "f1", "roc_auc", "average_precision"):
        assert len(first.values(name)) == len(window_sizes)
        assert all(0 < value <= 1 for value in first.values(name))
    assert all(first.value("window_pairs", version=version, window="1m") for version in ("1", "2"))
    assert len(first.values("threshold_recall", version="1", window="1m")) == 9
    assert len(first.values("slice_recall", version="1", window="1m", slice="region")) == 4
    assert first.value("pending_predictions") > 0
    assert first.value("label_delay_seconds_sum") > first.value("label_delay_seconds_count") > 0
    assert first.total("rejected_events_total") == 0
