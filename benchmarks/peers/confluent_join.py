"""confluent-kafka + msgspec + a dict join, tuned by hand for this one event shape.

Either side may come first. It saves nothing and forgets an id once it pairs, so unlike streameval it
knows no repeats, corrections, second models or expiry.
"""

import gc
import time
from collections import defaultdict

import msgspec

from benchmarks.peers.confluent_dict import STEP_MS, message_lists
from benchmarks.peers.exporter import WINDOWS_S, serve

# A waiting event is one int, which is the least a dict can hold: its step, model, label and prediction.
STEP_SHIFT, MODEL_SHIFT, LABEL_SHIFT = 7, 2, 1  # room for 32 model versions
MAX_CELLS = 1 << STEP_SHIFT
CELL_MASK = MAX_CELLS - 1


class Prediction(msgspec.Struct, gc=False):
    id: str
    model: str
    version: str
    prediction: int


class Label(msgspec.Struct, gc=False):
    id: str
    label: int


class DictJoin:
    def __init__(self) -> None:
        self.events = 0
        self._predictions: dict[str, int] = {}
        self._models: list[tuple[str, str]] = []
        self._steps: defaultdict[int, list[int]] = defaultdict(lambda: [0] * MAX_CELLS)

    @property
    def pending(self) -> int:
        return len(self._predictions)

    def consume(self, brokers: str, topic: str, labels_topic: str) -> None:
        decode_prediction = msgspec.json.Decoder(Prediction).decode
        decode_label = msgspec.json.Decoder(Label).decode
        predictions, steps = self._predictions, self._steps
        labels: dict[str, int] = {}
        codes: defaultdict[str, dict[str, int]] = defaultdict(dict)
        gc.disable()
        for messages in message_lists(brokers, topic, labels_topic):
            for message in messages:
                step = message.timestamp()[1] // STEP_MS << STEP_SHIFT
                if message.topic() == topic:
                    event = decode_prediction(message.value())
                    try:
                        code = codes[event.model][event.version]
                    except KeyError:
                        code = codes[event.model][event.version] = len(self._models) << MODEL_SHIFT
                        self._models.append((event.model, event.version))
                    this = step | (code | event.prediction)
                    if (other := labels.pop(event.id, None)) is None:
                        predictions[event.id] = this
                        continue
                else:
                    event = decode_label(message.value())
                    this = step | event.label << LABEL_SHIFT
                    if (other := predictions.pop(event.id, None)) is None:
                        labels[event.id] = this
                        continue
                steps[(this if this > other else other) >> STEP_SHIFT][(this | other) & CELL_MASK] += 1
            self.events += len(messages)

    def counts(self) -> dict:
        steps, totals = self._steps.copy(), {}
        for window, length_s in WINDOWS_S.items():
            oldest = (time.time() - length_s) * 1000 // STEP_MS
            inside = [cells for step, cells in steps.items() if step >= oldest]
            for cell, count in enumerate(map(sum, zip(*inside, strict=True))):
                if count:
                    model, version = self._models[cell >> MODEL_SHIFT]
                    totals[model, version, window, cell >> LABEL_SHIFT & 1, cell & 1] = count
        return totals


if __name__ == "__main__":
    serve(DictJoin())
