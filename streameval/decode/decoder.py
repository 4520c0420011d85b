"""Decodes Kafka records into a raw batch, for field paths into values, keys and headers."""

from collections.abc import Callable, Iterable

from streameval.config import MonitorConfig
from streameval.config.paths import parse_path, split_at_star
from streameval.decode.batch import RawBatch
from streameval.decode.cells import Cells
from streameval.decode.choice import OpenSchemas, formats
from streameval.decode.format import MakeFormat
from streameval.decode.headers import header_cells
from streameval.decode.json.format import JsonFormat
from streameval.decode.rows import RowMaker
from streameval.sources.records import Records


class RecordDecoder:
    def __init__(
        self,
        paths: Iterable[str],
        values: MakeFormat = JsonFormat,
        keys: MakeFormat = JsonFormat,
        rows: RowMaker | None = None,
    ) -> None:
        """Without `rows` a record is one row, and a list is an unusable value."""
        self._rows = rows
        self._paths = {text: parse_path(text) for text in paths}
        self._in_values = {
            text: split_at_star(steps)[0] for text, (part, steps) in self._paths.items() if part == "value"
        }
        self._values = values(list(dict.fromkeys(self._in_values.values()))) if self._in_values else None
        in_keys = [steps for part, steps in self._paths.values() if part == "key" and steps]
        self._keys = keys(in_keys) if in_keys else None

    def decode(self, records: Records) -> RawBatch:
        batch, rows = self._outside_values(records), self._rows
        if not self._values:
            return batch
        payloads = records.data, records.value_starts, records.value_lengths
        if not (rows and rows.expects_lists):
            cells, batch.faults = self._values.decode(*payloads)
            batch.cells.update({text: cells[steps] for text, steps in self._in_values.items()})
            if not (rows and rows.finds_vectors(batch.cells)):
                return batch
        values, batch.faults = self._values.decode_values(*payloads)
        return rows.fill(batch, {text: values[steps] for text, steps in self._in_values.items()})

    def _outside_values(self, records: Records) -> RawBatch:
        # An unreadable key only leaves its fields missing.
        in_keys = (
            self._keys.decode(records.data, records.key_starts, records.key_lengths)[0] if self._keys else {}
        )
        cells = {}
        for text, (part, steps) in self._paths.items():
            if part == "header":
                cells[text] = header_cells(records, steps[0])
            elif part == "key" and steps:
                cells[text] = in_keys[steps]
            elif part == "key":
                cells[text] = Cells.of_spans(records.data, records.key_starts, records.key_lengths)
        present = records.value_lengths >= 0
        return RawBatch(records.topic, records.partitions, records.offsets, records.times_ms, cells, present)


def decoders(
    monitor: MonitorConfig, paths: Callable[[str], Iterable[str]], open_schemas: OpenSchemas
) -> dict[str, RecordDecoder]:
    """By topic. One that needs a schema while the registry is away raises RegistryAwayError: call again."""
    return {
        topic: RecordDecoder(paths(topic), *formats(monitor, topic, open_schemas), RowMaker(monitor, topic))
        for topic in monitor.topics
    }
