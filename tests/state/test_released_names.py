"""An upgrade finds the state that a released version saved under the same config."""

import json
from pathlib import Path

import pytest

from tests.support.released_names import names_of

TABLES = sorted(Path(__file__).parent.glob("released/*/names.jsonl"))
ROWS = [json.loads(line) for table in TABLES for line in table.read_text().splitlines()]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: json.dumps(row["settings"])[:80])
def test_a_config_keeps_its_meaning_file_and_state_topic(row):
    assert {"settings": row["settings"], **names_of(row["settings"])} == row
