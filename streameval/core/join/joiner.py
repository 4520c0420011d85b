"""Joins predictions to labels by id. It takes events and the time, and gives out signed pairs and answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from streameval.core.join import arrivals, expiry, remembered, rules
from streameval.core.join.ledger import CLASS_MASK, DOUBT_SHIFT, HOLD_SHIFT, LABEL, MATCHED, ROW, Ledger
from streameval.kernels.arrays import NEVER, Array
from streameval.kernels.jit import kernel
from streameval.normalise.columns import DECIDED, SLICE_PREFIX, UNREADABLE, Columns

OUTPUT_ROWS = 1 << 15
COUNTERS = (
    *("predictions", "repeats", "labelled", "pending", "expired"),
    *("labels", "matched_labels", "waiting_labels", "unmatched_labels", "delay_ms"),
)
MAX_MOVED_ROWS = 1 << 15  # at a time, which the ring's margin has room for

Sink = Callable[[Columns], None]


@dataclass(frozen=True)
class JoinSpec:
    wait_ms: int
    grace_ms: int
    limit: int
    default: int = rules.NO_DEFAULT  # or a class code, or rules.AS_PREDICTED
    by_prediction: bool = False
    punctual: bool = False  # each event is taken to have come at its own time, as in a file


class Joiner:
    def __init__(self, spec: JoinSpec) -> None:
        self.spec = spec
        self.ledger = Ledger(2 * spec.limit)
        self.state = state = np.zeros(1, rules.STATE)[0]
        state["wait_ms"], state["keep_ms"] = spec.wait_ms, spec.wait_ms + spec.grace_ms
        state["default"], state["by_prediction"], state["limit"] = (
            spec.default,
            spec.by_prediction,
            spec.limit,
        )
        state["first"], state["end"], state["saved_end"], state["settled_ms"] = 1, 1, 1, NEVER
        state["forgotten_prediction_ms"] = state["forgotten_label_ms"] = NEVER
        self.delays = np.zeros(len(rules.DELAY_EDGES_MS) + 1, np.int64)
        self.patched: list[Array] = []  # rows before `saved_end` that changed
        self._earliest = np.zeros(len(self.ledger.rows) >> expiry.PAGE_BITS, np.int64)
        self._found = np.empty(rules.MAX_LABELS + rules.MAX_PREDICTIONS, np.int64)

    @property
    def unsaved_rows(self) -> int:
        return int(self.state["end"] - self.state["saved_end"])

    def counters(self) -> dict[str, int]:
        return {name: int(self.state[name]) for name in COUNTERS}

    def add(self, events: Columns, paired: Sink, answered: Sink) -> Array:
        """
        Labels have the columns id, id_more, time, order, written (the Kafka timestamp) and actual.
        Predictions have model, predicted and optional columns in place of actual. Returns the outcomes.
        """
        ledger, state, rows = self.ledger, self.state, self._rows_of(events)
        outcomes, patched = np.empty(events.size, np.int64), np.empty(OUTPUT_ROWS, np.int64)
        ledger.make_room(events.size)
        done = 0
        while done < events.size:
            start, emitted = done, self._fresh_output()
            done = arrivals.add_events(
                state,
                ledger.rows,
                ledger.buckets,
                rows,
                done,
                outcomes,
                self._found,
                emitted,
                patched,
                self.delays,
            )
            if "model" in events:
                self._store_extras(events.take(slice(start, done)), outcomes[start:done] > 0)
            expiry.note_waiting(state, ledger.rows, self._earliest, ledger.end)
            ledger.end = int(state["end"])
            if state["patched"]:
                self.patched.append(patched[: state["patched"]].copy())
            self._deliver(emitted[rules.PAIRS, :, : state["emitted"]], "order", paired)
            self._deliver(emitted[rules.ANSWERS, :, : state["answered"]], "known", answered)
        return outcomes

    def too_late(self, labels: Columns, outcomes: Array) -> Array:
        """Which of the labels just added found no prediction, when some within their reach are forgotten."""
        reach_ms = labels["time"] - self.spec.wait_ms
        late: Array = (reach_ms <= self.state["forgotten_prediction_ms"]) & (outcomes > 0)
        late[late] = self.ledger.rows["marks"][outcomes[late] % len(self.ledger.rows)] & MATCHED == 0
        return late

    @property
    def extras(self) -> list[str]:
        return [name for name in self.ledger.rings if name != "rows"]

    def _store_extras(self, predictions: Columns, stored: Array) -> None:
        ledger = self.ledger
        optional = [
            name
            for name in predictions
            if name in ("score", "weight", DECIDED, UNREADABLE) or name.startswith(SLICE_PREFIX)
        ]
        for name in optional:
            ledger.ring(name, predictions[name].dtype).write(ledger.end, predictions[name][stored])
        for name in self.extras:
            if name not in optional:
                ledger.rings[name].write(ledger.end, np.zeros(stored.sum(), ledger.rings[name].array.dtype))

    def _rows_of(self, events: Columns) -> Array:
        rows = np.empty(events.size, ROW)
        for name in ("id", "id_more", "time", "order"):
            rows[name] = events[name]
        rows["model"] = events.get("model", LABEL)
        rows["value"] = events["predicted" if "model" in events else "actual"]
        if "doubt" in events:
            rows["value"] |= events["doubt"].astype(np.uint16) << DOUBT_SHIFT
        # An event that is written or read long after its own time is kept as long as a punctual one.
        late_ms = np.maximum(events["written"], self.state["settled_ms"]) - events["time"]
        rows["marks"] = 0 if self.spec.punctual else (late_ms // 1000).clip(0, (1 << 29) - 1) << HOLD_SHIFT
        return rows

    def advance(self, read_until_ms: int, paired: Sink) -> None:
        """Every input has been read up to this time."""
        ledger, state = self.ledger, self.state
        since_ms = int(state["settled_ms"])
        if read_until_ms <= since_ms:
            return
        state["settled_ms"], finished = read_until_ms, not len(ledger)
        while not finished:
            emitted = self._fresh_output()
            finished = expiry.end_waits(
                state, ledger.rows, ledger.buckets, self._earliest, self._found, emitted, since_ms
            )
            self._deliver(emitted[rules.PAIRS, :, : state["emitted"]], "order", paired)
        while True:
            expiry.forget_rows(state, ledger.rows, ledger.buckets, MAX_MOVED_ROWS)
            expiry.note_waiting(state, ledger.rows, self._earliest, max(ledger.end, int(state["first"])))
            moved, ledger.end = int(state["end"]) - ledger.end, int(state["end"])
            ledger.forget_before(int(state["first"]))
            if moved < MAX_MOVED_ROWS:
                return

    def _fresh_output(self) -> Array:
        self.state["emitted"] = self.state["answered"] = self.state["patched"] = 0
        return np.empty((2, 7, OUTPUT_ROWS), np.int64)

    def _deliver(self, emitted: Array, last_column: str, sink: Sink) -> None:
        if emitted.size:
            places, *columns = emitted.copy()
            pairs = Columns(
                zip(("sign", "model", "predicted", "actual", "time", last_column), columns, strict=True)
            )
            if pairs["actual"].max() > CLASS_MASK:
                pairs["doubt"] = (pairs["actual"] >> DOUBT_SHIFT).astype(np.uint8)
                pairs["actual"] &= CLASS_MASK
            sink(Columns(pairs | self._extras_at(places)))

    def _extras_at(self, places: Array) -> dict[str, Array]:
        return {name: self.ledger.rings[name].array[places] for name in self.extras if name != DECIDED}

    def publish_again(self, predicted: Sink, paired: Sink, answered: Sink) -> None:
        """The remembered predictions, with the pairs and answers that they have now."""
        ledger, state = self.ledger, self.state
        for start in range(ledger.first, ledger.end, OUTPUT_ROWS):
            emitted, standing = self._fresh_output(), np.empty(min(OUTPUT_ROWS, ledger.end - start), np.bool_)
            remembered.emit_again(state, ledger.rows, ledger.buckets, start, standing, self._found, emitted)
            if len(places := (start + np.flatnonzero(standing)) % len(ledger.rows)):
                rows = ledger.rows[places]
                columns = {
                    "time": rows["time"],
                    "model": rows["model"],
                    "predicted": rows["value"] & CLASS_MASK,
                }
                wide = {name: column.astype(np.int64) for name, column in columns.items()}
                predicted(Columns(wide | self._extras_at(places)))
            self._deliver(emitted[rules.PAIRS, :, : state["emitted"]], "order", paired)
            self._deliver(emitted[rules.ANSWERS, :, : state["answered"]], "known", answered)

    def reindex(self) -> None:
        """After saved rows and `state` have been put back."""
        self.ledger.reindex()
        expiry.note_waiting(self.state, self.ledger.rows, self._earliest, self.ledger.first)

    def recount_pending(self) -> None:
        """For rows that were saved when an event that came late was given up on at once."""
        counted = expiry.count_pending(self.state, self.ledger.rows)
        names = ("pending", "expired"), ("waiting_labels", "unmatched_labels")
        for count, (pending, given_up) in zip(counted, names, strict=True):
            self.state[given_up] -= count - self.state[pending]
            self.state[pending] = count

    def codes_in_use(self, ring: str, field: str | None = None) -> set[int]:
        seen = np.zeros(1 << 16, np.bool_)
        for span in self.ledger.rings[ring].spans(self.ledger.first, self.ledger.end):
            _note_codes(span[field] if field else span, seen)
        codes = np.flatnonzero(seen)
        return set((codes & CLASS_MASK if field == "value" else codes).tolist())


@kernel
def _note_codes(codes: Array, seen: Array) -> None:
    for code in codes:
        seen[code] = True
