"""`python -m deploy.grafana.build_dashboard` rewrites the dashboard that compose and the chart share."""

from itertools import count
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard, DatasourceVariable, QueryVariable, Row
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    VariableOption,
    VariableRefresh,
    VariableSort,
)

from deploy.grafana.panels import DATASOURCE, WIDTH
from deploy.grafana.queries import MONITOR, series
from deploy.grafana.rows import ROWS

PATH = Path(__file__).parents[1] / "helm/streameval/files/dashboard.json"


def _one_of(label: str, selector: str) -> QueryVariable:
    return (
        QueryVariable(label)
        .label(label.title())
        .datasource(DATASOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(VariableSort.NATURAL_ASC)
    )


def _any_of(label: str, selector: str) -> QueryVariable:
    """All is `.*`, which also matches events that name no model or version."""
    everything = VariableOption(selected=True, text="All", value="$__all")
    return _one_of(label, selector).multi(True).include_all(True).all_value(".*").current(everything)


def render() -> str:
    dashboard = (
        Dashboard("streameval")
        .uid("streameval")
        .tags(["streameval"])
        .time("now-30m", "now")
        .refresh("10s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(_one_of("monitor", "streameval_ready"))
        .with_variable(_any_of("model", series("window_pairs")))
        .with_variable(_any_of("version", series("window_pairs", f'{MONITOR}, model=~"$model"')))
        .with_variable(_one_of("window", series("window_pairs")))
    )
    ids = count(1)
    for title, lines in ROWS.items():
        dashboard.with_row(Row(title).id(next(ids)))
        for line in lines():
            for panel in line:
                dashboard.with_panel(panel.id(next(ids)).span(WIDTH // len(line)))
    return JSONEncoder(sort_keys=True, indent=2).encode(dashboard.build()) + "\n"


if __name__ == "__main__":
    PATH.write_text(render())
