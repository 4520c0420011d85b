"""Which format reads a topic."""

from streameval.config import Config, MonitorConfig
from streameval.events.formats import MakeFormat
from streameval.events.formats.json import JsonFormat


def formats(config: Config, monitor: MonitorConfig, topic: str) -> tuple[MakeFormat, MakeFormat]:
    """For values, and for keys."""
    return JsonFormat, JsonFormat
