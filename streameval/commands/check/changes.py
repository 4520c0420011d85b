"""Findings about what a changed config would take over from the saved state, and what it would drop."""

from collections.abc import Iterator
from contextlib import closing

from streameval.commands.check.findings import Finding
from streameval.commands.check.saved_state import saved_stores
from streameval.config import Config, MonitorConfig
from streameval.core.monitor import Monitor
from streameval.errors import ExpectedError
from streameval.sources.clock import now_ms
from streameval.state.handover import UnusableError, find_handover
from streameval.state.orphans import describe_orphans


def check_handover(config: Config, monitor: MonitorConfig) -> Iterator[Finding]:
    try:
        for store in saved_stores(config, monitor):
            with closing(store):
                if handover := find_handover(store, Monitor(monitor)):
                    yield Finding("warning" if handover.loses else "ok", handover.describe())
    except (UnusableError, ExpectedError) as error:
        yield Finding("warning", str(error))


def check_orphans(config: Config) -> Iterator[Finding]:
    return (Finding("warning", text) for text in describe_orphans(config, now_ms(), locked=False))
