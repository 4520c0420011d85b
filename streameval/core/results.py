"""From a snapshot of counts to every figure of each model and window."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from streameval.core import keys
from streameval.core.columns import runs
from streameval.core.confusion import Cells, Confusion, Figures
from streameval.core.keys import ALL_LABELS, OTHER, POSITIVE, Kind
from streameval.core.snapshot import Snapshot
from streameval.core.tally import Tally

MAX_CONFUSION_CLASSES = 20
MAX_REJECTED_SHARE = 0.05


@dataclass
class Result:
    """One model version in one window. Figures are keyed by metric name."""

    model: str
    version: str
    window: str
    figures: Figures = field(default_factory=dict)
    classes: dict[str, Figures] = field(default_factory=dict)
    confusion: dict[tuple[str, str], float] = field(default_factory=dict)  # by actual and predicted
    withheld: str | None = None  # why the ratios are missing


def results(snapshot: Snapshot) -> Iterator[Result]:
    # Before any model is known, one without a name shows that the windows are empty.
    models = sorted(snapshot.models.items(), key=lambda item: item[1]) or [(-1, ("", ""))]
    sums = {window: _by_model(tally) for window, tally in snapshot.windows.items()}
    for code, (model, version) in models:
        for window, by_model in sums.items():
            result = Result(model, version, window, withheld=_withheld(snapshot, by_model, code))
            yield _score(result, by_model[code], snapshot)


def _by_model(tally: Tally) -> dict[int, dict[int, Cells]]:
    sums: dict[int, dict[int, Cells]] = defaultdict(lambda: defaultdict(dict))
    cells = list(zip(keys.first_of(tally.keys).tolist(), keys.second_of(tally.keys).tolist(), strict=True))
    amounts = tally.amounts.clip(0).tolist()
    for prefix, rows in runs(tally.keys >> keys.KIND_SHIFT):
        sums[prefix >> 4][prefix & 0xF] = dict(zip(cells[rows], amounts[rows], strict=True))
    return sums


def _withheld(snapshot: Snapshot, by_model: dict[int, dict[int, Cells]], model: int) -> str | None:
    if snapshot.refilling:
        return "the window is still being refilled from Kafka"
    for sums in (by_model[model], by_model[ALL_LABELS]):
        rejected = sum(sums[Kind.REJECTED].values())
        accepted = sum(amount for (actual, _), amount in sums[Kind.CONFUSION].items() if actual != OTHER)
        if rejected > MAX_REJECTED_SHARE * (accepted + rejected):
            return "more than 5% of the window's events were rejected for their class"
    return None


def _score(result: Result, sums: dict[int, Cells], snapshot: Snapshot) -> Result:
    cells = sums[Kind.CONFUSION]
    confusion = Confusion(cells, snapshot.binary)
    result.figures = {
        "window_pairs": confusion.total,
        "window_coverage": snapshot.coverage.get(result.window),
    }
    result.figures |= _unless(result.withheld, confusion.figures())
    for code in [POSITIVE] if snapshot.binary else confusion.classes:
        one = confusion.classes[code]
        ratios = {} if snapshot.binary else one.ratios() | one.intervals()
        named = {f"class_{name}": value for name, value in ratios.items()}
        result.classes[snapshot.classes[code]] = one.counts() | _unless(result.withheld, named)
    if len(confusion.classes) <= MAX_CONFUSION_CLASSES and not any(OTHER in cell for cell in cells):
        result.confusion = {
            (snapshot.classes[actual], snapshot.classes[predicted]): cells.get((actual, predicted), 0)
            for actual in confusion.classes
            for predicted in confusion.classes
        }
    return result


def _unless(withheld: str | None, figures: Figures) -> Figures:
    return dict.fromkeys(figures) if withheld else figures
