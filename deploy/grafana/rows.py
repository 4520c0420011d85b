"""What the dashboard shows. A row is a list of lines, and a line's panels share the width."""

from deploy.grafana.panels import (
    RATIO,
    estimated_graph,
    estimated_number,
    graph,
    graph_with_bounds,
    matrix,
    number,
)
from deploy.grafana.queries import (
    MODEL,
    MODEL_OR_UNNAMED,
    MONITOR,
    REPLICA,
    fleet,
    of_each_replica,
    of_one_copy,
    of_sole_replica,
    per_second,
    series,
)

BY_MODEL = "{{model}} {{version}}"
BY_CLASS = BY_MODEL + " class {{class}}"
BY_REPLICA = "{{instance}} " + BY_MODEL
BY_THRESHOLD = BY_REPLICA + " at {{threshold}}"
BY_SLICE = BY_REPLICA + " {{slice}} = {{value}}"
BY_INSTANCE = "{{instance}}"

FIGURES = ("accuracy", "precision", "recall", "f1")
SLICES_SHOWN = 10
COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")

MEASURED = (
    "Measured, on the pairs completed in the window, whenever their predictions were made. "
    "With `labels.default`, those are the predictions made one `wait` earlier."
)
ESTIMATED = (
    "Not a measurement: what the figure of the predictions made in the window will be once their labels "
    "are in. Needs a join, a time window and enough history. Multiclass has only accuracy."
)


def _figure(name: str) -> str:
    """A daemon that leaves out its class counts still has the figure itself."""
    return f"{fleet(f'{name}:ratio')} or {of_sole_replica(name)}"


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _minimum(name: str) -> dict[str, str]:
    if name not in ("precision", "recall"):
        return {}
    minimum = series(f"alert_min_{name}", f'{MONITOR}, window="$window"')
    return {f"max by (namespace) ({minimum})": f"min_{name}"}


def _figure_over_time(name: str):
    queries = {_figure(name): BY_MODEL}
    if name == "f1":
        return graph("F1", f"{MEASURED} F1 has no interval.", queries, RATIO)
    queries |= {of_sole_replica(f"{name}_{end}"): f"{BY_MODEL} {end}" for end in ("lower", "upper")}
    about = f"{MEASURED} Dotted: the 95% interval. Macro averages and sums of replicas have none."
    return graph_with_bounds(_title(name), about, queries | _minimum(name))


def _estimate_title(name: str) -> str:
    return f"Estimated {'F1' if name == 'f1' else name}"


def _estimate(name: str) -> dict[str, str]:
    return {fleet(f"estimated_{name}:mean"): f"{BY_MODEL} estimated"}


def _estimate_over_time(name: str):
    bounds = {
        fleet(f"estimated_{name}_{end}:mean"): f"{BY_MODEL} estimated {end}" for end in ("lower", "upper")
    }
    about = f"{ESTIMATED} Dotted: the 95% interval, or for a group the mean of its replicas' bounds."
    return estimated_graph(_estimate_title(name), about, _estimate(name) | bounds | _minimum(name))


def _maturity():
    about = (
        "Of the labels that will come for the predictions made in the window, the estimated share that has "
        "come. No data until the labels' delay is known."
    )
    return graph("Maturity", about, {fleet("window_maturity:mean"): BY_MODEL}, RATIO).height(6)


def _provisional():
    place = "namespace, model, version"
    figures, rest = of_each_replica("figure_provisional"), of_each_replica("window_withheld")
    query = f"max by ({place}, figure) ({figures}) or on ({place}) 0 * max by ({place}) ({rest})"
    about = "1 while a measured figure is shown though late labels may be biasing it. The legend names it."
    return graph("Provisional figures", about, {query: BY_MODEL + " {{figure}}"}).height(6)


def _withheld():
    """`window_withheld` gives the line at 0, and is all that an older daemon exports."""
    labels = f'{MODEL_OR_UNNAMED}, window="$window"'
    figures, whole = (of_each_replica(f"{what}_withheld", labels) for what in ("figure", "window"))
    place = "namespace, model, version"
    query = f"max by ({place}, figure, cause) ({figures}) or on ({place}) max by ({place}) ({whole})"
    about = "1 while a figure is left out because it would be wrong. The legend names it and the cause."
    return graph("Withheld figures", about, {query: BY_MODEL + " {{figure}} {{cause}}"}).height(6)


def quality():
    about = "Of the positive class, or the macro average for multiclass. No data means undefined or withheld."
    abouts = dict.fromkeys(FIGURES, about) | {"accuracy": "The share of pairs that are right."}
    lines = []
    for names in (FIGURES[:2], FIGURES[2:]):
        numbers, graphs = [], []
        for name in names:
            numbers += [
                number(_title(name), f"{MEASURED} {abouts[name]}", {_figure(name): BY_MODEL}, RATIO),
                estimated_number(_estimate_title(name), ESTIMATED, _estimate(name)),
            ]
            graphs += [_figure_over_time(name), _estimate_over_time(name)]
        lines += [numbers, graphs]
    return [*lines, [_withheld(), _provisional(), _maturity()]]


