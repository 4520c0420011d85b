"""One class out of many for each event. The headline figures are macro averages over the classes."""

from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.figures.confusion import Confusion, Figures, prefixed, total_of, wilson
from streameval.core.figures.metric import CLASS, QUALITY, interval_metrics, metrics_with
from streameval.core.losses import causes
from streameval.core.saving import Json
from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.sums.tally import Tally
from streameval.core.tasks.task import Task
from streameval.core.withholding.evidence import Evidence, Models
from streameval.core.withholding.views import View
from streameval.normalise.classes import ClassCoder
from streameval.normalise.codes import OTHER


class MulticlassTask(Task):
    metrics: ClassVar = {
        **metrics_with(
            QUALITY,
            weighted_precision="Precision averaged over classes by their support (multiclass).",
            weighted_recall="Recall averaged over classes by their support (multiclass).",
            weighted_f1="F1 averaged over classes by their support (multiclass).",
        ),
        **metrics_with(
            CLASS,
            class_precision="Precision of one class (multiclass).",
            class_recall="Recall of one class (multiclass).",
            class_f1="F1 of one class (multiclass).",
        ),
        **interval_metrics(CLASS, "class_precision", "class_recall"),
        **metrics_with(
            (*QUALITY, "actual", "predicted"),
            confusion="A cell of the confusion matrix (multiclass, to 20 classes).",
        ),
    }

    def __init__(self, config: MonitorConfig) -> None:
        super().__init__(config)
        self.classes = ClassCoder(config, {name: code for code, name in enumerate(config.classes or ())})
        self._shared_a_class: list[str] = []  # the models whose two sides ever did, oldest first

    def evidence(
        self, views: list[View], history: list[Tally], models: Models
    ) -> Callable[[View, int], Iterable[Evidence]]:
        known = set(self._shared_a_class)
        if unproven := {code for code, (name, _) in models.items() if name not in known}:
            tallies = [*(view.total for view in views), *history]
            new = {models[code][0] for code in _sharing_a_class(tallies) & unproven}
            self._shared_a_class = [*self._shared_a_class, *sorted(new)][-2 * self._config.limits.models :]
            unproven = {code for code in unproven if models[code][0] not in new}
        return lambda view, model: _no_shared_class(view, views, model) if model in unproven else ()

    def headline(self, confusion: Confusion) -> Figures:
        return confusion.accuracy() | confusion.averages(by_support=False)

    def further_figures(self, confusion: Confusion) -> Figures:
        return prefixed("weighted", confusion.averages(by_support=True))

    def class_figures(self, confusion: Confusion, code: int) -> Figures:
        return prefixed("class", confusion.classes[code].ratios() | confusion.intervals(code))

    def title(self, figure: str) -> str:
        return f"{figure} (macro)" if figure in ("precision", "recall", "f1") else figure

    def successes(self, confusion: Confusion) -> float:
        """Slices are ranked by accuracy."""
        return confusion.right

    def at_best(self, classes: list[Figures], effect: float) -> float | None:
        right, wrong = total_of(classes, "true_positives"), total_of(classes, "false_negatives")
        return wilson("accuracy", right, wrong, effect)["accuracy_upper"]

    def save(self) -> Json:
        return {"shared_a_class": self._shared_a_class}

    def restore(self, saved: Json, saved_ms: int) -> None:
        self._shared_a_class = saved["shared_a_class"]


def _sharing_a_class(tallies: list[Tally]) -> set[int]:
    held = np.concatenate([tally.keys for tally in tallies])
    cells = held[keys.kind_of(held) == Kind.CONFUSION]
    actual, predicted = (keys.model_of(cells) << 16 | side(cells) for side in (keys.first_of, keys.second_of))
    both = np.intersect1d(actual, predicted)
    return set((both[both & 0xFFFF != OTHER] >> 16).tolist())


def _no_shared_class(view: View, every: list[View], model: int) -> Iterator[Evidence]:
    pairs = view.pairs.get(model, 0)
    yield Evidence(causes.NO_SHARED_CLASS, pairs, pairs, max(other.pairs.get(model, 0) for other in every))
