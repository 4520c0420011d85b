"""Files in which labels come late, by a delay that depends on the outcome."""

import numpy as np
import pytest

from streameval.commands.evaluate import evaluator
from streameval.config.durations import DAY_MS
from streameval.core.cohorts.cells import FN, TP, Measure
from streameval.core.results import results
from streameval.normalise.columns import Columns
from tests.support.late_world import MONDAY_MS, PROMPTLY, World, all_labelled, step


def config(settings: str = "wait: 60d, default: 0") -> str:
    labels = f"{{topic: l, fields: {{timestamp: at}}, {settings}}}"
    return f"monitors: [{{name: m, topic: p, fields: {{timestamp: at}}, labels: {labels}}}]"


def csv(**columns: np.ndarray) -> str:
    rows = zip(*(column.astype(np.int64).tolist() for column in columns.values()), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in (columns, *rows))


def events(world: World, days: int) -> Columns:
    rng = np.random.default_rng(0)
    rows = Columns.concatenate([world.day(rng, MONDAY_MS, day) for day in range(days)])
    rows = rows.take(rng.permutation(np.repeat(np.arange(rows.size), rows["sign"])))
    return Columns(rows, id=np.arange(rows.size))


def files(world: World, days: int) -> tuple[str, str]:
    """Of predictions and of labels, as they would be exported after that many days."""
    rows = events(world, days)
    came = rows.where(rows["known"] < MONDAY_MS + days * DAY_MS)
    return (
        csv(id=rows["id"], at=rows["time"], version=rows["version"], prediction=rows["predicted"]),
        csv(id=came["id"], at=came["known"], label=came["actual"]),
    )


def drops(outcome) -> list[dict]:
    return [
        drop | {"version": one["version"]} for one in outcome.document["results"] for drop in one["drops"]
    ]


def day(drop: dict, name: str) -> float:
    return (1000 * drop[f"{name}_timestamp_seconds"] - MONDAY_MS) / DAY_MS


def test_a_fall_is_flagged_within_days_although_the_wait_is_months(evaluate):
    predictions, labels = files(World(500, positive_share=0.2, recall=step(100, 0.8, 0.5)), 118)
    [drop] = [
        one
        for one in drops(evaluate(predictions, labels=labels, config=config()))
        if one["metric"] == "recall"
    ]
    assert 100 < day(drop, "fired") < 110
    assert day(drop, "start") == pytest.approx(100, abs=3)
    assert drop["cleared_timestamp_seconds"] is None


@pytest.mark.parametrize("settings", ["wait: 60d, default: 0", "default: 0"])
def test_a_healthy_model_is_not_flagged(evaluate, settings):
    predictions, labels = files(World(500, positive_share=0.2), 118)
    assert drops(evaluate(predictions, labels=labels, config=config(settings))) == []


@pytest.mark.parametrize("joined", [False, True])
def test_a_rollback_clears_the_drop(evaluate, joined):
    def bad(days):
        return (days >= 10) & (days < 14)

    world = all_labelled(300, **PROMPTLY, version=bad, recall=lambda days: 0.8 - 0.4 * bad(days))
    if joined:
        predictions, labels = files(world, 20)
        outcome = evaluate(predictions, labels=labels, config=config("wait: 1d"))
    else:
        rows = events(world, 20)
        pairs = csv(
            at=rows["time"], version=rows["version"], prediction=rows["predicted"], label=rows["actual"]
        )
        outcome = evaluate(pairs, "--field", "timestamp=at")
    [drop] = [one for one in drops(outcome) if one["metric"] == "recall"]
    assert drop["version"] == "1"
    assert 10 < day(drop, "fired") < 11
    assert 14 <= day(drop, "cleared") < 14.5


PREDICTIONS = "id,prediction,at\na,1,2020-01-01\nb,0,2020-01-02\nc,1,2020-01-09\nd,0,2020-01-09\n"
LABELS = "id,label,at\na,1,2020-01-02\nb,1,2020-01-06\nc,1,2020-01-10\n"
FILES = {"labels": LABELS, "config": config("wait: 8d, default: 0")}


def test_predictions_that_still_wait_at_the_end_are_left_out(evaluate):
    outcome = evaluate(PREDICTIONS, **FILES)
    assert (outcome.counts, outcome.document["waiting_predictions"]) == ((1, 0, 1, 0), 2)
    assert "2 made after 2020-01-02 00:00:00" in evaluate(PREDICTIONS, text=True, **FILES).out


def test_complete_labels_end_every_wait(evaluate):
    assert evaluate(PREDICTIONS, "--labels-complete", **FILES).counts == (2, 0, 1, 1)
    assert "all labels have come" in evaluate(PREDICTIONS, "--labels-complete", text=True, **FILES).out


def test_files_shorter_than_the_wait_say_why_they_have_no_pair(evaluate):
    assert "--labels-complete" in evaluate(PREDICTIONS, labels=LABELS, config=config()).notes


def test_the_last_snapshot_has_the_labels_of_predictions_that_still_wait(evaluate, monkeypatch):
    snapshots = []
    monkeypatch.setattr(evaluator, "results", lambda one: snapshots.append(one) or results(one))
    evaluate(PREDICTIONS, **FILES)
    line = snapshots[0].cohorts.line(*snapshots[0].models)
    assert line.total(Measure.DELAYS)[[TP, FN], line.classes == 1].sum(axis=1).tolist() == [2, 1]


def test_estimates_stand_apart_from_what_was_measured(evaluate, monkeypatch):
    def estimated(snapshot):
        for result in results(snapshot):
            result.figures |= {"window_maturity": 0.25, "estimated_recall": 0.777}
            result.figures |= {"estimated_recall_lower": 0.7, "estimated_recall_upper": 0.85}
            yield result

    monkeypatch.setattr(evaluator, "results", estimated)
    measured, estimates = evaluate(PREDICTIONS, text=True, **FILES).out.split("Estimated, not measured")
    assert "0.777" not in measured
    assert "0.777 (0.700 to 0.850)" in estimates
