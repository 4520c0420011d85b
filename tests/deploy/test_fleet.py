"""The recording rules and the dashboard, fed with what monitors export and compared with scikit-learn."""

import re
import subprocess
from string import Template

import pytest
import yaml
from prometheus_client import generate_latest
from scipy.stats import binomtest
from sklearn import metrics

from streameval.outputs.prometheus import registry
from tests.support.alerting import RULES, panels, read_yaml
from tests.support.driver import COUNTS, Driver, pair
from tests.support.events import pairs
from tests.support.prometheus import needs

pytestmark = needs("promtool")

BINARY = [pairs(tp=9, fp=1, fn=1, tn=4), pairs(tp=1, fp=7, fn=20, tn=50), []]
WHOLE = [one for part in BINARY for one in part]
# Only the first has met a cat, and nothing is predicted to be an eel.
PETS = [
    [pair("cat", "cat")] * 5 + [pair("cat", "dog")] * 2 + [pair("dog", "dog")],
    [pair("dog", "dog")] * 3 + [pair("eel", "dog"), pair("dog", "fox")],
    [],
]
FIGURES = ("accuracy", "precision", "recall", "f1")
WEIGHTED = {"fields": {"weight": "w"}}
PAIRS, RECALL = "fleet:streameval_window_pairs:sum", "fleet:streameval_recall:ratio"


def daemon(instance, events, refilling=False, ready=1, more=(), target="", **settings):
    """Its series, as promtool takes them."""
    driver = Driver(**settings)
    status = (driver.feed(*events) if events else driver).status(refilling)
    page = generate_latest(registry(lambda: [status])).decode().splitlines()
    own = [f'streameval_ready{{monitor="test"}} {ready}', *more]
    lines = [line.replace("{", f'{{instance="{instance}",{target}') for line in page + own]
    samples = [line.rsplit(" ", 1) for line in lines if line.startswith("streameval_")]
    return [
        {"series": name, "values": f"{value}x20" if "x" not in value else value} for name, value in samples
    ]


def replica(shard, events, name=None, more=(), **settings):
    labels = 'monitor="test",group="g"'
    owning = [
        f"streameval_shards{{{labels}}} 3",
        f"streameval_owned_shards{{{labels}}} 1",
        f'streameval_shard_owned{{{labels},shard="{shard}"}} 1',
    ]
    return daemon(name or f"r{shard}", events, more=[*owning, *more], **settings)


def group(parts, **settings):
    return [one for shard, events in enumerate(parts) for one in replica(shard, events, **settings)]


def panel(title):
    query = next(one for one in panels() if one["title"] == title)["targets"][0]["expr"]
    return Template(query).substitute(
        monitor="test", model=".*", version=".*", window="1h", __rate_interval="5m"
    )