def _drop(rate: str):
    levels = {
        series(f"{rate}_{when}_drop", MODEL): f"{BY_INSTANCE} {BY_CLASS} {when}"
        for when in ("before", "since")
    }
    dropped = f"sum by (instance, model, version) ({series(f'{rate}_dropped', MODEL)})"
    return [
        graph(f"{_title(rate)} drops", "Classes that are in a drop.", {dropped: BY_REPLICA}),
        graph(f"{_title(rate)} before and since", "Empty unless there is a drop.", levels, RATIO),
    ]


def _unjudged():
    query = f"{series('drops_unjudged', MODEL_OR_UNNAMED)} or on ({REPLICA}) 0 * {series('ready')}"
    about = "1 while a new drop of that version would go unseen. The legend names the cause."
    return graph("Unjudged versions", about, {query: BY_REPLICA + " {{cause}}"}).height(6)


def _provisional_drops():
    def levels(rate: str) -> str:
        return f"{series(f'{rate}_drop_provisional', MODEL)} or on ({REPLICA}) 0 * {series('ready')}"

    queries = {levels(rate): f"{rate} {BY_REPLICA} {{{{class}}}}" for rate in ("recall", "precision")}
    about = "1 while a drop's two levels may be off, since the delay of the slowest labels is not known yet."
    return graph("Provisional drop levels", about, queries).height(6)


def drops():
    return [[*_drop("recall"), *_drop("precision")], [_unjudged(), _provisional_drops()]]


def predictions():
    early = "Of the predictions made in the window, labelled or not."
    shares = {of_each_replica("predicted_share"): f"{BY_INSTANCE} {BY_CLASS}"}
    shift = "The population stability index against earlier scores. Over 0.25 is usually taken as large."
    shifted = {
        series("predictions_shifted", MODEL): f"{BY_INSTANCE} {BY_CLASS}",
        series("slice_predictions_shifted", MODEL): BY_SLICE + " class {{class}}",
    }
    return [
        [
            graph("Predictions", early, {of_each_replica("window_predictions"): BY_REPLICA}),
            graph("Predicted share", early, shares, RATIO).max(None),
            graph("Score shift", shift, {of_each_replica("score_shift"): BY_REPLICA}),
            graph("Shifted shares", "1 while a predicted share is far from its history.", shifted),
        ]
    ]


def counts():
    pairs = {fleet("window_pairs:sum"): BY_MODEL}
    coverage = {f"min by (namespace, model, version) ({of_each_replica('window_coverage')})": BY_MODEL}
    return [
        [graph(_title(name), MEASURED, {fleet(f"{name}:sum"): BY_CLASS}) for name in COUNTS],
        [
            number("Pairs", "Pairs completed in the window.", pairs),
            number("Coverage", "The share of a time window with no history missing.", coverage, RATIO),
        ],
    ]


def thresholds():
    def at_each(name: str):
        queries = {of_each_replica(f"threshold_{name}"): BY_THRESHOLD}
        return graph(f"{_title(name)} by threshold", "At each of `thresholds`. Needs scores.", queries, RATIO)

    return [[at_each(name) for name in ("precision", "recall", "f1")]]


def scores():
    def figure(name: str, title: str, about: str, unit: str = "none"):
        return graph(title, about, {of_each_replica(name): BY_REPLICA}, unit)

    ranking, probabilities = "Higher is better. Needs scores.", "Lower is better. Needs probabilities."
    best = figure("best_f1_threshold", "Best F1 threshold", "Where F1 would have been highest.")
    return [
        [
            figure("roc_auc", "ROC AUC", ranking, RATIO),
            figure("average_precision", "Average precision", ranking, RATIO),
            best.min(None),  # a margin can be negative
        ],
        [
            figure(name, _title(name), probabilities)
            for name in ("log_loss", "brier_score", "calibration_error")
        ],
    ]


def slices():
    def lowest(name: str):
        queries = {f"bottomk({SLICES_SHOWN}, {of_each_replica(f'slice_{name}')})": BY_SLICE}
        return graph(f"{_title(name)} by slice", f"The {SLICES_SHOWN} lowest at each moment.", queries, RATIO)

    pairs = {of_each_replica("slice_window_pairs"): BY_SLICE}
    coverage = {of_each_replica("slice_coverage"): BY_REPLICA + " {{slice}}"}
    return [
        [lowest(name) for name in FIGURES],
        [
            graph("Pairs by slice", "A figure from few pairs is noisy.", pairs),
            graph("Coverage by slice", "Lower for a slice that was added later.", coverage, RATIO),
        ],
    ]


def _class_figure(name: str):
    multiclass = f"ignoring (class) {fleet('scored_classes:count')} > 1"
    queries = {f"{fleet(f'class_{name}:ratio')} and {multiclass}": BY_CLASS}
    if name != "f1":
        queries |= {of_sole_replica(f"class_{name}_{end}"): f"{BY_CLASS} {end}" for end in ("lower", "upper")}
    return graph_with_bounds(f"{_title(name)} by class", "Multiclass only.", queries)


