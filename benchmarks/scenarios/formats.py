"""Throughput on Avro and Protobuf, against confluent-kafka's own deserializers."""

import struct
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Contender, python_peer, streameval
from benchmarks.harness.report import print_ratios, print_throughput
from benchmarks.harness.templates import ID, Values
from benchmarks.harness.topics import BATCH_BYTES
from benchmarks.harness.workload import MODEL_VERSIONS, SLICES, Workload
from tests.support.registry import MockRegistry

PEER, GOAL, BATCH = "confluent-serde", 3, "16 KB"
PEER_EVENTS = 5_000_000  # it must finish inside the 5m window
FIELDS = {
    "id": "string",
    "model": "string",
    "version": "string",
    "prediction": "int",
    "label": "int",
    "probability": "double",
    "region": "string",
    "channel": "string",
}
PROBABILITY = 0.123456789


class BinaryTemplates:
    """The events of the `pairs` scenario, each kind serialized once and then given its id and probability."""

    def __init__(self, write: Callable[[dict[str, Any]], bytes]) -> None:
        payloads = [
            write(
                dict(
                    zip(
                        FIELDS, (f"request-{ID}", *model, prediction, label, PROBABILITY, *place), strict=True
                    )
                )
            )
            for model, label, prediction, place in product(MODEL_VERSIONS, (0, 1), (0, 1), SLICES)
        ]
        self._padded = np.array(payloads, "S").view(np.uint8).reshape(len(payloads), -1)
        self._lengths = np.array([len(payload) for payload in payloads])
        self._id_at = payloads[0].index(ID.encode())
        self._probability_at = np.array([one.index(struct.pack("<d", PROBABILITY)) for one in payloads])

    def fill(self, chosen: np.ndarray, ids: np.ndarray, probability_ppm: np.ndarray) -> Values:
        padded = self._padded.take(chosen, axis=0)
        hex_ids = np.frombuffer(ids.astype(">u8").tobytes().hex().encode(), np.uint8)
        padded[:, self._id_at : self._id_at + len(ID)] = hex_ids.reshape(-1, len(ID))
        doubles = (probability_ppm / 1e6).astype("<f8").view(np.uint8).reshape(-1, 8)
        np.put_along_axis(padded, self._probability_at[chosen, None] + np.arange(8), doubles, axis=1)
        return Values(padded, self._lengths[chosen])


def _peer(**environment: object) -> Contender:
    command = python_peer("benchmarks.peers.confluent_formats")
    settings = [f"{name}={value}" for name, value in environment.items()]
    return Contender(PEER, lambda job: ["env", *settings, *command(job)], PEER_EVENTS)


def run(bench: Bench) -> None:
    # Imported here so that the other scenarios run without the extras.
    from tests.support import serializers

    declared = [
        f"{kind.replace('int', 'int32')} {name} = {n};" for n, (name, kind) in enumerate(FIELDS.items(), 1)
    ]
    with MockRegistry() as registry, tempfile.TemporaryDirectory() as directory:
        described = serializers.compile_protos(
            Path(directory), events=f"message Event {{{' '.join(declared)}}}"
        )
        writers = {
            "avro": serializers.avro_writer(registry.url, serializers.avro_record(**FIELDS)),
            "protobuf": serializers.protobuf_writer(
                registry.url, serializers.message_classes(described)["shop.Event"]
            ),
        }
        for name, write in writers.items():
            contenders = [
                streameval(top_level={"schema_registry": {"url": registry.url}}, format=name),
                _peer(FORMAT=name, REGISTRY_URL=registry.url, DESCRIPTOR_FILE=described),
            ]
            workload = Workload(bench.events, templates=BinaryTemplates(write))
            results = bench.compare(contenders, workload, BATCH_BYTES[BATCH])
            size = next(iter(results.values()))[0].topic.mean_event_bytes
            print_throughput(f"Pairs as {name} in {BATCH} producer batches: {size:.0f}-byte events", results)
            print_ratios(results, {PEER: GOAL})
