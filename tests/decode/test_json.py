"""An odd payload is counted or rejected on its own, and never spoils its neighbours."""

import json
import random

import pytest

from tests.support.driver import Driver, pair

HIT = b'{"label":1,"prediction":1}'


def hit_with(member: bytes) -> bytes:
    return HIT[:-1] + b"," + member + b"}"


COUNTED = {
    "NaN": hit_with(b'"x":NaN,"score":NaN'),
    "Infinity": hit_with(b'"x":[Infinity,-Infinity],"score":1e999'),
    "byte-order mark": b"\xef\xbb\xbf" + HIT,
    "pretty": b'\n {\r\n\t"label": 1,\n"prediction": 1\n}\r\n',
    "huge integer": hit_with(b'"score":' + b"9" * 400),
    "huge integer elsewhere": hit_with(b'"x":' + b"9" * 5000),
    "lone surrogate elsewhere": hit_with(rb'"x":"\ud800"'),
    "lone surrogate as score": hit_with(rb'"score":"\ud800"'),
    "escaped name": rb'{"\u006cabel":1,"prediction":"\u0031"}',
    "repeated name": b'{"label":0,"prediction":1,"label":1}',
    "braces in text": hit_with(rb'"x":"}\n{"'),
    "nested": hit_with(b'"score":' + b"[" * 100 + b"]" * 100),
}
REJECTED = {
    "empty": ([b"", b" "], "malformed"),
    "not an object": ([b"1", b"null", b'"x"', b"[" + HIT + b"]"], "malformed"),
    "binary": ([b"\xff\xfe", b"\1\0\0\0\1" + HIT], "malformed"),
    "two values": ([HIT + HIT, HIT + b"\n" + HIT], "malformed"),
    "split": ([b'{"label":1,', b'"prediction":1}'], "malformed"),
    "split between braces": ([HIT[:-1] + b',"x":[{}', b"{}]}"], "malformed"),
    "split, and two values to make up the number": ([HIT[:-1] + b',"x":', b"{}}", HIT + HIT], "malformed"),
    "split in text": ([HIT[:-1] + b',"x":"}', b'{"}', HIT + HIT], "malformed"),
    "deep": ([hit_with(b'"x":' + b"[" * 100_000 + b"]" * 100_000)], "malformed"),
    "huge class": ([b'{"prediction":1,"label":' + b"9" * 400 + b"}"], "unknown_class"),
    "lone surrogate as class": ([rb'{"label":"\ud800","prediction":1}'], "unknown_class"),
    "lone surrogate as model": ([hit_with(rb'"model":"\udc00"')], "bad_model"),
}


@pytest.mark.parametrize("name", COUNTED)
def test_counted(name):
    driver = Driver().feed(pair(0, 1), COUNTED[name], pair(0, 0))
    assert (driver.counts(), driver.rejected) == ((1, 1, 0, 1), {})


@pytest.mark.parametrize("name", REJECTED)
def test_rejected(name):
    payloads, reason = REJECTED[name]
    driver = Driver().feed(pair(0, 1), *payloads, pair(0, 0))
    assert (driver.counts(), driver.rejected) == ((0, 1, 0, 1), {reason: len(payloads)})


def test_a_fault_points_at_its_row_and_not_at_its_payload():
    driver = Driver().feed(*[HIT] * 5000, b'{"card":"4111', None, HIT)
    assert ([fault.rows.tolist() for fault in driver.faults], driver.pairs()) == ([[5000]], 5001)
    assert "4111" not in driver.causes


@pytest.mark.parametrize("seed", range(3))
def test_damaged_payloads_count_as_the_standard_library_reads_them(seed):
    rng, driver, hits = random.Random(seed), Driver(), 0
    for _ in range(300):
        payloads = [bytearray(hit_with(b'"x":[{"y":"z"},2.5]')) for _ in range(4)]
        for payload in rng.sample(payloads, 2):
            at = rng.randrange(len(payload))
            payload[at : at + rng.randrange(3)] = rng.choice(
                [b"", *(bytes([one]) for one in b'{}[]",:\n\\ ')]
            )
        driver.feed(*map(bytes, payloads))
        hits += sum(map(_is_hit, payloads))
    assert driver.counts() == (hits, 0, 0, 0)
    assert sum(driver.rejected.values()) == 1200 - hits


def _is_hit(payload: bytearray) -> bool:
    try:
        return pair(1, 1).items() <= json.loads(payload).items()
    except ValueError:
        return False
