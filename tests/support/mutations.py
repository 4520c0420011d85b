"""Seeded damage for fuzzing. STREAMEVAL_FUZZ_SEEDS=N runs N seeds in place of one."""

import os
import random
from collections.abc import Sequence

SEEDS = range(int(os.environ.get("STREAMEVAL_FUZZ_SEEDS", "1")))
EDGES = [
    b"\0",
    b"\1",
    b"\x7f",
    b"\x80",
    b"\xff",
    b"\x7f\xff\xff\xff",
    b"\xff" * 9 + b"\1",
    b"\xfe" + b"\xff" * 8 + b"\1",
]


def mutate(rng: random.Random, data: bytes, tokens: Sequence[bytes] = EDGES) -> bytes:
    damaged = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, source = rng.randint(0, len(damaged)), rng.randint(0, len(data))
        piece = rng.choice(
            [rng.choice(tokens), rng.choice(tokens), rng.randbytes(1), data[source : source + 8], b""]
        )
        damaged[at : at + rng.choice([len(piece), len(piece), 0, 1, 9])] = piece
    return bytes(damaged[: rng.randint(0, len(damaged))] if rng.random() < 0.05 else damaged)