@pytest.fixture
def check(tmp_path):
    def run(series, expected, at="4m"):
        """Each query must sum to its value, or be absent for None."""
        queries = [
            {
                "expr": f"round(1e6 * sum({query}))",
                "eval_time": at,
                "exp_samples": []
                if value is None
                else [{"labels": "{}", "value": round(1e6 * float(value))}],
            }
            for query, value in expected.items()
        ]
        case = {"interval": "1m", "input_series": series, "promql_expr_test": queries}
        path = tmp_path / "case.yml"
        order = [one["name"] for one in read_yaml(RULES)["groups"]]
        path.write_text(
            yaml.safe_dump({"rule_files": [str(RULES)], "group_eval_order": order, "tests": [case]})
        )
        done = subprocess.run(["promtool", "test", "rules", path], capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def oracle(events, average):
    y = [one["label"] for one in events], [one["prediction"] for one in events]
    weights = {"sample_weight": [one.get("w", 1) for one in events]}
    ratios = metrics.precision_recall_fscore_support(*y, average=average, zero_division=0, **weights)
    figures = dict(zip(("precision", "recall", "f1"), ratios, strict=False))
    figures["accuracy"] = metrics.accuracy_score(*y, **weights)
    expected = {f"fleet:streameval_{name}:ratio": value for name, value in figures.items()}
    classes = [1] if average == "binary" else sorted({*y[0], *y[1]})
    matrices = metrics.multilabel_confusion_matrix(*y, labels=classes, **weights)
    for name, ((tn, fp), (fn, tp)) in zip(classes, matrices, strict=True):
        counts = zip(COUNTS, (tp, fp, fn, tn), strict=True)
        expected |= {f'fleet:streameval_{count}:sum{{class="{name}"}}': value for count, value in counts}
    cells = None if average == "binary" else sum(weights["sample_weight"])
    return expected | {
        PAIRS: len(events),
        panel("Recall"): figures["recall"],
        panel("Confusion matrix"): cells,
    }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", ["lone", "group", "two copies", "lone beside group"])
@pytest.mark.parametrize(("task", "parts"), [("binary", BINARY), ("multiclass", PETS)])
def test_figures_are_those_of_all_pairs(check, task, parts, shape, weighted):
    settings = {"task": task} | (WEIGHTED if weighted else {})
    if weighted:
        parts = [[one | {"w": 0.5 + at % 3} for at, one in enumerate(part)] for part in parts]
    whole = [one for part in parts for one in part]
    lone, replicas = daemon("a", whole, **settings), group(parts, **settings)
    series = {
        "lone": lone,
        "group": replicas,
        "two copies": lone + daemon("b", whole, **settings),
        "lone beside group": lone + replicas,
    }
    check(series[shape], oracle(whole, "binary" if task == "binary" else "macro"))


@pytest.mark.parametrize("owners", [[0, 1], [0, 1, 1], [0, 1, 1, 2]])
def test_a_group_without_one_owner_a_shard_gives_nothing(check, owners):
    series = [one for at, shard in enumerate(owners) for one in replica(shard, BINARY[shard], f"r{at}")]
    faulty = 2 if owners == [0, 1, 1] else 1
    check(
        series, {PAIRS: None, RECALL: None, panel("Recall"): None, panel("Shards without one owner"): faulty}
    )
    check(series + daemon("a", WHOLE), oracle(WHOLE, "binary"))


def test_a_replica_that_is_refilling_withholds_models_that_it_has_not_met(check):
    series = group([pairs(tp=3, model="m"), pairs(fn=1, model="m")]) + replica(2, [], refilling=True)
    check(series, {PAIRS: 4, RECALL: None})
    check(series + daemon("a", WHOLE), oracle(WHOLE, "binary"))


def withholding(*figures, model="", causes=("lost_labels",)):
    labels = f'monitor="test",model="{model}",window="1h"'
    return [
        f'streameval_figure_withheld{{{labels},figure="{figure}",cause="{cause}"}} 1'
        for figure in figures
        for cause in causes
    ]


@pytest.mark.parametrize("withheld", [["accuracy"], ["precision"], ["recall"], ["recall", "f1"], ["scores"]])
@pytest.mark.parametrize(("task", "parts"), [("binary", BINARY), ("multiclass", PETS)])
def test_a_figure_that_one_replica_withholds_is_not_rebuilt(check, task, parts, withheld):
    # The second has another model too, so that it does not withhold for all that it has.
    other = [one | {"model": "other"} for one in parts[1]]
    more = withholding(*withheld, causes=("lost_labels", "backlog"))
    series = replica(0, parts[0], task=task) + replica(2, [], task=task)
    series += replica(1, parts[1] + other, more=more, task=task)
    whole = oracle(parts[0] + parts[1], "binary" if task == "binary" else "macro")
    expected = {panel("Withheld figures"): 2 * len(withheld), PAIRS + '{model=""}': whole[PAIRS]}
    for figure in FIGURES:
        name = f"fleet:streameval_{figure}:ratio"
        expected[name + '{model=""}'] = None if figure in withheld else whole[name]
        expected[f'count({name}{{model="other"}})'] = 1
    for figure, name in [*((one, f"class_{one}") for one in FIGURES[1:]), ("recall", "recall_upper")]:
        expected[f'group(fleet:streameval_{name}:ratio{{model=""}})'] = None if figure in withheld else 1
    check(series, expected)


@pytest.mark.parametrize("withheld", FIGURES)
def test_a_figure_withheld_for_all_of_a_replicas_models_is_for_those_it_has_not_met(check, withheld):
    series = group([pairs(tp=3, model="m"), pairs(fn=1, model="m")])
    series += replica(2, pairs(tp=1, model="n"), more=withholding(withheld, model="n"))
    figures = {"accuracy": 3 / 4, "precision": 1, "recall": 3 / 4, "f1": 6 / 7, withheld: None}
    expected = {f'fleet:streameval_{name}:ratio{{model="m"}}': value for name, value in figures.items()}
    check(
        series, expected | {"group(fleet:streameval_recall_upper:ratio)": None if withheld == "recall" else 1}
    )


def test_an_older_daemon_withholds_by_window_alone(check):
    series = [one for one in daemon("a", WHOLE, refilling=True) if "figure_withheld" not in one["series"]]
    absent = {f"fleet:streameval_{name}:ratio": None for name in (*FIGURES, "class_recall", "recall_upper")}
    check(series, absent | {PAIRS: len(WHOLE), panel("Withheld figures"): 1})


ON_TIME = 'streameval_read_until_timestamp_seconds{monitor="test"} 0+60x20'
STALLED = 'streameval_read_until_timestamp_seconds{monitor="test"} 1'
LATE = ("label_delay", "selective_labels")
PROVISIONAL = 'streameval_figure_provisional{monitor="test",window="1h",figure="recall"} 1'


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ({"more": [ON_TIME, *withholding("recall", causes=LATE)]}, {"more": [STALLED]}),
        ({"more": [ON_TIME, *withholding("recall", causes=LATE)]}, {"more": [ON_TIME, PROVISIONAL]}),
        ({"more": [ON_TIME, PROVISIONAL]}, {"more": [ON_TIME, *withholding("scores")]}),
        ({"more": [ON_TIME]}, {"more": [ON_TIME, *withholding("scores")]}),
        ({"more": [ON_TIME, *withholding("scores")]}, {"more": [STALLED]}),
        ({"more": [STALLED, *withholding("scores")]}, {"more": [ON_TIME, *withholding("f1")]}),
        ({"more": [STALLED, *withholding("f1")]}, {"more": [ON_TIME], "refilling": True}),
        ({"more": [STALLED], "refilling": True}, {"ready": 0}),
    ],
    ids=[
        "late labels",
        "knows the delay",
        "provisional",
        "scores",
        "on time",
        "all ratios",
        "some ratios",
        "caught up",
    ],
)
def test_the_copy_that_withholds_least_is_chosen(check, better, worse):
    rival = daemon("b", pairs(tp=2), **worse)
    rival = [one | {"values": "1x20"} if "coverage" in one["series"] else one for one in rival]  # wins a tie
    check(daemon("a", pairs(tp=1), **better) + rival, {PAIRS: 1})


