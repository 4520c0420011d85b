import resource

from tests.support.daemon import Daemon, config_for
from tests.support.driver import pair


def test_deep_nesting_is_rejected_where_threads_get_small_stacks(broker, tmp_path):
    """2 MB is what glibc gives under `ulimit -s unlimited`. Python 3.13 recurses deeper than that holds."""
    topic = broker.create_topic()
    broker.produce(topic, [pair(1, 1), b'{"score":' * 50_000 + b"1" + b"}" * 50_000, pair(1, 0)])
    limits = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (2 << 20, limits[1]))
    try:
        daemon = Daemon.with_config(tmp_path, config_for(broker, {"name": "deep", "topic": topic}))
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, limits)
    with daemon:
        metrics = daemon.scrape_after(3, "deep")
    assert metrics.value("rejected_events_total", reason="malformed") == 1
    assert metrics.value("recall", window="1h") == 0.5
