"""The binary task's figures and metric names. The headline figures are those of the positive class."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar

from streameval.config import MonitorConfig
from streameval.core.figures.confusion import Confusion, Figures, Matrix, Outcomes, f1_interval, ratio
from streameval.core.figures.metric import QUALITY, metrics_with
from streameval.core.figures.score_bins import score_bins
from streameval.core.saving import Json
from streameval.core.sums.lookup import Sums
from streameval.core.sums.table import SumTable
from streameval.core.sums.tally import Tally
from streameval.core.tasks.binary.classes import BinaryClassCoder
from streameval.core.tasks.binary.columns import ScoreColumns
from streameval.core.tasks.binary.evidence import of_scores
from streameval.core.tasks.binary.scores import ScoreSums, score_bands, score_figures
from streameval.core.tasks.binary.thresholds import decide_again
from streameval.core.tasks.task import Scored, Task
from streameval.core.withholding.evidence import Evidence, Models
from streameval.core.withholding.views import View
from streameval.kernels.arrays import Array
from streameval.normalise.codes import NEGATIVE, POSITIVE
from streameval.normalise.columns import Columns


class BinaryTask(Task):
    metrics: ClassVar = {
        **metrics_with(
            QUALITY,
            specificity="Recall of the negative class (binary).",
            roc_auc="Area under the ROC curve.",
            average_precision="Average precision over all thresholds.",
            log_loss="Mean log loss of the scores.",
            brier_score="Mean squared error of the scores.",
            calibration_error="Expected calibration error over ten bins of equal width.",
            score_shift="Population stability index of the window's scores against earlier ones.",
            best_f1_threshold="The threshold with the highest F1.",
        ),
        **metrics_with(
            (*QUALITY, "threshold"),
            threshold_precision="Precision if scores at or above the threshold were positive.",
            threshold_recall="Recall if scores at or above the threshold were positive.",
            threshold_f1="F1 if scores at or above the threshold were positive.",
        ),
    }
    headline_classes = (POSITIVE,)
    usual_class = NEGATIVE
    fixed_class_codes = True
    score_figures = (
        *("roc_auc", "average_precision", "log_loss"),
        *("brier_score", "calibration_error", "best_f1_threshold", "score_shift"),
    )

    def __init__(self, config: MonitorConfig) -> None:
        super().__init__(config)
        self.classes, self.columns = BinaryClassCoder(config), ScoreColumns(config)
        self._scores = ScoreSums(score_bins(*config.score_range), config.score_thresholds)

    def add_sums(self, table: SumTable, times: Array, pairs: Columns, model: Array, amounts: Array) -> None:
        if "score" in pairs:
            self._scores.add(table, times, pairs, model, amounts)

    def score_bands(self, predictions: Columns, count: int) -> Array | int:
        return (
            score_bands(predictions["score"], count, *self._config.score_range)
            if "score" in predictions
            else 0
        )

    def threshold_codes(self) -> dict[float, int | None]:
        return self._scores.threshold_codes()

    def evidence(
        self, views: list[View], history: list[Tally], models: Models
    ) -> Callable[[View, int], Iterable[Evidence]]:
        return partial(of_scores, bins=self._scores.bins)

    def reports(self, classes: Array) -> Array:
        reported: Array = classes == POSITIVE
        return reported

    def confusion(self, cells: Matrix, squares: Matrix | None = None) -> Confusion:
        return Confusion(cells, (NEGATIVE, POSITIVE), squares)

    def headline(self, confusion: Confusion) -> Figures:
        return confusion.accuracy() | confusion.classes[POSITIVE].ratios()

    def further_figures(self, confusion: Confusion) -> Figures:
        positive = confusion.classes[POSITIVE]
        return confusion.intervals(POSITIVE) | {"specificity": ratio(positive.tn, positive.tn + positive.fp)}

    def estimable(self, right: Array, wrong: Array) -> Figures:
        (tp, tn), (fp, fn) = right.tolist(), wrong.tolist()
        return super().estimable(right, wrong) | Outcomes(tp, fp, fn, tn).ratios()

    def scored(
        self, sums: Sums, model: int, thresholds: dict[float, int | None], mean_weight: float
    ) -> Scored | None:
        return score_figures(sums, model, self._scores.bins, thresholds, mean_weight)

    def successes(self, confusion: Confusion) -> float:
        """Slices are ranked by F1."""
        return confusion.classes[POSITIVE].tp

    def at_best(self, classes: list[Figures], effect: float) -> float | None:
        return f1_interval(classes[0], effect)["f1_upper"]

    def adapt_remembered(self, chunks: list[Columns], old_settings: Json) -> None:
        if (old_threshold := old_settings.get("threshold", 0.5)) != self._config.score_threshold:
            decide_again(chunks, old_threshold, self._config)

    def save(self) -> Json:
        return self._scores.save()

    def restore(self, saved: Json, saved_ms: int) -> None:
        self._scores.restore(saved, saved_ms)
