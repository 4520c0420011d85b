import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from streameval.errors import ExpectedError
from streameval.state import checkpoint
from streameval.state.local import SqliteStore, StateDirectory
from tests.support.driver import Driver, label, prediction

SETTINGS = {"labels": {"topic": "labels"}, "windows": ["1h", "50"]}


def start(path):
    return Driver(**SETTINGS).resume(SqliteStore(path))


def outcome(driver):
    driver.feed(*[label(id, 1) for id in range(100, 200)])
    return [(one.figures, one.classes, one.confusion) for one in driver.results()], driver.join, driver.events


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "test.db"
    driver = start(path).feed(*[prediction(id, id % 2) for id in range(200)])
    assert driver.feed(*[label(id, id % 3 == 0) for id in range(100)]).checkpoint()
    return path


def damaged_copies(sound, rng):
    used = [at for at, byte in enumerate(sound) if byte]
    index = [at for at in used if at >= 2 * 32768][:160]  # the third page finds parts by name
    yield from (sound[:length] for length in (1, 50, 100, 32768, len(sound) - 1))
    yield from (sound[: rng.randrange(2, len(sound))] for _ in range(10))
    yield from (rng.randbytes(length) for length in (10, 1000, len(sound)))
    for at in [*rng.sample(used, 40), *rng.sample(used[:200], 80), *index]:
        yield sound[:at] + bytes([sound[at] ^ 1 << rng.randrange(8)]) + sound[at + 1 :]


def test_a_damaged_file_is_set_aside_or_loads_exactly(path, caplog):
    sound, expected, set_aside = path.read_bytes(), outcome(start(path)), 0
    for number, content in enumerate(damaged_copies(sound, random.Random(0))):
        copy = path.with_name(f"{number}.db")
        copy.write_bytes(content)
        driver = start(copy)
        if driver.source:
            assert outcome(driver) == expected, number
        else:
            asides = list(path.parent.glob(f"{copy.name}.damaged-*"))
            assert [aside.read_bytes() == content for aside in asides] == [True], number
            assert asides[0].name in caplog.text
            assert (driver.events, driver.join["pending"]) == (0, 0)
            set_aside += 1
    assert set_aside > 50


def test_parts_that_changed_places_are_noticed(path):
    with closing(sqlite3.connect(path)) as database, database:
        query = "SELECT name, data FROM parts WHERE length(data) = 804 ORDER BY name"  # count window columns
        (name, _), (_, other), *_ = database.execute(query).fetchall()
        database.execute("UPDATE parts SET data = ? WHERE name = ?", [other, name])
    assert start(path).source is None


def test_checkpoints_go_on_after_damage_and_no_damaged_file_is_lost(path):
    for content in (b"first" * 99, b"second" * 99):
        path.write_bytes(content)
        assert start(path).feed(prediction("a", 1)).checkpoint()
        assert start(path).join["pending"] == 1
    assert {aside.read_bytes()[:5] for aside in path.parent.glob("*.damaged-*")} == {b"first", b"secon"}


def test_damage_that_only_writing_meets_loses_nothing(path):
    content = bytearray(path.read_bytes())
    content[32] = content[36] = 1  # the list of free pages now starts beyond the file
    path.write_bytes(content)
    driver = start(path).feed(*[prediction(id, 1) for id in range(1000, 3000)]).feed(label(199, 0))
    assert driver.checkpoint()
    assert len(list(path.parent.glob("*.damaged-*"))) == 1
    assert outcome(start(path)) == outcome(driver)


def test_a_newer_format_is_refused_untouched(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT_VERSION", checkpoint.FORMAT_VERSION + 1)
        start(path).checkpoint()
    before = path.read_bytes()
    with pytest.raises(ExpectedError, match="newer streameval"):
        start(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize("first", [False, True])
def test_a_full_disk_leaves_the_last_checkpoint_whole(path, caplog, first):
    path = path.with_name("new.db") if first else path
    store = SqliteStore(path)
    driver = Driver(**SETTINGS).resume(store)
    before = driver.join
    store._database().execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size
    driver.feed(*[prediction(id, 1) for id in range(1000, 6000)])
    assert not driver.checkpoint()
    assert "cannot write the checkpoint" in caplog.text
    assert start(path).join == before

    store._database().execute("PRAGMA max_page_count = 1000000")
    assert driver.feed(label(1000, 1), label(199, 0)).checkpoint()
    assert outcome(start(path)) == outcome(driver)


def test_a_directory_has_one_user_at_a_time(tmp_path):
    with closing(StateDirectory(tmp_path)), pytest.raises(ExpectedError, match="another streameval"):
        StateDirectory(tmp_path)
    StateDirectory(tmp_path).close()


def replace_file(path, older):
    path.with_name("copy").write_bytes(older)
    path.with_name("copy").replace(path)


MISHAPS = {
    "removed": lambda path, _: path.unlink(),
    "moved": lambda path, _: path.rename(path.with_name("elsewhere")),
    "directory removed": lambda path, _: shutil.rmtree(path.parent),
    "replaced": replace_file,
    "replaced by its copy": lambda path, _: replace_file(path, path.read_bytes()),
    "overwritten": lambda path, older: path.write_bytes(older),
    "emptied": lambda path, _: os.truncate(path, 0),
    "cut in half": lambda path, _: os.truncate(path, path.stat().st_size // 2),
    "cut by a little": lambda path, _: os.truncate(path, path.stat().st_size - 1000),
}


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_file_lost_while_running_is_written_anew_whole(tmp_path, mishap, resumed):
    with closing(StateDirectory(tmp_path / "state")) as directory:
        store = directory.store("test", "meaning")
        path, driver = Path(store.name), Driver(**SETTINGS).resume(store)
        assert driver.feed(*[prediction(id, id % 2) for id in range(5000)]).checkpoint()
        older = path.read_bytes()
        assert driver.feed(*[label(id, 1) for id in range(1000, 6000)]).checkpoint()
        if resumed:
            driver = Driver(**SETTINGS).resume(directory.store("test", "meaning"))
        MISHAPS[mishap](path, older)
        left = [path.read_bytes()] if path.exists() else []

        for id in ("a", "b"):
            assert driver.feed(prediction(id, 1)).checkpoint()
        assert start(path).join["pending"] == 1002
        assert outcome(start(path)) == outcome(driver)
        assert [aside.read_bytes() for aside in path.parent.glob("*.db.*")] == left
        with pytest.raises(ExpectedError, match="another streameval"):
            StateDirectory(directory.path)


def test_a_removed_directory_that_another_daemon_took_is_left_to_it(tmp_path, caplog):
    with closing(StateDirectory(tmp_path / "state")) as directory:
        store = directory.store("test", "meaning")
        driver, path = Driver(**SETTINGS).resume(store), Path(store.name)
        assert driver.feed(prediction("ours", 1), prediction("too", 1)).checkpoint()
        shutil.rmtree(directory.path)
        with closing(StateDirectory(directory.path)):
            assert start(path).feed(prediction("theirs", 1)).checkpoint()
            assert not driver.checkpoint()
            assert "another streameval" in caplog.text
            assert start(path).join["pending"] == 1
        assert driver.checkpoint()
        assert start(path).join["pending"] == 2
