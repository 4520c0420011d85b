"""
Saves and restores a join's remembered ids, writing only what has changed.

Each checkpoint adds a segment: the rows since the last one, and the new marks and doubts of older rows.
A segment goes when its last row is forgotten, since its patches concern only earlier rows.
"""

import numpy as np

from streameval.core.join.joiner import COUNTERS, Joiner
from streameval.core.join.ledger import CLASS_MASK, DOUBT_SHIFT
from streameval.core.saving import Archive, Json
from streameval.errors import InputError
from streameval.kernels.arrays import Array
from streameval.normalise.columns import SLICE_PREFIX

SEGMENT_ROWS = 1 << 18
# Shorter segments are written again with the next rows, or a trickle would leave one every few seconds.
SHORT_ROWS = 4096

_PROGRESS = (
    *COUNTERS,
    "first",
    "end",
    "settled_ms",
    "forgotten_prediction_ms",
    "forgotten_label_ms",
    "lead_ms",
)


class Segments:
    def __init__(self, joiner: Joiner, archive: Archive) -> None:
        self._joiner, self.archive = joiner, archive
        joiner.state["saved_end"] = joiner.ledger.first  # nothing is saved yet
        self._segments: list[Json] = []
        self._tail_patches: list[Array] = []  # the patched rows of the last segment, if that is short
        self._patches_being_saved: list[Array] = []

    def save(self) -> Json:
        joiner, ledger = self._joiner, self._joiner.ledger
        segments = [segment for segment in self._segments if segment["end"] > ledger.first]
        start, patched = max(ledger.first, int(joiner.state["saved_end"])), list(joiner.patched)
        if (joiner.unsaved_rows or patched) and segments and _is_short(segments[-1]):
            start, patched = max(ledger.first, segments.pop()["start"]), patched + self._tail_patches
        for segment in segments:
            for reference in (segment["patches"], *(one for _, one in segment["columns"].values())):
                self.archive.keep(reference)
        rows = np.concatenate([np.zeros(0, np.int64), *patched])
        rows = rows[(rows >= ledger.first) & (rows < start)]
        self._patches_being_saved = [rows] if start < ledger.end else self._tail_patches
        while start < ledger.end:
            # A segment never wraps around the ring, whose length is a multiple of SEGMENT_ROWS.
            end = min(ledger.end, (start // SEGMENT_ROWS + 1) * SEGMENT_ROWS)
            segments.append(self._segment(start, end, rows if end == ledger.end else rows[:0]))
            start = end
        progress = {name: int(joiner.state[name]) for name in _PROGRESS}
        return {"progress": progress, "delays": joiner.delays.tolist(), "segments": segments}

    def _segment(self, start: int, end: int, patched: Array) -> Json:
        ledger = self._joiner.ledger
        changed = ledger.rows[patched % len(ledger.rows)]
        marks = changed["marks"] | changed["value"].astype(np.int64) >> DOUBT_SHIFT << 32
        columns = {
            name: [ring.array.dtype.str, self.archive.put(*ring.spans(start, end))]
            for name, ring in ledger.rings.items()
        }
        patches = self.archive.put(np.column_stack([patched, marks]))
        return {"start": start, "end": end, "columns": columns, "patches": patches, "patched": len(patched)}

    def mark_saved(self, manifest: Json) -> None:
        """The store holds what `save` returned."""
        self._segments, self._tail_patches = manifest["segments"], self._patches_being_saved
        self._joiner.state["saved_end"] = manifest["progress"]["end"]
        self._joiner.patched.clear()

    def restore(self, manifest: Json, slices: list[str]) -> None:
        joiner, ledger, progress = self._joiner, self._joiner.ledger, manifest["progress"]
        if (held := progress["end"] - progress["first"]) > 2 * joiner.spec.limit:
            raise InputError(f"the checkpoint remembers {held:,} ids: raise `limits.ids` to that")
        for name in _PROGRESS:
            joiner.state[name] = progress[name]
        joiner.delays[:] = manifest["delays"]
        ledger.expect(progress["first"], progress["end"])
        self._patches_being_saved = []
        for segment in manifest["segments"]:
            skipped = max(0, ledger.first - segment["start"])
            for name, (dtype, reference) in segment["columns"].items():
                if name in slices or not name.startswith(SLICE_PREFIX):
                    column = self.archive.get(reference, ledger.rows.dtype if name == "rows" else dtype)
                    ledger.ring(name, column.dtype).write(segment["start"] + skipped, column[skipped:])
                self.archive.keep(reference)
            patches = self.archive.get(segment["patches"], np.int64).reshape(-1, 2)
            rows, marks = patches[patches[:, 0] >= ledger.first].T
            places, values = rows % len(ledger.rows), ledger.rows["value"]
            ledger.rows["marks"][places] = marks & 0xFFFFFFFF
            values[places] = values[places] & CLASS_MASK | marks >> 32 << DOUBT_SHIFT
            self._patches_being_saved = [rows]
        joiner.reindex()
        if manifest.get("recount"):
            joiner.recount_pending()
        self.mark_saved(manifest)


def _is_short(segment: Json) -> bool:
    return bool(segment["end"] - segment["start"] + segment["patched"] < SHORT_ROWS)
