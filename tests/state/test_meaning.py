from contextlib import closing

import pytest

from streameval.config import MonitorConfig
from streameval.state.local import StateDirectory
from streameval.state.settings_hash import settings_hash


def meaning_of(labels=None, **settings):
    sample = {"name": "fraud", "topic": "predictions", "labels": {"topic": "chargebacks"} | (labels or {})}
    return settings_hash(MonitorConfig.model_validate(sample | settings))


def test_the_name_of_existing_state_does_not_change():
    assert meaning_of() == "a54b3cee32b2"


def test_each_change_of_meaning_has_its_own_file(tmp_path):
    of_monitor = [{"topic": "t"}, {"task": "multiclass"}, {"positive": "x"}, {"negative": "x"}]
    of_monitor += [
        {"threshold": 0.9},
        {"where": {"a": "b"}},
        {"fields": {"id": "x"}},
        {"classes": ["0", "1"]},
    ]
    of_labels = [{"topic": "t"}, {"wait": "1d"}, {"sample": 0.5}, {"default": "0"}, {"where": {"a": "b"}}]
    of_labels += [{"fields": {"id": "x"}}]
    meanings = [meaning_of(), *(meaning_of(**one) for one in of_monitor), *map(meaning_of, of_labels)]
    meanings.append(meaning_of({"time_by": "prediction"}, windows=["30d"]))
    with closing(StateDirectory(tmp_path)) as directory:
        assert len({directory.store("fraud", one).name for one in meanings}) == len(meanings)


@pytest.mark.parametrize(
    "change",
    [
        {"windows": ["2h", "100"]},
        {"limits": {"ids": 5}},
        {"positive": 1, "threshold": 0.5},
        {"labels": {"wait": "168h", "grace": "2h"}},
    ],
)
def test_other_changes_keep_the_state(change):
    assert meaning_of(**change) == meaning_of()
