"""Finding the file that a monitor last ran under, and reading it beside a daemon."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from streameval.commands.check.saved_state import saved_stores
from streameval.config import Config
from streameval.state import saved_file
from streameval.state.checkpoint import MANIFEST
from streameval.state.local import StateDirectory
from streameval.state.settings_hash import settings_hash
from streameval.state.store import DamagedError
from tests.support.driver import Driver, prediction

A, B, C = "a" * 12, "b" * 12, "c" * 12
JOIN = {"labels": {"topic": "labels"}}


@pytest.fixture
def directory(tmp_path):
    with closing(StateDirectory(tmp_path / "state #1?")) as directory:
        yield directory


def save(directory, monitor, under, pending, at_s=0):
    with closing(directory.store(monitor, under)) as store:
        driver = Driver(**JOIN).resume(store).advance(at_s)
        driver.feed(*[prediction(id, 1) for id in range(pending)]).results()
        assert driver.checkpoint()
    return store.name


def pending_in(store):
    with closing(store):
        return Driver(**JOIN).resume(store).join["pending"]


def inspected(path):
    config = Config(kafka={"brokers": "127.0.0.1:1"}, state_dir=path, monitors=[Driver(**JOIN).config])
    return list(saved_stores(config, config.monitors[0]))


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.path.iterdir()}


def test_the_last_written_is_found_whatever_the_file_times(directory):
    older, newer = save(directory, "m", B, 1, at_s=10), save(directory, "m", A, 2, at_s=20)
    os.utime(newer, (0, 0))
    before = contents(directory)
    assert pending_in(directory.store("m", C).latest_other()) == 2
    assert directory.store("m", B).latest_other().name == newer
    assert directory.store("m", A).latest_other() is None
    assert contents(directory) == before

    save(directory, "m", B, 1, at_s=30)
    assert directory.store("m", A).latest_other().name == older


@pytest.mark.parametrize(
    "names",
    [
        ("fraud", "fraud.v2"),
        ("m", f"m.{A}"),
        ("a/b", "a%2Fb"),
        ("m*", "mm"),
        ("é" * 20 + "1", "é" * 20 + "2"),
    ],
)
def test_monitors_are_not_confused(directory, names):
    save(directory, names[0], A, 1)
    assert directory.store(names[1], C).latest_other() is None
    save(directory, names[1], B, 2, at_s=10)
    assert [pending_in(directory.store(name, C).latest_other()) for name in names] == [1, 2]


def test_files_set_aside_or_never_committed_to_do_not_count(directory):
    save(directory, "m", A, 1)
    directory.store("m", A).set_aside("damaged")
    with closing(directory.store("m", B)) as store:
        store.commit([], [])
    assert directory.store("m", C).latest_other() is None


def test_a_damaged_last_checkpoint_does_not_make_an_older_one_the_last(directory):
    save(directory, "m", A, 1)
    os.truncate(save(directory, "m", B, 2, at_s=10), 40_000)
    assert directory.store("m", B).latest_other() is None
    with closing(directory.store("m", C).latest_other()) as other, pytest.raises(DamagedError):
        other.read(MANIFEST)


def test_looking_creates_nothing(directory, tmp_path):
    assert inspected(tmp_path / "absent") == inspected(directory.path) == []
    save(directory, "test", A, 3)
    before = contents(directory)
    [own] = inspected(directory.path)
    assert (own.read(MANIFEST), pending_in(own.latest_other())) == (None, 3)
    assert (contents(directory), list(tmp_path.iterdir())) == (before, [directory.path])


def test_half_a_commit_left_by_a_crash_is_not_seen(directory, tmp_path):
    with closing(sqlite3.connect(save(directory, "test", A, 3))) as database:
        database.execute("PRAGMA cache_size = 1")
        database.execute("UPDATE parts SET data = zeroblob(200000)")
        shutil.copytree(directory.path, tmp_path / "crashed")
    with closing(StateDirectory(tmp_path / "crashed")) as crashed:
        before = contents(crashed)
        assert pending_in(inspected(crashed.path)[0].latest_other()) == 3
        assert contents(crashed) == before
        assert pending_in(crashed.store("test", B).latest_other()) == 3


def test_a_reader_beside_a_daemon_sees_one_checkpoint_and_fails_none(directory, monkeypatch):
    monkeypatch.setattr(saved_file, "BYTES_AT_A_TIME", 200_000)
    daemon = Driver(**JOIN)
    daemon.resume(directory.store("test", settings_hash(daemon.config)))

    def checkpoint(count):
        return daemon.feed(*[prediction(daemon.events + id, 1) for id in range(count)]).checkpoint()

    assert checkpoint(20_000) and checkpoint(10)
    [paused] = inspected(directory.path)
    assert paused.read(MANIFEST)
    written = []
    writer = threading.Thread(target=lambda: written.extend(checkpoint(10) for _ in range(50)))
    writer.start()
    while writer.is_alive():
        with closing(inspected(directory.path)[0]) as store:
            seen = Driver(**JOIN).resume(store)
        assert seen.join["pending"] == seen.events > 20_000
    assert (written, pending_in(paused)) == ([True] * 50, 20_010)
