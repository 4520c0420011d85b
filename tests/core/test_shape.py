"""What a new accumulator or task can rely on."""

import re
from pathlib import Path

import streameval
from streameval.core.accumulator import Accumulator
from tests.support.driver import Driver, label, pair, prediction

PACKAGE = Path(streameval.__file__).parent


class Recorder(Accumulator):
    def __init__(self):
        self.predicted, self.pairs = [], []

    def add_predictions(self, predictions, now_ms):
        self.predicted += predictions["predicted"].tolist()

    def add_pairs(self, pairs, now_ms):
        signs = pairs["sign"].tolist() if "sign" in pairs else [1] * pairs.size
        self.pairs += zip(signs, pairs["actual"].tolist(), pairs["predicted"].tolist(), strict=True)


def test_a_join_publishes_each_prediction_once_and_a_correction_as_two_pairs():
    driver = Driver(labels={"topic": "labels"}).publish_to(heard := Recorder())
    driver.feed(prediction("a", 1), prediction("b", 0), prediction(None, 1)).advance(1).feed(
        prediction("a", 1)
    )
    assert (heard.predicted, heard.pairs) == ([1, 0], [])
    driver.feed(label("a", 0)).advance(1).feed(label("a", 1))
    assert heard.pairs == [(1, 0, 1), (-1, 0, 1), (1, 1, 1)]


def test_without_a_join_an_event_is_both():
    Driver().publish_to(heard := Recorder()).feed(pair(0, 1), b"{")
    assert (heard.predicted, heard.pairs) == ([1], [(1, 0, 1)])


def test_coverage_reaches_back_to_a_prediction_that_the_join_refused():
    driver = Driver(labels={"topic": "labels"}, limits={"ids": 1})
    driver.feed(prediction("a", 1), prediction("b", 1, driver.now_ms - 1_800_000))
    assert driver.rejected == {"id_limit": 1}
    assert driver.result().figures["window_coverage"] == 0.5


def test_only_the_tasks_and_the_config_ask_which_task_a_monitor_has():
    ways = [
        r"\.task( [!=]=| in )",
        r"[!=]= .(binary|multiclass)",
        r"\._?binary\b(?![(.])",
        "(Binary|Multiclass)Task",
    ]
    question = re.compile("|".join(ways))
    asking = {
        path.relative_to(PACKAGE).parent.as_posix()
        for path in [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.js")]
        if question.search(path.read_text())
    }
    assert asking == {"config", "core/tasks", "core/tasks/binary"}