def unjudged(version):
    return f'streameval_drops_unjudged{{monitor="test",version="{version}",cause="rejected_events"}} 1'


def judging(version, more=(), **settings):
    return daemon("b", pairs(tp=1, version=version), more=[ON_TIME, *more], **settings)


def judging_group(*more_of_each):
    return [
        one
        for shard, more in enumerate(more_of_each)
        for one in replica(
            shard, pairs(tp=1, version="2"), more=[ON_TIME.replace("}", f',shard="{shard}"}}'), *more]
        )
    ]


STANDBY = ['streameval_owned_shards{monitor="test",group="g"} 0']


@pytest.mark.parametrize(
    ("version", "others", "blind"),
    [
        pytest.param("2", lambda: judging("2"), None, id="a second daemon"),
        pytest.param("2", lambda: judging_group([], [], []), None, id="a group"),
        pytest.param("", lambda: judging("2"), None, id="a daemon that can read the events"),
        pytest.param("2", lambda: judging("1"), 1, id="of another version"),
        pytest.param("2", lambda: judging("2", target='namespace="trial",'), 1, id="in another namespace"),
        pytest.param("2", lambda: judging("2", ready=0), 1, id="catching up"),
        pytest.param("2", lambda: judging("2", more=[unjudged("2")]), 1, id="blind too"),
        pytest.param("2", lambda: judging_group([], []), 1, id="a group short of a shard"),
        pytest.param(
            "2", lambda: judging_group([], [], [unjudged("")]), 1, id="a replica that reads nothing"
        ),
    ],
)
def test_a_blind_daemon_pages_unless_another_copy_judges_that_version(check, version, others, blind):
    firing = f'ALERTS{{alertname="StreamevalBlind",alertstate="firing",version="{version}"}}'
    series = daemon("a", [], more=[ON_TIME, unjudged(version)]) + others()
    check(series, {firing: blind}, at="16m")


