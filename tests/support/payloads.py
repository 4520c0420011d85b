"""What a format finds in payloads, before any of it has a meaning."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from streameval.config import Config
from streameval.config.paths import parse_path
from streameval.decode.choice import formats
from streameval.sources.schemas import open_registry
from tests.support.registry import MockRegistry


def _decoder(registry: MockRegistry, name: str, paths: Sequence[str]) -> Callable[[list[Any]], list[Any]]:
    monitors = [{"name": "test", "topic": "events", "format": name}]
    config = Config(
        kafka={"brokers": "localhost:9092"}, schema_registry={"url": registry.url}, monitors=monitors
    )
    steps = [parse_path(path).steps for path in paths]
    reader = formats(config.monitors[0], "events", partial(open_registry, config))[0](steps)

    def decode(payloads: list[bytes | None]) -> list[Any]:
        lengths = np.array([-1 if one is None else len(one) for one in payloads])
        data = np.frombuffer(b"".join(filter(None, payloads)), np.uint8)
        cells, faults = reader.decode(data, np.cumsum(lengths.clip(0)) - lengths.clip(0), lengths)
        rejected = {row for fault in faults for row in fault.rows.tolist()}
        return [
            "rejected" if row in rejected else [cells[one].value(row) for one in steps]
            for row in range(len(payloads))
        ]

    return decode


def decoded(registry: MockRegistry, name: str, paths: Sequence[str], payloads: list[Any]) -> list[Any]:
    """For each payload its values, or "rejected"."""
    return _decoder(registry, name, paths)(payloads)


def assert_read_independently(
    registry: MockRegistry, name: str, paths: Sequence[str], payloads: list[Any]
) -> None:
    decode = _decoder(registry, name, paths)
    together = decode(payloads)
    assert together == [decode([payload])[0] for payload in payloads]
    assert 0.1 < together.count("rejected") / len(payloads) < 0.7
