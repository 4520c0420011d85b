"""
Defines an accumulator: something that listens to a monitor's predictions and pairs, and keeps counts.

To count something new, subclass `Accumulator`, override what concerns you, and add it to the list in
`Counts`. Checkpoints, idle models and the release of names then need nothing more.
"""

from collections.abc import Iterable
from typing import ClassVar

from streameval.core.saving import Archive, Json
from streameval.core.sums.tally import Tally
from streameval.normalise.columns import Columns
from streameval.normalise.intake import Intake


class Accumulator:
    """No event's time is after `now_ms`. The columns of predictions and pairs are described at `Columns`."""

    name: ClassVar[str]  # its key in a checkpoint

    def add_predictions(self, predictions: Columns, now_ms: int) -> None:
        """
        Predictions as they are read, labelled or not. Those with the class OTHER were rejected.

        A join leaves out the repeats of an id.
        """

    def add_pairs(self, pairs: Columns, now_ms: int) -> None:
        """Pairs as they are made. A correction takes a pair out by sending it again with the sign -1."""

    def add_answers(self, answers: Columns, now_ms: int) -> None:
        """A join's labels as they are read, each with its prediction. They are signed as pairs are."""

    def add_intake(self, intake: Intake, now_ms: int) -> None:
        """What became of each event of a batch, rejected ones included."""

    def bring_up_to(self, now_ms: int) -> None:
        """Finish any work that was put off, and let go of what is too old. It is about to be read."""

    def forget(self, models: list[int]) -> None:
        """These have gone idle, and their codes will be used again."""

    def held(self) -> Iterable[Tally]:
        """The sums whose classes and slice values must keep their codes."""
        return ()

    def keep_only(self, classes: list[int], slice_values: list[int]) -> None:
        """All other codes have been released. Sums that have them and were not `held` must go."""

    def save(self, archive: Archive) -> Json:
        raise NotImplementedError

    def restore(self, saved: Json, archive: Archive) -> None:
        """Fill a new accumulator from what `save` returned, perhaps under another config."""
        raise NotImplementedError
