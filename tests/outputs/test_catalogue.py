import re
from pathlib import Path

from streameval.outputs.catalogue import METRICS, PREFIX
from tests.support.driver import Driver, pair

PAGE = Path(__file__).parents[2] / "docs" / "metrics.md"


def documented_names() -> set[str]:
    """Names in the first column of tables headed `name` or `metric`, and prefixed names in any row."""
    names, lists_metrics = set(), None
    for line in PAGE.read_text(encoding="utf-8").splitlines():
        if not line.startswith("|"):
            lists_metrics = None
            continue
        first = line.split("|")[1].strip().lower()
        if lists_metrics is None:
            lists_metrics = first in ("name", "names", "metric", "metrics")
        names.update(re.findall(rf"`{PREFIX}(\w+)[`{{]", line))
        if lists_metrics:
            names.update(re.findall(rf"`(?:{PREFIX})?(\w+)[`{{]", first))
    return {name for name in names if not name.startswith("process_")}


def test_the_docs_list_exactly_the_catalogue():
    assert documented_names() == set(METRICS)


def test_every_quality_figure_is_exported_with_its_labels():
    exported, computed = {}, {"confusion"}
    for task in ("binary", "multiclass"):
        driver = Driver(task=task).feed(pair(1, 1), pair(0, 0), pair(1, 0))
        result = driver.result()
        computed.update(result.figures, *result.classes.values())
        for sample in driver.scrape().where(window="1h").samples:
            exported[sample.name.removeprefix(PREFIX)] = set(sample.labels)
    assert exported == {name: set(one.labels) for name, one in METRICS.items() if "window" in one.labels}
    assert exported.keys() == computed
