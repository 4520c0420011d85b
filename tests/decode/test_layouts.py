"""The shortcut by layout must be invisible: it gives what the JSON library gives, on any bytes."""

import json
import math
import random

import numpy as np
import pytest

from streameval.decode.json.format import LEARN_EVERY_ROWS, JsonFormat
from streameval.decode.json.structs import StructDecoder
from streameval.sources.records import SLACK_BYTES

PATHS = [("label",), ("user", "region"), ("outputs", "1"), ("score",), ("user",), ("absent",)]
SCALARS = [
    *(0, 1, -1, 42, 1 << 63, 10**31, 10**40, 0.5, -0.0, 0.29, 0.1 + 0.2, 1e-7, 1e22, math.nan, math.inf),
    *(True, False, None, "", "a", "0.5", " 1 ", "x" * 31, "x" * 32, "x" * 70, 'q"q', "b\\", "é", "\n", '":'),
]
DAMAGE = [bytes([byte]) for byte in b'"\\,:{}[]0123456789.eE+-utfnN \n\x00\x1f\x7f'] + [
    b"",
    b"\\u12",
    b"1e999",
]


def event(rng, style):
    label, region, first, second, score, noise = rng.choices(SCALARS, k=6)
    members = {"label": label, "n" * 40: noise, "user": {"region": region}, "outputs": [first, second]}
    return json.dumps(members | {"score": score}, **style).encode()


def damaged(rng, payload):
    at = rng.randrange(len(payload) + 1)
    return payload[:at] + rng.choice(DAMAGE) + payload[at + rng.randrange(2) :]


def spans(payloads):
    lengths = np.array([len(payload) for payload in payloads])
    data = np.frombuffer(bytearray(b"".join(payloads) + bytes(SLACK_BYTES)), np.uint8)
    return data, np.cumsum(lengths) - lengths, lengths


def reading(decoded):
    columns, faults = decoded
    values = {
        path: [(str(cells.value(row)), number) for row, number in enumerate(map(str, cells.numbers() + 0))]
        for path, cells in columns.items()
    }
    return values, sorted((row, fault.cause) for fault in faults for row in fault.rows)


@pytest.mark.parametrize("seed", range(6))
def test_layouts_read_what_the_library_reads(seed, monkeypatch):
    rng = random.Random(seed)
    styles = [{}, {"separators": (",", ":")}, {"indent": 1, "sort_keys": True}][: 1 + seed % 3]
    by_layout, by_library = JsonFormat(PATHS), StructDecoder(PATHS)
    for _ in range(8):
        by_layout.decode(*spans([event(rng, rng.choice(styles)) for _ in range(8 * LEARN_EVERY_ROWS)]))
    payloads = [event(rng, rng.choice(styles)) for _ in range(6000)]
    payloads = [damaged(rng, payload) if rng.random() < 0.6 else payload for payload in payloads]
    expected = reading(by_library.decode(*spans(payloads)))

    misfits, decode = [], StructDecoder.decode
    monkeypatch.setattr(StructDecoder, "decode", lambda *args: misfits.extend(args[2]) or decode(*args))
    assert reading(by_layout.decode(*spans(payloads))) == expected
    assert len(misfits) < 0.9 * len(payloads), "the shortcut was hardly taken"
