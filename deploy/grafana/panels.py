"""The kinds of panel that the dashboard's rows are made of."""

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models.common import BigValueColorMode, BigValueGraphMode, DataSourceRef
from grafana_foundation_sdk.models.dashboard import (
    DataTransformerConfig,
    DynamicConfigValue,
    FieldColorModeId,
)
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

DATASOURCE = DataSourceRef("prometheus", "${datasource}")
RATIO = "percentunit"
WIDTH = 24  # of Grafana's grid

Queries = dict[str, str]  # each expression with its legend


def _panel(panel, title: str, about: str, queries: Queries, unit: str, instant: bool):
    for index, (expression, legend) in enumerate(queries.items()):
        query = prometheus.Dataquery().ref_id(chr(ord("A") + index)).expr(expression).legend_format(legend)
        panel.with_target(query.instant() if instant else query.range())
    return panel.title(title).description(about).datasource(DATASOURCE).unit(unit)


def number(title: str, about: str, queries: Queries, unit: str = "short") -> stat.Panel:
    """Its queries are instant: over a range, a figure that became undefined would keep its last value."""
    return (
        _panel(stat.Panel(), title, about, queries, unit, instant=True)
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .graph_mode(BigValueGraphMode.NONE)
        .color_mode(BigValueColorMode.NONE)
        .no_value("No data")
        .height(4)
    )


def graph(title: str, about: str, queries: Queries, unit: str = "short") -> timeseries.Panel:
    panel = (
        _panel(timeseries.Panel(), title, about, queries, unit, instant=False)
        .legend(common.VizLegendOptions().show_legend(True))
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC))
        .span_nulls(False)
        .min(0)
        .height(8)
    )
    return panel.max(1) if unit == RATIO else panel


def graph_with_bounds(title: str, about: str, queries: Queries) -> timeseries.Panel:
    """Every query after the first is a bound, and is dotted. Dashes are kept for estimates."""
    panel = graph(title, about, queries, RATIO)
    dotted = DynamicConfigValue("custom.lineStyle", {"fill": "dot", "dash": [0, 6]})
    for target in panel.build().targets[1:]:
        panel.override_by_query(target.ref_id, [dotted])
    return panel


def estimated_number(title: str, about: str, queries: Queries) -> stat.Panel:
    return number(title, about, queries, RATIO).color_mode(BigValueColorMode.VALUE).color_scheme(_purple())


def estimated_graph(title: str, about: str, queries: Queries) -> timeseries.Panel:
    """The estimate is a heavy dashed line. Every query after the first is a bound, and is thin."""
    panel = graph_with_bounds(title, about, queries).color_scheme(_purple())
    dashed = DynamicConfigValue("custom.lineStyle", {"fill": "dash", "dash": [10, 10]})
    return panel.override_by_query("A", [dashed, DynamicConfigValue("custom.lineWidth", 3)])


def _purple() -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(FieldColorModeId.SHADES).fixed_color("purple")


def matrix(title: str, about: str, expression: str, rows: str, columns: str) -> table.Panel:
    query = prometheus.Dataquery().ref_id("A").expr(expression).instant().format(PromQueryFormat.TABLE)
    pivot = {"rowField": rows, "columnField": columns, "valueField": "Value"}
    return (
        _panel(table.Panel(), title, about, {}, "none", instant=True)
        .with_target(query)
        .with_transformation(DataTransformerConfig(id_val="groupingToMatrix", options=pivot))
        .height(8)
    )
