"""
Holds the remembered events that a monitor takes over from a checkpoint made under other settings.

The monitor reads Kafka as it would without them. They join in as reading passes their time, so the join
takes no more memory than usual, and an event that Kafka still has is there first and counts once.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from streameval.core.join.joiner import Joiner
from streameval.core.join.ledger import CLASS_MASK, DOUBT_SHIFT, HOLD_SHIFT, LABEL, MATCHED, SUPERSEDED
from streameval.core.saving import Archive, Json, load_chunk, save_chunk
from streameval.decode.batch import Side
from streameval.kernels.arrays import FOREVER, NEVER, Array
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import Columns
from streameval.sources.records import Gap

CHUNK_ROWS = 1 << 16


def remembered_events(joiner: Joiner) -> list[Columns]:
    """Predictions and labels (whose model is LABEL) in the order that they are due to join, as chunks."""
    ledger = joiner.ledger
    numbers = np.arange(ledger.first, ledger.end) % len(ledger.rows)
    marks = ledger.rows["marks"][numbers]
    written = ledger.rows["time"][numbers] + 1000 * (marks >> HOLD_SHIFT).astype(np.int64)
    # A label is held as long as its last prediction, but must be there for its first.
    is_answer = (ledger.rows["model"][numbers] == LABEL) & (ledger.rows["value"][numbers] != OTHER)
    due = np.where(is_answer, ledger.rows["time"][numbers], written)
    order = np.argsort(due, kind="stable")
    order = order[((marks & SUPERSEDED == 0) | (ledger.rows["model"][numbers] == LABEL))[order]]
    chunks = []
    for at in range(0, len(order), CHUNK_ROWS):
        places = numbers[order[at : at + CHUNK_ROWS]]
        rows = ledger.rows[places]
        chunk = Columns({name: rows[name].copy() for name in ("id", "id_more", "time", "order", "model")})
        chunk["value"], chunk["doubt"] = (
            rows["value"] & CLASS_MASK,
            (rows["value"] >> DOUBT_SHIFT).astype(np.uint8),
        )
        chunk["written"], chunk["matched"] = (
            written[order[at : at + CHUNK_ROWS]],
            rows["marks"] & MATCHED != 0,
        )
        chunk["due"] = due[order[at : at + CHUNK_ROWS]]
        chunks.append(Columns(chunk | {name: ledger.rings[name].array[places] for name in joiner.extras}))
    return chunks


def _record_keys(events: Columns) -> Array:
    return np.asarray(events["id"].astype(np.int64) ^ events["order"])


def _look_up(keys: Array, events: Columns) -> tuple[Array, Array]:
    """Each event's place among the sorted record keys, and whether it is there."""
    wanted = _record_keys(events)
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return places, keys[places] == wanted


@dataclass
class Inheritance:
    """Codes are those of the old checkpoint, since the monitor's own come and go."""

    chunks: list[Columns]
    models: list[tuple[str, str] | None]
    classes: list[str | None]
    slice_values: list[tuple[str, str] | None]  # the column and the value
    complete_since_ms: list[int]  # for each side: from then on it has every event that it read
    read_until_ms: int
    offsets: list[list[Any]]  # as its source saved them: topic, partition, topic id, next offset, ...

    def __post_init__(self) -> None:
        self._late: Array | None = None  # sorted record keys
        self._read_again = np.zeros(0, np.bool_)  # for each of those

    def note_read(self, predictions: Columns, keep_ms: int) -> None:
        """A backfilled prediction is due so long after its time that Kafka's copy is forgotten by then."""
        if self._late is None:
            late = [_record_keys(one)[one["due"] - one["time"] > keep_ms] for one in self.chunks]
            self._late = np.unique(np.concatenate([np.zeros(0, np.int64), *late]))
            self._read_again = np.zeros(len(self._late), np.bool_)
        if len(self._late):
            places, found = _look_up(self._late, predictions)
            self._read_again[places[found]] = True

    def _unread(self, events: Columns) -> Columns:
        if self._late is None or not self._read_again.any():
            return events
        places, found = _look_up(self._late, events)
        return events.where(~(found & self._read_again[places]) | (events["model"] == LABEL))

    def take_due(self, until_ms: int) -> Iterator[Columns]:
        while self.chunks and self.chunks[0]["due"][0] <= until_ms:
            count = int(np.searchsorted(self.chunks[0]["due"], until_ms, "right"))
            due, rest = (self.chunks[0].take(rows) for rows in (slice(count), slice(count, None)))
            self.chunks[:1] = [rest] if rest.size else []
            yield self._unread(due)

    def still_missing(self, side: Side, gap: Gap) -> list[Gap]:
        """The parts of a gap in Kafka that it does not make up for."""
        since_ms = self.complete_since_ms[side]
        if since_ms == FOREVER:
            return [gap]
        parts = (
            [gap._replace(end_ms=min(gap.end_ms, since_ms))] if max(NEVER, gap.start_ms) < since_ms else []
        )
        read = self._read_to(gap.topic, gap.partition)
        if read < gap.next_offset or not gap.next_offset:
            start_ms, records = max(gap.start_ms, self.read_until_ms), max(0, gap.next_offset - read) or None
            parts.append(gap._replace(start_ms=start_ms, end_ms=max(start_ms, gap.end_ms), records=records))
        return parts

    def _read_to(self, topic: str, partition: int) -> int:
        """An offset just after a gap that was still open is no sign that anything before it was read."""
        saved = next((one for one in self.offsets if one[:2] == [topic, partition]), None)
        return int(saved[3]) if saved and not (saved[4:] and saved[4]["open_gap"]) else 0

    def save(self, archive: Archive) -> Json:
        self.chunks = [chunk for chunk in map(self._unread, self.chunks) if chunk.size]
        self._read_again[:] = False
        plain = {one.name: getattr(self, one.name) for one in fields(self)}
        return plain | {"chunks": [save_chunk(chunk, archive) for chunk in self.chunks]}

    @staticmethod
    def restored(saved: Json, archive: Archive) -> "Inheritance":
        chunks = [load_chunk(chunk, archive) for chunk in saved["chunks"]]
        models = [name and (name[0], name[1]) for name in saved["models"]]
        return replace(Inheritance(**saved), chunks=chunks, models=models)
