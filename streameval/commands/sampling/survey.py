"""Every field path in a sample, with its values."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from streameval.commands.sampling.topics import Sample
from streameval.config.paths import MAX_STEPS, has_star, parse_path
from streameval.config.spelling import class_name
from streameval.decode.format import Format, MakeFormat
from streameval.decode.frames import is_framed
from streameval.decode.headers import headers_of
from streameval.sources.records import Records

MAX_PATHS = 500
MAX_ELEMENTS = 4  # of a list: further ones are features more often than answers
MAX_BYTES = 16 << 20
WHOLE = ()  # the path of no steps


class SampledField:
    def __init__(self, path: str) -> None:
        self.path = path
        self.values: dict[int, Any] = {}  # by record; nulls are left out

    @cached_property
    def names(self) -> Counter[str]:
        """The values, spelt as classes."""
        return Counter(name for name in map(class_name, self.values.values()) if name)

    @cached_property
    def words(self) -> list[str]:
        """`modelOutput.top_class.0` has the words model, output, top and class."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.path.removeprefix("$header."))
        return re.findall(r"[^\W\d_]+", spaced.lower())

    @property
    def unique(self) -> bool:
        """As ids are, which a few models may each repeat."""
        return len(self.names) > len(self.values) / 5 and len(self.names) >= min(3, len(self.values))


class Survey:
    def __init__(self, sample: Sample, values: MakeFormat, keys: MakeFormat) -> None:
        self.topic = sample.topic
        self.fields: dict[str, SampledField] = {}
        self.events = self.framed = 0
        size, formats = 0, (values([WHOLE]), keys([WHOLE]))
        for records in sample.records:
            if size < MAX_BYTES:
                self._add(records, *formats)
                size += int(records.value_lengths.sum())

    @property
    def in_payload(self) -> list[SampledField]:
        return [one for one in self.fields.values() if parse_path(one.path).part == "value"]

    def _add(self, records: Records, values: Format, keys: Format) -> None:
        data = records.data
        in_values = values.decode_values(data, records.value_starts, records.value_lengths)[0][WHOLE]
        in_keys = keys.decode_values(data, records.key_starts, records.key_lengths)[0][WHOLE]
        self.framed += int(is_framed(data, records.value_starts, records.value_lengths).sum())
        for row in np.flatnonzero(records.value_lengths >= 0).tolist():
            self.events += 1
            found = [*_leaves(in_values[row], ()), *_headers(records, row)]
            if isinstance(in_keys[row], dict):
                found += _leaves(in_keys[row], ("$key",))
            elif records.key_lengths[row] > 0:
                found.append(("$key", _text(data[records.key_starts[row] :][: records.key_lengths[row]])))
            for path, value in found:
                if path not in self.fields and len(self.fields) < MAX_PATHS and _usable(path):
                    self.fields[path] = SampledField(path)
                if path in self.fields and value is not None and value == value and value != "":
                    self.fields[path].values[self.events] = value


def _usable(path: str) -> bool:
    """A config would read `${NAME}` from the environment, and a member named `*` as a list."""
    try:
        parse_path(path)
    except ValueError:
        return False
    return "${" not in path and not has_star(path)


def _leaves(value: Any, steps: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        if steps:
            yield ".".join(steps), value
    elif len(steps) < MAX_STEPS:
        members = value.items() if isinstance(value, dict) else enumerate(value[:MAX_ELEMENTS])
        for name, member in members:
            yield from _leaves(member, (*steps, str(name).replace(".", "\\.")))


def _headers(records: Records, row: int) -> list[tuple[str, str | None]]:
    named = ((_text(name), _text(value)) for name, value in headers_of(records, row).items())
    return [(f"$header.{name}", value) for name, value in named if name]


def _text(data: Any) -> str | None:
    try:
        return str(data, "utf-8")
    except UnicodeDecodeError:
        return None
