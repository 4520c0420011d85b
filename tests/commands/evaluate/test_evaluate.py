"""Figures, joins, windows and the replay, and the command as a process."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics

from streameval.commands.evaluate import reading as reader
from streameval.commands.evaluate import timelines

COMMAND = [sys.executable, "-m", "streameval", "evaluate"]
TIMED = "--field", "timestamp=at"
START_S, HOUR_S, DAY_S = 1_500_000_000, 3600, 86_400


def table(rng: np.random.Generator, **columns) -> str:
    """In random order."""
    rows = [",".join(map(str, row)) + "\n" for row in zip(*columns.values(), strict=True)]
    return ",".join(columns) + "\n" + "".join(rng.permutation(rows))


def test_shuffled_files_years_apart_give_scikit_learns_figures(evaluate, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_CHARACTERS", 10_000)
    rng, size = np.random.default_rng(1), 2000
    ids, labels, versions = np.arange(size), rng.integers(2, size=size), np.repeat([1, 2], size // 2)
    scores = (0.3 * labels + 0.7 * rng.random(size)).round(2)
    outcome = evaluate(
        table(rng, id=ids, version=versions, score=scores, at=START_S + 5 * DAY_S * ids),
        *(*TIMED, "--field", "labels.timestamp=seen", "--threshold", "0.6"),
        labels=table(rng, id=ids, label=labels, seen=START_S + rng.integers(9000 * DAY_S, size=size)),
    )
    for version, result in zip((1, 2), outcome.document["results"], strict=True):
        truth, score = labels[versions == version], scores[versions == version]
        assert (result["version"], result["window_pairs"]) == (str(version), size // 2)
        assert result["f1"] == pytest.approx(metrics.f1_score(truth, score >= 0.6))
        assert result["mcc"] == pytest.approx(metrics.matthews_corrcoef(truth, score >= 0.6))
        assert result["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, score))
        assert result["brier_score"] == pytest.approx(metrics.brier_score_loss(truth, score))


def falling_recall(seed: int, later: float) -> str:
    """A positive an hour for 200 days. Recall is `later` from day 100 to day 130."""
    hours = np.arange(200 * 24)
    recall = np.where((hours >= 100 * 24) & (hours < 130 * 24), later, 0.9)
    hits = (np.random.default_rng(0).random(len(hours)) < recall).astype(int)
    return table(
        np.random.default_rng(seed), at=START_S + HOUR_S * hours, label=hits * 0 + 1, prediction=hits
    )


@pytest.mark.parametrize("sums", [timelines.MAX_SUMS, 1000])
def test_the_replay_finds_a_drop_and_its_end(evaluate, monkeypatch, sums):
    monkeypatch.setattr(timelines, "MAX_SUMS", sums)
    [drop] = evaluate(falling_recall(1, 0.4), *TIMED, "--window", "90d").result["drops"]
    assert drop["metric"] == "recall"
    assert 100 < (drop["fired_timestamp_seconds"] - START_S) / DAY_S < 104
    assert 130 < (drop["cleared_timestamp_seconds"] - START_S) / DAY_S < 140


def test_row_order_changes_nothing_and_steady_recall_raises_no_alert(evaluate, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_CHARACTERS", 10_000)
    flags = *TIMED, "--window", "60h", "--window", "100"
    one, other = (evaluate(falling_recall(seed, 0.9), *flags).result for seed in (1, 2))
    assert one == other
    assert [window["window_pairs"] for window in one["windows"].values()] == [61, 100]
    assert (one["window_pairs"], one["drops"]) == (4800, [])


@pytest.mark.parametrize(
    ("settings", "counts"),
    [
        ("", (2, 0, 0, 0)),
        ("wait: 1h", (1, 0, 0, 0)),
        ("default: 0", (2, 1, 0, 0)),
        ("default: 0, wait: 1h", (1, 2, 0, 0)),
    ],
)
def test_wait_and_default_apply_when_the_config_sets_them(evaluate, settings, counts):
    config = f"""
        monitors:
          - {{name: other, topic: other}}
          - name: fraud
            topic: p
            fields: {{timestamp: at}}
            labels: {{topic: l, fields: {{label: truth, timestamp: at}}, {settings}}}
    """
    predictions = "id,prediction,at\n" + "".join(f"{name},1,2020-01-01\n" for name in "abc")
    labels = "id,truth,at\na,1,2020-01-01 00:30\nb,1,2021-01-01\n"
    assert evaluate(predictions, "--monitor", "fraud", labels=labels, config=config).counts == counts
    assert "--monitor" in evaluate(predictions, labels=labels, config=config).error


def test_one_file_may_hold_both_sides_of_a_shared_topic(evaluate):
    content = '{"id": 1, "label": 0}\n{"id": 1, "prediction": 1}\n'
    assert evaluate(content, config="monitors: [{name: m, topic: t, labels: {topic: t}}]").counts == (
        0,
        1,
        0,
        0,
    )


def test_an_undefined_figure_is_null(evaluate):
    result = evaluate("label,prediction\n1,0\n").result
    assert (result["precision"], result["recall"], result["roc_auc"]) == (None, 0, None)
    assert result["score_shift"] is None


def test_users_text_stays_text_in_the_report(evaluate):
    content = "model,label,prediction\n[/m]\x1b[2J,[red]a:smile:,\x1b]0;b\n"
    outcome = evaluate(content, "--task", "multiclass", text=True)
    assert "\x1b" not in outcome.out
    assert "[/m]" in outcome.out
    assert "[red]a:smile:" in outcome.out


def test_standard_input_and_the_exit_status():
    def run(*flags: str) -> subprocess.CompletedProcess:
        content = b"label,prediction\n1,1\n,1\n"
        return subprocess.run(
            [*COMMAND, "-", "--json", *flags], input=content, capture_output=True, timeout=300
        )

    strict, skipping = run(), run("--skip-bad-rows")
    assert (strict.returncode, skipping.returncode) == (2, 0)
    assert b"standard input, line 3: missing_label" in strict.stderr
    assert json.loads(skipping.stdout)["rejected"] == {"missing_label": 1}


def test_an_interrupted_run_is_no_success():
    with subprocess.Popen([*COMMAND, "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(b"label,prediction\n" + b"1,1\n" * 100_000)  # more than a pipe holds
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert (child.communicate(timeout=60)[0], child.returncode) == (b"", 130)
