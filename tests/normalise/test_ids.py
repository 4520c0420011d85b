import json

import pytest

from streameval.decode.json.format import LEARN_EVERY_ROWS, JsonFormat
from streameval.decode.json.structs import StructDecoder
from streameval.decode.packing import cells_of
from streameval.normalise.ids import id_hashes
from tests.decode.test_layouts import spans
from tests.support.driver import Driver, label, prediction

PATH = ("id",)
WHOLE = [
    0,
    42,
    -42,
    2**53,
    2**53 + 1,
    2**63 - 1,
    2**63,
    2**64,
    -(2**63),
    -(2**63) - 1,
    10**30,
    10**40,
    -(10**40),
]
# As JSON. Each list is one id, and no two lists are the same one.
SPELLINGS = [[f"{number}", f'"{number}"'] for number in WHOLE] + [
    ["7", "7.0", "7e0", '"\\u0037"'],
    ["-7", "-7.0"],
    ['"é"', '"\\u00e9"'],
    *([json.dumps(text)] for text in ("042", "42.0", " 42", "a", "A", "a\0", "x" * 300, "x" * 299 + "y")),
]
UNUSABLE = ["null", '""', "true", "1.5", "1e300", "9007199254740992.0", "NaN", "[1]", "{}"]


def hashes(decoder, spelling):
    """Of many copies, so that a layout is learnt."""
    columns, _ = decoder.decode(*spans([f'{{"id": {spelling}}}'.encode()] * 8 * LEARN_EVERY_ROWS))
    return set(zip(*(column.tolist() for column in id_hashes(columns[PATH])), strict=True))


def test_spellings_of_one_id_hash_alike_by_layout_and_by_library():
    seen = set()
    for spellings in SPELLINGS:
        decoders = [JsonFormat([PATH])] * 2 + [StructDecoder([PATH])]
        found = {one for spelling in spellings for decoder in decoders for one in hashes(decoder, spelling)}
        assert [usable for *_, usable in found] == [True], spellings
        seen |= found
    assert len(seen) == len(SPELLINGS)


@pytest.mark.parametrize("spelling", UNUSABLE)
def test_what_is_not_an_id(spelling):
    for decoder in [JsonFormat([PATH])] * 2 + [StructDecoder([PATH])]:
        assert [usable for *_, usable in hashes(decoder, spelling)] == [False]


def test_an_event_without_an_id_is_rejected_on_either_side():
    driver = Driver(labels={"topic": "labels"}).feed(prediction(None, 1), prediction(1, 1))
    driver.feed(label(None, 1), label(1, 1))
    assert (driver.pairs(), driver.rejected) == (1, {"missing_id": 2})


def test_sample_keeps_its_share_of_ids_and_the_same_ones_on_both_sides():
    driver = Driver(labels={"topic": "labels", "sample": 0.25})
    driver.feed(*[prediction(id, 1) for id in range(2000)]).feed(*[label(str(id), 1) for id in range(2000)])
    assert driver.pairs() == driver.join["predictions"] == driver.join["labels"] == pytest.approx(500, abs=70)


def test_the_hash_that_checkpoints_hold_does_not_change():
    assert [column.tolist() for column in id_hashes(cells_of(["order-123456789"]))] == [
        [7588530717113894038],
        [4185838863],
        [True],
    ]
