"""The base class of tasks: what each must provide, and the defaults for the rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import ClassVar, NamedTuple

from streameval.config import MonitorConfig
from streameval.core.figures.confusion import Confusion, Figures, Matrix, Outcomes, ratio
from streameval.core.figures.curves import Curve
from streameval.core.figures.metric import MetricSpec
from streameval.core.saving import Json
from streameval.core.sums.lookup import Sums
from streameval.core.sums.table import SumTable
from streameval.core.sums.tally import Tally
from streameval.core.withholding.evidence import Evidence, Models
from streameval.core.withholding.views import View
from streameval.kernels.arrays import Array
from streameval.normalise.classes import ClassCoder
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import Columns
from streameval.normalise.predictions import TaskColumns


class Scored(NamedTuple):
    """What one window's scores give."""

    figures: Figures
    thresholds: dict[float, Outcomes]
    curve: Curve


class Task(ABC):
    """Each monitor has its own. Snapshots share it, so the methods that give figures read no state."""

    metrics: ClassVar[dict[str, MetricSpec]]  # beyond those that every task has
    # Their own figures are the headline. Other classes are detail, which `limits.series` may cut.
    headline_classes: ClassVar[tuple[int, ...]] = ()
    usual_class: ClassVar[int | None] = None  # most pairs have it on both sides
    fixed_class_codes: ClassVar[bool] = False  # they mean the same in every shard, whatever their names
    score_figures: ClassVar[tuple[str, ...]] = ()  # the names of those that need scores

    classes: ClassCoder
    columns: TaskColumns = TaskColumns()

    def __init__(self, config: MonitorConfig) -> None:
        self._config = config

    def add_sums(self, table: SumTable, times: Array, pairs: Columns, model: Array, amounts: Array) -> None:
        """Beyond the confusion cells. The arguments are as for `FurtherSums`."""
        return

    def score_bands(self, predictions: Columns, count: int) -> Array | int:
        """For each prediction, the band that its score is in: 1 to `count`, or 0 for none."""
        return 0

    def threshold_codes(self) -> dict[float, int | None]:
        """Each configured threshold, with its code if it has sums of its own."""
        return {}

    @abstractmethod
    def evidence(
        self, views: list[View], history: list[Tally], models: Models
    ) -> Callable[[View, int], Iterable[Evidence]]:
        """For the causes of withholding that only this task has. It is a `TaskEvidence`."""

    def reports(self, classes: Array) -> Array:
        """Which of these class codes have counts and drops of their own."""
        reported: Array = classes != OTHER
        return reported

    def confusion(self, cells: Matrix, squares: Matrix | None = None) -> Confusion:
        return Confusion(cells, squares=squares)

    @abstractmethod
    def headline(self, confusion: Confusion) -> Figures:
        """Accuracy, precision, recall and F1."""

    @abstractmethod
    def further_figures(self, confusion: Confusion) -> Figures:
        """Beyond the headline and those that every task has."""

    def estimable(self, right: Array, wrong: Array) -> Figures:
        """The figures that follow from the predictions of each headline class, and then of all others."""
        return {"accuracy": ratio(float(right.sum()), float(right.sum() + wrong.sum()))}

    def class_figures(self, confusion: Confusion, code: int) -> Figures:
        """Beyond the class's counts."""
        return {}

    def scored(
        self, sums: Sums, model: int, thresholds: dict[float, int | None], mean_weight: float
    ) -> Scored | None:
        return None

    def title(self, figure: str) -> str:
        """In a report."""
        return figure

    @abstractmethod
    def successes(self, confusion: Confusion) -> float:
        """The pairs that raise the figure by which slices are ranked. Every mistake lowers it."""

    @abstractmethod
    def at_best(self, classes: list[Figures], effect: float) -> float | None:
        """The upper end of that figure's interval, from the counts of a slice's classes."""

    def adapt_remembered(self, chunks: list[Columns], old_settings: Json) -> None:
        """Change, in place, a join's remembered events that were read under other settings."""
        return

    @abstractmethod
    def save(self) -> Json: ...

    @abstractmethod
    def restore(self, saved: Json, saved_ms: int) -> None: ...