def classes():
    cells = f"sum by (actual, predicted) ({fleet('confusion:sum')})"
    about = "Rows are labels, columns predictions. Summed over the chosen models; up to 20 classes."
    return [
        [_class_figure(name) for name in ("precision", "recall", "f1")],
        [matrix("Confusion matrix", about, cells, rows="actual", columns="predicted")],
    ]


def _age(title: str, about: str, name: str, pick: str, by: str):
    moment = f"{pick} by ({by}) ({series(f'{name}_timestamp_seconds')})"
    return number(title, about, {f"time() - {moment}": f"{{{{{by}}}}}"}, "s")


def _past_wait():
    shares = f"max by (namespace, model, version, class, outcome) ({series('labels_past_wait_ratio', MODEL)})"
    query = f"{shares} or on (namespace) 0 * max by (namespace) ({series('ready')})"
    about = (
        "The estimated share of each outcome's labels that come later than `labels.wait`, and are lost. "
        "Over 5% opens a ticket. Also 0 while there is no estimate."
    )
    return graph("Labels past the wait", about, {query: BY_MODEL + " {{outcome}} {{class}}"}, RATIO).max(None)


def label_flow():
    joined = "For a monitor that joins labels to predictions."
    flows = ("predictions", "labels", "repeated_predictions", "expired_predictions", "unmatched_labels")
    waiting = {of_one_copy(series(f"pending_{side}")): side for side in ("predictions", "labels")}
    labelled, predicted = (of_one_copy(series(f"{kind}predictions_total")) for kind in ("labelled_", ""))
    delays = per_second("label_delay_seconds_bucket", "le")
    quantiles = {f"histogram_quantile({share}, {delays})": f"{share:.0%}" for share in (0.5, 0.95)}
    return [
        [
            _age("Last label", "The age of the newest label.", "last_label", "max", "monitor"),
            _age("Last pair", "The age of the newest pair.", "last_pair", "max", "monitor"),
            number("Predictions labelled", joined, {f"{labelled} / ({predicted} > 0)": "labelled"}, RATIO),
        ],
        [
            graph("Events a second", joined, {per_second(f"{name}_total"): _title(name) for name in flows}),
            graph("Waiting for the other side", joined, waiting),
            graph("Label delay", joined, quantiles, "s"),
            _past_wait(),
        ],
    ]


def health():
    def of_daemon(expression: str) -> dict[str, str]:
        return {f"{expression} and on (job, instance) {series('ready')}": BY_INSTANCE}

    rejected = per_second("rejected_events_total", "reason")
    lag = f"sum by (instance) ({series('lag_records')})"
    topics = f"min by (topic) ({series('topic_readable')})"
    faulty = f"copy:{series('faulty_shards:count')}"
    losses = {
        of_one_copy(series("checkpoint_failures_total")): "failed checkpoints",
        of_one_copy(series("gaps_total"), "cause"): "gaps: {{cause}}",
        of_one_copy(series("withheld_series")): "withheld series",
    }
    cpu = "rate(process_cpu_seconds_total[$__rate_interval])"
    return [
        [
            number("Kafka", "Whether the brokers answer.", {series("kafka_up"): BY_INSTANCE}, "bool_yes_no"),
            number("Topics", "Whether readable.", {topics: "{{topic}}"}, "bool_yes_no"),
            number("Ready", "Whether it has caught up once.", {series("ready"): BY_INSTANCE}, "bool_yes_no"),
            _age(
                "Behind by", "Every partition is read up to this long ago.", "read_until", "min", "instance"
            ),
            _age("Last checkpoint", "The age of the saved state.", "last_checkpoint", "min", "instance"),
            number("Lag", "Committed records not yet read.", {lag: BY_INSTANCE}),
        ],
        [
            graph("Records a second", "All that are read.", {per_second("events_total"): "records"}),
            graph("Rejected a second", "By reason.", {rejected: "{{reason}}"}),
            graph("Faults", "All of these should stay flat.", losses),
        ],
        [
            graph("CPU cores", "Of the whole daemon.", of_daemon(cpu)),
            graph("Memory", "Of the whole daemon.", of_daemon("process_resident_memory_bytes"), "bytes"),
        ],
        [
            graph("Shards without one owner", "Above 0, the group gives no figures.", {faulty: "{{copy}}"}),
            graph("Shards by replica", "With `kafka.scale_out`.", {series("owned_shards"): BY_INSTANCE}),
        ],
    ]


ROWS = {
    "Quality": quality,
    "Drops": drops,
    "Predictions, before their labels": predictions,
    "Thresholds": thresholds,
    "Scores": scores,
    "Slices": slices,
    "Confusion counts": counts,
    "Classes": classes,
    "Label flow": label_flow,
    "Daemon health": health,
}
