import pytest

from tests.support.driver import Driver
from tests.support.recalls import dropped, positives, serve
from tests.support.stores import MemoryStore


def restarted(driver, store):
    assert driver.checkpoint()
    return Driver(windows=["5m"]).resume(store)


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_drop_is_found_kept_and_cleared_across_restarts(version):
    store = MemoryStore()
    driver = serve(Driver(windows=["5m"]).resume(store), 30, positives(90, 10, version="1"))
    driver = serve(restarted(driver, store), 10, positives(50, 50, version=version))
    assert dropped(driver, "version") == {version}

    again = restarted(driver, store)
    for name in ("dropped", "before_drop", "since_drop", "drop_start_timestamp_seconds"):
        assert again.scrape().values(f"recall_{name}") == driver.scrape().values(f"recall_{name}")
    assert dropped(serve(again, 2, positives(90, 10, version=version)), "version") == set()
