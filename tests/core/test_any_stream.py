"""For any stream, batching and clock, each window equals scikit-learn over a plain list of its pairs."""

import random
from collections import Counter, defaultdict
from itertools import product
from typing import NamedTuple

import pytest

from tests.core.oracle import assert_scores
from tests.support.driver import Driver, Event, pair

MINUTE_MS, DAY_MS = 60_000, 86_400_000
LENGTHS_MS = {"7s": 7000, "5m": 5 * MINUTE_MS, "2d": 2 * DAY_MS}
MODELS = [("a", "1"), ("a", "2"), ("b", "")]


class Row(NamedTuple):
    time_ms: int
    offset: int
    label: int
    prediction: int


class Stream:
    """Feeds a driver at random, and keeps each model's pairs in a list."""

    def __init__(self, seed: int, classes: int) -> None:
        self.random, self.classes = random.Random(f"{seed} {classes}"), classes
        task = "binary" if classes == 2 else "multiclass"
        self.driver = Driver(task=task, windows=[*LENGTHS_MS, 3, 150])
        self.rows: dict[tuple[str, str], list[Row]] = defaultdict(list)
        self.sent = self.too_early = 0

    def step(self) -> None:
        rng, driver = self.random, self.driver
        gap_ms = rng.choices([1, 500, 9000, 6 * MINUTE_MS, 5 * DAY_MS], [4, 10, 4, 2, 1])[0]
        driver.now_ms += rng.randrange(gap_ms)
        if gap_ms > DAY_MS or rng.random() < 0.3:
            self.release_names()
        models = rng.sample(MODELS, rng.randint(1, len(MODELS)))
        classes = rng.sample(range(self.classes), rng.choice([1, 2, self.classes, self.classes]))
        driver.feed(*(self._event(rng.choice(models), classes) for _ in range(rng.choice([1, 5, 40, 200]))))

    def release_names(self) -> None:
        self.driver.release_names()
        horizon_ms = self.driver.now_ms - LENGTHS_MS["2d"] * 61 // 60
        for model in [model for model, rows in self.rows.items() if max(rows).time_ms < horizon_ms]:
            del self.rows[model]

    def _event(self, model: tuple[str, str], classes: list[int]) -> Event:
        rng, now_ms = self.random, self.driver.now_ms
        ahead_ms = 7 * MINUTE_MS if self.sent % 5 == 0 else 5 * MINUTE_MS  # too few are rejected to withhold
        age_ms = int(rng.random() * rng.choice([0, 3, 9000, 6 * MINUTE_MS, 2 * DAY_MS, -ahead_ms]))
        label = rng.choice(classes)
        prediction = rng.choice([label, rng.choice(classes)])
        self.sent += 1
        if age_ms < -5 * MINUTE_MS:
            self.too_early, model = self.too_early + 1, ("", "")
        else:
            self.rows[model].append(Row(now_ms - max(age_ms, 0), self.sent, label, prediction))
        value = pair(label, prediction, model=model[0], version=model[1])
        return Event(value, partition=rng.randrange(3), offset=self.sent, timestamp_ms=now_ms - age_ms)

    def windows(self):
        """Each result with the pairs that it must hold."""
        results = [one for one in self.driver.results() if one.model]
        held = [(one.model, one.version, one.window) for one in results]
        assert held == [
            (*model, name) for model, name in product(sorted(self.rows), self.driver.config.windows)
        ]
        for result in results:
            rows = sorted(self.rows[result.model, result.version], reverse=True)
            count = int(result.figures["window_pairs"])
            if length_ms := LENGTHS_MS.get(result.window):
                assert result.figures["window_predictions"] == count
                ages = [self.driver.now_ms - row.time_ms for row in rows]
                assert sum(age < length_ms for age in ages) <= count
                assert count <= sum(age <= length_ms + length_ms / 60 for age in ages)
            else:
                assert count == min(len(rows), int(result.window))
            yield result, [(row.label, row.prediction) for row in rows[:count]]


@pytest.mark.parametrize("classes", [2, 4, 45])
@pytest.mark.parametrize("seed", range(6))
def test_windows_hold_the_right_pairs_and_score_them_as_scikit_learn_does(seed, classes):
    stream = Stream(seed, classes)
    seen = []
    for _ in range(50):
        stream.step()
        if stream.random.random() < 0.6:  # not always, since looking settles what is pending
            continue
        for result, pairs in stream.windows():
            cells = Counter(pairs)
            labels, predictions = Counter(one[0] for one in pairs), Counter(one[1] for one in pairs)
            assert {
                int(name): (one["true_positives"], one["false_positives"], one["false_negatives"])
                for name, one in result.classes.items()
            } == {
                name: (
                    cells[name, name],
                    predictions[name] - cells[name, name],
                    labels[name] - cells[name, name],
                )
                for name in ([1] if classes == 2 else labels | predictions)
            }
            seen.append((result, pairs))
    # scikit-learn takes milliseconds a figure, so it judges a sample. All counts were checked above.
    for result, pairs in stream.random.sample(seen, 8):
        assert_scores(result, pairs, binary=classes == 2)
    assert stream.driver.events == stream.sent
    assert stream.driver.rejected == {"future_timestamp": stream.too_early}


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("present", list(product([0, 1], repeat=4)))
def test_figures_are_absent_exactly_where_they_are_undefined(present, binary):
    cells = [(1, 1), (0, 1), (1, 0), (0, 0)]
    pairs = [cell for at, cell in enumerate(cells) for _ in range(present[at] * (at + 1))]
    driver = Driver(task="binary" if binary else "multiclass").feed(None, *(pair(*one) for one in pairs))
    assert_scores(driver.result(), pairs, binary)


@pytest.mark.parametrize("classes", [20, 21, 32, 33, 300])
def test_scores_do_not_depend_on_the_number_of_classes(classes):
    rng = random.Random(classes)
    pairs = [(label % classes, rng.choice([label % classes, rng.randrange(classes)])) for label in range(900)]
    assert_scores(Driver(task="multiclass").feed(*(pair(*one) for one in pairs)).result(), pairs, False)


def test_a_long_count_window_takes_late_events_in_their_place():
    rng, driver, rows = random.Random(0), Driver(task="multiclass", windows=[9000]), []
    for lateness_ms in (100_000, 10, 0, 50_000, 3000, 200_000):
        driver.now_ms += 5000
        batch = [
            Row(
                driver.now_ms - rng.randint(0, lateness_ms),
                len(rows) + at,
                rng.randrange(3),
                rng.randrange(3),
            )
            for at in range(3500)
        ]
        rows += batch
        driver.feed(*(Event(pair(row.label, row.prediction), timestamp_ms=row.time_ms) for row in batch))
        assert_scores(driver.result(), [row[2:] for row in sorted(rows)[-9000:]], binary=False)
