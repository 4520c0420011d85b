from collections.abc import Iterator

import pytest

from tests.support.broker import Broker
from tests.support.shared_daemon import SharedDaemon


@pytest.fixture(scope="module")
def shared(request, broker: Broker, tmp_path_factory: pytest.TempPathFactory) -> Iterator[SharedDaemon]:
    """One ready daemon for the module's `MONITORS`, since starting one takes longer than most tests."""
    with SharedDaemon(tmp_path_factory.mktemp("daemon"), broker, request.module.MONITORS) as daemon:
        daemon.wait_until_ready()
        yield daemon