def test_one_blind_replica_pages_unless_it_has_no_shard(check):
    firing = 'ALERTS{alertname="StreamevalBlind",alertstate="firing"}'
    check(judging_group([], [], [unjudged("2")]), {firing: 1, panel("Unjudged versions"): 1}, at="16m")
    check(judging_group([], [], []), {firing: None, panel("Unjudged versions"): 0}, at="16m")
    check(daemon("spare", [], more=[*STANDBY, unjudged("")]), {firing: None}, at="16m")


def test_a_replica_without_class_counts_leaves_no_short_sum(check):
    series = replica(0, PETS[0], task="multiclass") + replica(2, [], task="multiclass")
    series += replica(1, PETS[1], task="multiclass", limits={"series": 1})
    check(series, {PAIRS: 13, RECALL: None, "fleet:streameval_true_positives:sum": None})


def test_an_undefined_figure_is_absent(check):
    expected = {RECALL: None, "fleet:streameval_precision:ratio": 0, "fleet:streameval_f1:ratio": 0}
    check(group([pairs(tn=2), pairs(fp=1), []]), expected)


def test_namespaces_are_kept_apart(check):
    series = group(BINARY, target='namespace="live",') + daemon(
        "r0", pairs(tp=1), target='namespace="trial",'
    )
    check(series, {PAIRS + '{namespace="live"}': len(WHOLE), PAIRS + '{namespace="trial"}': 1})


@pytest.mark.parametrize(
    ("parts", "settings", "fires"),
    [
        ([pairs(tp=6, fn=4)] * 3, {}, True),
        ([pairs(tp=1, fn=9), pairs(tp=200), []], {}, False),
        ([pairs(tp=6, fn=4)] * 3, {"ready": 0}, False),
        ([pairs(tp=6, fn=4, w=100)] * 3, WEIGHTED, False),
        ([pairs(tp=1, fn=9, w=100)] * 3, WEIGHTED, True),
    ],
    ids=["sure only together", "one poor shard", "catching up", "weights are not pairs", "weighted and sure"],
)
def test_min_recall_is_judged_on_the_whole_group(check, parts, settings, fires):
    minimum = ['streameval_alert_min_recall{monitor="test",window="1h"} 0.8']
    judged = parts[0] if settings == WEIGHTED else [one for part in parts for one in part]
    upper = (
        binomtest(sum(one["prediction"] for one in judged), len(judged)).proportion_ci(method="wilson").high
    )
    firing = 'ALERTS{alertname="StreamevalRecallUnderMinimum",alertstate="firing"}'
    expected = {"fleet:streameval_recall_upper:ratio": upper, firing: 1 if fires else None}
    check(group(parts, more=minimum, **settings), expected)


def estimating(shard, predictions, more=(), **values):
    """A replica that gives just these of the window's gauges about its predictions."""
    values |= {"window_predictions": predictions, "alert_min_recall": 0.8}
    own = [
        f'streameval_{name}{{monitor="test",window="1h"}} {value}'
        for name, value in values.items()
        if value is not None
    ]
    exported = replica(shard, pairs(tp=9, fn=1), more=more)
    kept = [one for one in exported if not re.search("estimated_|maturity|window_predictions", one["series"])]
    return kept + [
        one for one in daemon(f"r{shard}", [], more=own) if re.search("|".join(values), one["series"])
    ]


DELAYED = withholding("recall", causes=["label_delay"])
UNDER_MINIMUM = 'ALERTS{alertname="StreamevalRecallUnderMinimum",alertstate="firing"}'
ESTIMATED_UPPER = "fleet:streameval_estimated_recall_upper:mean"


