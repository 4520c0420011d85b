"""Corrections in a count window, against a plain list."""

import random
from collections import Counter

import numpy as np
import pytest

from streameval.config import MonitorConfig
from streameval.core.monitor import Monitor
from streameval.core.windows import count_window
from streameval.core.windows.count_window import CHUNK_ROWS, SPARE_ROWS, CountWindow, Newest
from streameval.normalise.columns import Columns
from streameval.state.archive import StoredArchive
from tests.support.stores import MemoryStore

TALLIER = Monitor(MonitorConfig(name="test", topic="events")).counts.tallier
NAMES = ("time", "order", "actual", "score")
SCORE_BITS = np.array([0.0, -0.0, 0.25, np.nan]).view(np.int64).tolist()


def columns(rows, sign=None):
    """From tuples of NAMES, with the score as its bits."""
    named = dict(zip(NAMES, np.array(rows, np.int64).T.copy(), strict=True))
    zeros = np.zeros(len(rows), np.int64)
    named |= {"score": named["score"].view(np.float64), "model": zeros, "predicted": zeros}
    return Columns(named | ({"sign": zeros + sign} if sign else {}))


def restarted(window):
    store, new = MemoryStore(), CountWindow(window.size, TALLIER, corrections=True)
    saved = window.save(archive := StoredArchive(store))
    store.commit(archive.unwritten(), [])
    new.restore(saved, StoredArchive(store))
    return new


def tuples(chunks):
    return [
        row
        for chunk in chunks
        for row in zip(*(chunk[name].view(np.int64).tolist() for name in NAMES), strict=True)
    ]


def holds(window, rows):
    return np.array_equal(window.total().table, TALLIER.tally([columns(rows)]).table)


@pytest.mark.parametrize(("times", "orders"), [(1, 1), (1, 1 << 62), (3, 4), (300, 300), (1 << 62, 1)])
def test_any_rows_come_and_go_as_in_a_list(monkeypatch, times, orders):
    monkeypatch.setattr(count_window, "CHUNK_ROWS", 4)
    chance, newest, held = random.Random(0), Newest(), Counter()

    def some_rows():
        return [
            (
                chance.randrange(times) - times // 2,
                chance.randrange(orders),
                chance.randrange(2),
                chance.choice(SCORE_BITS),
            )
            for _ in range(chance.randint(1, 30))
        ]

    for _ in range(100):
        coming = some_rows()
        newest.insert(columns(coming))
        held.update(coming)
        going = chance.choices(list(held.elements()), k=chance.randrange(20)) + some_rows()
        assert Counter(tuples(newest.remove(columns(going)))) == held & Counter(going)
        held -= Counter(going)
        rows = tuples(newest.chunks)
        assert (Counter(rows), newest.size) == (held, held.total())
        assert [row[:2] for row in rows] == sorted(row[:2] for row in rows)
        assert all(0 < chunk.size < 8 for chunk in newest.chunks)
        assert len(newest.chunks) <= newest.size // 2 + 1


@pytest.mark.parametrize("times", [1, 50])
def test_a_window_holds_the_newest_corrected_pairs_across_restarts(monkeypatch, times):
    monkeypatch.setattr(count_window, "CHUNK_ROWS", 16)
    chance, window, pairs = random.Random(0), CountWindow(100, TALLIER, corrections=True), []
    for step in range(60):
        for order in range(40 * step, 40 * step + 40):
            time = chance.randrange(times)
            if pairs and chance.random() < 0.4:
                old = pairs.pop(chance.randrange(len(pairs)))
                window.add(columns([old], -1))
                time = max(time, old[0])
            pairs.append((time, order, chance.randrange(2), chance.choice(SCORE_BITS)))
            window.add(columns(pairs[-1:], 1))
        assert holds(window, sorted(pairs)[-100:])
        if step % 7 == 0:
            window = restarted(window)


def test_a_window_that_runs_out_of_spare_rows_holds_fewer_pairs_and_no_older_ones():
    pairs = [(1000 + at, at, at % 2, 0) for at in range(2000)]
    window = CountWindow(1000, TALLIER, corrections=True)
    window.add(columns(pairs, 1))
    window.settle()
    window.add(columns(pairs[-400:], -1))
    window.add(columns([(0, order, actual, 0) for _, order, actual, _ in pairs[-400:]], 1))
    assert holds(window, pairs[-1256:-400])


def test_spare_rows_move_up_when_pairs_are_dated_earlier():
    pairs = [(1000 + at, at, at % 2, np.float64(at / 1000).view(np.int64)) for at in range(1000)]
    window = CountWindow(500, TALLIER, corrections=True)
    window.add(columns(pairs, 1))
    window.settle()
    window.add(columns(pairs[-SPARE_ROWS:], -1))
    window.add(columns([(0, *pair[1:]) for pair in pairs[-SPARE_ROWS:]], 1))
    assert holds(window, pairs[:-SPARE_ROWS][-500:])


@pytest.mark.parametrize(("corrections", "most_rows"), [(1, 10 * CHUNK_ROWS), (40_000, 1_000_000)])
def test_corrections_among_equal_times_copy_only_the_rows_near_them(monkeypatch, corrections, most_rows):
    pairs = [(0, order, 0, 0) for order in range(100_000)]
    window = CountWindow(len(pairs), TALLIER, corrections=True)
    window.add(columns(pairs, 1))
    window.settle()
    wrong = random.Random(0).sample(pairs, corrections)
    right = [(0, len(pairs) + at, 1, 0) for at in range(corrections)]
    taken, take = [], Columns.take

    def counted_take(self, rows):
        part = take(self, rows)
        taken.append(part.size)
        return part

    monkeypatch.setattr(Columns, "take", counted_take)
    window.add(columns(wrong, -1))
    window.add(columns(right, 1))
    window.total()
    assert sum(taken) < most_rows
    assert holds(window, [*set(pairs) - set(wrong), *right])


def test_a_correction_is_compared_only_with_pairs_of_its_time_and_offset(monkeypatch):
    pairs = [(0, order, 0, 0) for order in range(20_000)]
    newest, compared, bits = Newest(), [], count_window._bits
    newest.insert(columns(pairs))
    monkeypatch.setattr(
        count_window, "_bits", lambda rows, names: compared.append(rows.size) or bits(rows, names)
    )
    assert tuples(newest.remove(columns(pairs[::100]))) == pairs[::100]
    assert sum(compared) == 2 * 200
