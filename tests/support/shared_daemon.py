"""One daemon for many tests, each with a monitor and a topic of its own."""

from collections import Counter
from pathlib import Path
from typing import Any

from tests.support.broker import Broker
from tests.support.daemon import Daemon, config_for, write_config
from tests.support.metrics import Metrics


class SharedDaemon(Daemon):
    def __init__(self, directory: Path, broker: Broker, settings_by_monitor: dict[str, dict]) -> None:
        self._broker = broker
        self._sent = Counter[str]()
        self.topics = {name: broker.create_topic(broker.unique_name(name)) for name in settings_by_monitor}
        monitors = [
            {"name": name, "topic": self.topics[name], "windows": ["5m"], **settings}
            for name, settings in settings_by_monitor.items()
        ]
        super().__init__(directory, "run", "--config", write_config(directory, config_for(broker, *monitors)))

    def feed(self, monitor: str, events: list[Any]) -> Metrics:
        """Send the events, and return the monitor's series once it has read them."""
        self._broker.produce(self.topics[monitor], events)
        self._sent[monitor] += len(events)
        return self.scrape_after(self._sent[monitor], monitor).where(monitor=monitor)
