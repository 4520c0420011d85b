import re
from pathlib import Path

from streameval.outputs.catalogue import METRICS, PREFIX
from tests.support.driver import Driver, pair
from tests.support.late_run import LateRun
from tests.support.late_world import PROMPTLY, all_labelled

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
    exported = {}
    for task in ("binary", "multiclass"):
        events = [pair(label, guess, score=0.7, region="eu") for label, guess in ((1, 1), (0, 0), (1, 0))]
        driver = (
            Driver(task=task, slices={"region": "region"}).feed(*events * 70).advance(7200).feed(*events * 70)
        )
        for sample in driver.scrape().where(window="1h").samples:
            exported[sample.name.removeprefix(PREFIX)] = set(sample.labels)
        for sample in driver.scrape(refilling=True).where(window="1h").samples:
            exported[sample.name.removeprefix(PREFIX)] = set(sample.labels)
        result = driver.result()
        assert set(result.figures).union(*result.classes.values()) <= exported.keys()
    run = LateRun(all_labelled(3000, "1h", **PROMPTLY), encoded=True)
    for day in (0.003, 0.2):  # provisional, and then estimated
        for sample in run.until(day).driver.scrape().where(window="1h").samples:
            exported[sample.name.removeprefix(PREFIX)] = set(sample.labels)
    quality = {name: set(one.labels) for name, one in METRICS.items() if {"window", "model"} <= {*one.labels}}
    assert exported == quality
