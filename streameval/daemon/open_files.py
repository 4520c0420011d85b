"""Raises the limit on open files, which many systems set to 1,024."""

import resource
from contextlib import suppress

from streameval.config import Config
from streameval.errors import ExpectedError

WANTED_FILES = 1 << 20
SPARE_FILES = 64  # for scrapes, above all
MONITOR_FILES = 4  # three for an event loop, one for a checkpoint; and then one for each broker


def raise_open_file_limit(config: Config) -> None:
    soft, hard = (
        WANTED_FILES if limit == resource.RLIM_INFINITY else limit
        for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    wanted = min(hard, WANTED_FILES)
    while wanted > soft:  # macOS refuses much that its hard limit allows
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
            )
            soft = wanted
        wanted //= 2
    needed = SPARE_FILES + len(config.monitors) * (MONITOR_FILES + len(config.kafka.brokers))
    if soft < needed:
        raise ExpectedError(
            f"{len(config.monitors)} monitor(s) need about {needed:,} open files, "
            f"and the limit is {soft:,}. "
            "Raise it with `ulimit -n`, systemd's LimitNOFILE or Docker's `--ulimit nofile`"
        )
