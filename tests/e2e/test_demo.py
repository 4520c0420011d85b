from tests.support.daemon import Daemon


def test_starts_with_history(tmp_path):
    with Daemon(tmp_path, "demo") as demo:
        demo.wait_until_ready()
        first = demo.scrape()
        read = first.total("events_total")
        demo.scrape_when(lambda metrics: metrics.total("events_total") > read, "live events")
        demo.wait_for_log("recall")
        assert demo.stop() == 0

    window_sizes = first.values("window_pairs")
    assert window_sizes
    assert min(window_sizes) > 0
    for name in ("accuracy", "precision", "recall", "f1"):
        assert len(first.values(name)) == len(window_sizes)
        assert all(0 < value <= 1 for value in first.values(name))
    assert all(first.value("window_pairs", version=version, window="1m") for version in ("1", "2"))
    assert first.value("pending_predictions") > 0
    assert first.value("label_delay_seconds_sum") > first.value("label_delay_seconds_count") > 0
    assert first.total("rejected_events_total") == 0