def test_estimates_are_means_by_predictions_over_the_replicas_that_have_them(check):
    names = [f"estimated_{figure}{end}" for figure in FIGURES for end in ("", "_lower", "_upper")]
    low = {name: at / 100 for at, name in enumerate([*names, "window_maturity"])}
    high = {name: value + 0.4 for name, value in low.items()}
    series = estimating(0, 300, **low) + estimating(1, 100, **high) + estimating(2, 500)
    series += daemon(
        "other", [], refilling=True, more=['streameval_estimated_f1{monitor="test",window="1h"} 1']
    )
    expected = {f"fleet:streameval_{name}:mean": value + 0.1 for name, value in low.items()}
    check(series, expected | {RECALL: 0.9, UNDER_MINIMUM: None})


@pytest.mark.parametrize(
    ("predictions", "uppers", "other", "upper"),
    [
        pytest.param((450, 450, 100), (0.7, 0.7, 1), [], 0.73, id="one unsure replica"),
        pytest.param((100, 100, 100), (0.7, 0.9, 0.95), [], 0.85, id="one poor replica"),
        pytest.param((100, 100, 100), (0.7, None, None), [], 0.7, id="others at a cold start"),
        pytest.param((None, None, None), (0.6, 0.7, 0.8), [], 0.7, id="no numbers of predictions"),
        pytest.param((100, 100, 100), (0.7, 0.7, 0.7), withholding("f1"), 0.7, id="another figure is lost"),
        pytest.param((100, 100, 100), (0.7, 0.7, 0.7), withholding("recall"), None, id="another cause"),
    ],
)
def test_an_estimate_stands_in_when_one_replica_withholds_for_delay(check, predictions, uppers, other, upper):
    series = [
        one
        for shard, more in enumerate([DELAYED, other, []])
        for one in estimating(shard, predictions[shard], more, estimated_recall_upper=uppers[shard])
    ]
    measured = {RECALL: None, "fleet:streameval_recall_upper:ratio": None}
    check(series, measured | {ESTIMATED_UPPER: upper, UNDER_MINIMUM: 1 if upper and upper < 0.8 else None})


@pytest.mark.parametrize(
    "third",
    [
        {"events": [], "refilling": True},
        {"events": pairs(tp=1, model="n"), "more": withholding("recall", model="n")},
    ],
    ids=["refilling", "lost labels"],
)
def test_no_estimate_stands_in_while_a_replica_may_have_missed_the_model(check, third):
    series = (
        estimating(0, 100, DELAYED, estimated_recall_upper=0.5) + estimating(1, 100) + replica(2, **third)
    )
    check(series, {ESTIMATED_UPPER: None, UNDER_MINIMUM: None})


def test_late_labels_withhold_nothing_of_models_that_a_replica_has_not_met(check):
    series = group([pairs(tp=3, model="m"), pairs(fn=1, model="m")])
    series += replica(2, pairs(tp=1, model="n"), more=withholding("recall", model="n", causes=LATE))
    check(series, {RECALL + '{model="m"}': 3 / 4, RECALL + '{model="n"}': None})


def test_panels_about_late_labels_rest_at_0_but_estimates_do_not(check):
    more = [
        PROVISIONAL,
        'streameval_recall_drop_provisional{monitor="test",class="1"} 1',
        'streameval_labels_past_wait_ratio{monitor="test",class="1",outcome="false_negative"} 0.2',
    ]
    resting = {"Provisional figures": 1, "Provisional drop levels": 1, "Labels past the wait": 0.2}
    absent = {"Estimated recall": 0.7, "Maturity": 0.4}
    quiet = estimating(0, 100) + estimating(1, 100)
    shown = dict.fromkeys(resting, 0) | dict.fromkeys(absent)
    check(quiet + estimating(2, 100), {panel(title): value for title, value in shown.items()})
    late = estimating(2, 100, more, estimated_recall=0.7, window_maturity=0.4)
    check(quiet + late, {panel(title): value for title, value in (resting | absent).items()})


def test_a_rate_counts_a_moved_shard_and_a_second_copy_once(check):
    def events(values, shard=""):
        return [f'streameval_events_total{{monitor="test",shard="{shard}"}} {values}']

    series = replica(0, [], more=events("0+60x5", 0) + events("9000+60x2", 1))
    series += replica(1, [], more=events("9000+60x5", 1)) + replica(2, [], more=events("0+60x5", 2))
    check(series, {panel("Records a second"): 3})
    check(series + daemon("a", [], more=events("0+180x5")), {panel("Records a second"): 3})
