"""From Kafka records to raw columns, for paths into values, keys and headers."""

from collections.abc import Callable, Iterable

from streameval.config import Config, MonitorConfig
from streameval.events.batch import RawBatch, Records
from streameval.events.cells import Cells
from streameval.events.formats import MakeFormat
from streameval.events.formats.choice import formats
from streameval.events.formats.json import JsonFormat
from streameval.events.paths import parse_path
from streameval.events.varint import header_cells


class RecordDecoder:
    def __init__(
        self, paths: Iterable[str], values: MakeFormat = JsonFormat, keys: MakeFormat = JsonFormat
    ) -> None:
        self._paths = {text: parse_path(text) for text in paths}
        in_values = [steps for part, steps in self._paths.values() if part == "value"]
        self._values = values(in_values) if in_values else None
        in_keys = [steps for part, steps in self._paths.values() if part == "key" and steps]
        self._keys = keys(in_keys) if in_keys else None

    def decode(self, records: Records) -> RawBatch:
        in_values, faults = (
            self._values.decode(records.data, records.value_starts, records.value_lengths)
            if self._values
            else ({}, [])
        )
        # An unreadable key only leaves its fields missing.
        in_keys = (
            self._keys.decode(records.data, records.key_starts, records.key_lengths)[0] if self._keys else {}
        )
        cells = {}
        for text, (part, steps) in self._paths.items():
            if part == "value":
                cells[text] = in_values[steps]
            elif part == "header":
                cells[text] = header_cells(records, steps[0])
            elif steps:
                cells[text] = in_keys[steps]
            else:
                cells[text] = Cells.of_spans(records.data, records.key_starts, records.key_lengths)
        present = records.value_lengths >= 0
        return RawBatch(
            records.topic, records.partitions, records.offsets, records.times_ms, cells, present, faults
        )


def decoders(
    config: Config, monitor: MonitorConfig, paths: Callable[[str], Iterable[str]]
) -> dict[str, RecordDecoder]:
    """By topic. One that needs a schema while the registry is away raises RegistryAwayError: call it again."""
    return {topic: RecordDecoder(paths(topic), *formats(config, monitor, topic)) for topic in monitor.topics}
