"""
Runs a monitor's join: it sets it up from the config, feeds it inherited events, and saves it.

`Joiner` pairs rows by id. This passes on what comes out, and tells `Losses` what came too late.
"""

import math
from collections.abc import Iterator

from streameval.config import MonitorConfig
from streameval.core.cohorts.maturing import Labelling
from streameval.core.join import arrivals, rules
from streameval.core.join.inheritance import Inheritance
from streameval.core.join.joiner import Joiner, JoinSpec, Sink
from streameval.core.join.recoding import recoded
from streameval.core.join.segments import Segments
from streameval.core.losses.record import Losses
from streameval.core.saving import Archive, Json
from streameval.decode.batch import Fault, Side
from streameval.decode.reasons import Reason
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import Columns
from streameval.normalise.normaliser import Normaliser
from streameval.sources.records import Gap


class Pairing:
    def __init__(
        self, config: MonitorConfig, normaliser: Normaliser, usual_class: int | None, file_wait_ms: int | None
    ) -> None:
        """`file_wait_ms` is as for `Monitor`."""
        assert config.labels
        self._normaliser = normaliser
        labels, default = config.labels, rules.NO_DEFAULT
        if labels.default == "$prediction":
            default = rules.AS_PREDICTED
        elif labels.default is not None:
            default = normaliser.classes.code_of_default(labels.default)
        by_prediction = labels.time_by == "prediction"
        wait_ms = file_wait_ms or labels.wait_ms
        self.joiner = Joiner(
            JoinSpec(wait_ms, labels.grace_ms, config.limits.ids, default, by_prediction, bool(file_wait_ms))
        )
        self.losses = Losses(self.joiner, default if default >= 0 else usual_class)
        self.inheritances: list[Inheritance] = []
        self._segments: Segments | None = None

    def add(self, side: Side, events: Columns, predicted: Sink, paired: Sink, answered: Sink) -> list[Fault]:
        """Events of the class OTHER have been rejected already, and join only to mark their pairs."""
        if side is Side.LABEL and not self.losses.defaults:
            events = events.where(events["actual"] != OTHER)
        sound = events["actual" if side is Side.LABEL else "predicted"] != OTHER
        outcomes = self.joiner.add(events, paired, answered)
        if side is Side.LABEL:
            self.losses.add_late_labels(events["time"], self.joiner.too_late(events, outcomes))
        else:
            predicted(events.where((outcomes > 0) & (outcomes != arrivals.REPLACEMENT)))
        causes = {
            arrivals.OVER_LIMIT: f"past the limit of {self.joiner.spec.limit:,} remembered ids. Shorten "
            "`labels.wait`, lower `labels.sample`, or raise `limits.ids`",
            arrivals.CROWDED: "hundreds of events share its id. Does the id field hold something else?",
        }
        rows = events.get("row", outcomes)
        refused = {cause: rows[(outcomes == outcome) & sound] for outcome, cause in causes.items()}
        return [Fault(Reason.ID_LIMIT, rows, cause) for cause, rows in refused.items() if len(rows)]

    def labelling(self, uneven_since_ms: int) -> Labelling:
        spec, state, losses = self.joiner.spec, self.joiner.state, self.losses
        return Labelling(
            spec.wait_ms,
            spec.default,
            spec.by_prediction,
            losses.usual_class,
            int(state["settled_ms"]),
            uneven_since_ms,
            losses.of_side(Side.PREDICTION),
            losses.of_side(Side.LABEL),
            int(state["unmatched_labels"] + state["waiting_labels"]),
            float(state["delay_ms"] / state["labelled"]) if state["labelled"] else math.inf,
        )

    def note_read(self, predictions: Columns) -> None:
        """These came from Kafka, so inherited copies of them must not join."""
        for inheritance in self.inheritances:
            inheritance.note_read(predictions, int(self.joiner.state["keep_ms"]))

    def take_inherited(self, until_ms: int) -> Iterator[tuple[Side, Columns]]:
        """The inherited events that are due to join by that time."""
        for inheritance in self.inheritances:
            for events in inheritance.take_due(until_ms):
                predictions, labels = recoded(events, inheritance, self._normaliser)
                yield from ((Side.LABEL, labels), (Side.PREDICTION, predictions))
        self.inheritances = [one for one in self.inheritances if one.chunks or one.read_until_ms > until_ms]

    def still_missing(self, side: Side, gap: Gap) -> list[Gap]:
        """The parts of a gap in Kafka that no inherited events make up for."""
        parts = [gap]
        for inheritance in self.inheritances:
            parts = [rest for part in parts for rest in inheritance.still_missing(side, part)]
        return parts

    def add_codes_in_use(self, models: set[int], classes: set[int], slice_values: set[int]) -> None:
        """Remembered ids are searched only for a kind of name that would otherwise lose one."""
        joiner, normaliser = self.joiner, self._normaliser
        if normaliser.models.by_code().keys() - models:
            models |= joiner.codes_in_use("rows", "model")
        if normaliser.classes.releasable() - classes:
            classes |= joiner.codes_in_use("rows", "value") | {joiner.spec.default}
        if normaliser.slices.names().keys() - slice_values:
            for ring in joiner.ledger.rings.keys() & {one.column for one in normaliser.slices.slices}:
                slice_values |= joiner.codes_in_use(ring)

    def save(self, archive: Archive) -> Json:
        if not self._segments or self._segments.archive is not archive:  # a new archive has none of the rows
            self._segments = Segments(self.joiner, archive)
        return self._segments.save() | {"inheritances": [one.save(archive) for one in self.inheritances]}

    def mark_saved(self, saved: Json) -> None:
        assert self._segments
        self._segments.mark_saved(saved)

    def restore(self, saved: Json, archive: Archive) -> None:
        self._segments = Segments(self.joiner, archive)
        self._segments.restore(saved, [one.column for one in self._normaliser.slices.slices])
        self.inheritances = [Inheritance.restored(one, archive) for one in saved["inheritances"]]
