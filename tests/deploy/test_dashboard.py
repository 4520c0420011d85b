import re

import pytest

from streameval.outputs.catalogue import METRICS, PREFIX
from tests.support.alerting import DASHBOARD, panels, query_variables, recorded


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # the SDK's builder of classic dashboards
def test_the_committed_json_is_what_the_builder_makes():
    from deploy.grafana.build_dashboard import render

    assert DASHBOARD.read_text() == render(), "run: python -m deploy.grafana.build_dashboard"


def test_queries_name_only_metrics_and_labels_that_exist():
    queries = [target["expr"] for panel in panels() for target in panel["targets"]]
    records = recorded()
    for query in [*queries, *query_variables().values()]:
        derived = set(re.findall(rf"\w+:{PREFIX}[\w:]+", query))
        assert derived <= records
        selectors = re.findall(rf"(?<!:){PREFIX}(\w+)(\{{.*?\}})?", query)
        assert selectors or derived, query
        for name, matchers in selectors:
            labels = METRICS[name.removesuffix("_bucket")].labels
            assert set(re.findall(r"(\w+)=", matchers)) <= set(labels), query


def test_an_undefined_figure_does_not_keep_its_last_value():
    stats = [panel for panel in panels() if panel["type"] == "stat"]
    assert {"Accuracy", "Precision", "Recall", "F1"} <= {panel["title"] for panel in stats}
    assert all(target["instant"] and not target["range"] for panel in stats for target in panel["targets"])


def test_an_estimate_cannot_be_taken_for_a_measurement():
    for panel in panels():
        estimated = panel["title"].startswith("Estimated ")
        assert any("estimated_" in target["expr"] for target in panel["targets"]) == estimated
        assert ("purple" in str(panel["fieldConfig"])) == estimated
        assert ("'fill': 'dash'" in str(panel["fieldConfig"])) == (
            estimated and panel["type"] == "timeseries"
        )


def test_it_can_be_narrowed_to_one_window_of_one_version():
    assert list(query_variables()) == ["monitor", "model", "version", "window"]


def test_panels_fit_the_grid_without_overlap():
    cells = [
        (x, y)
        for place in (panel["gridPos"] for panel in panels())
        for x in range(place["x"], place["x"] + place["w"])
        for y in range(place["y"], place["y"] + place["h"])
    ]
    assert len(cells) == len(set(cells))
    assert max(x for x, _ in cells) < 24
