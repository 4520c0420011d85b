"""The monitors of docs/recipes.md, on synthetic events."""

import re
from pathlib import Path

import pytest
import yaml

from tests.support.driver import NOW_MS, Driver, Event, label, prediction

TEXT = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
RECIPES = {one["name"]: one for one in map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", TEXT, re.S))}


def logged(body, kind="response", component="predictor"):
    attributes = {
        "id": "r1",
        "type": f"org.kubeflow.serving.inference.{kind}",
        "component": component,
        "inferenceservicename": "pets",
    }
    headers = [(f"ce_{name}", value.encode()) for name, value in attributes.items()]
    return Event(body, headers=headers, topic="inference-log")


def tensors(data, shape):
    output = {"name": "output-0", "shape": shape, "datatype": "BYTES", "data": data}
    return {"model_name": "pets", "model_version": "3", "id": "other", "outputs": [output]}


@pytest.mark.parametrize(
    ("name", "body", "version"),
    [
        ("kserve-v1", {"predictions": ["cat", "dog", "bird"]}, ""),
        ("kserve-v1", {"predictions": [[0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0, 0, 1]]}, ""),
        ("kserve-v2", tensors(["cat", "dog", "bird"], [3]), "3"),
    ],
)
def test_kserve(name, body, version):
    driver = Driver(**RECIPES[name], windows=["1h"])
    driver.feed(
        logged({"instances": [[1]]}, "request"), logged(b"\xff", component="transformer"), logged(body)
    )
    driver.feed(label("r1:0", "cat"), label("r1:1", "cat"), label("r1:2", "bird"))
    figures = driver.result(model="pets", version=version).figures
    assert (figures["window_pairs"], figures["accuracy"], driver.rejected) == (3, pytest.approx(2 / 3), {})


def test_kserve_v2_with_one_vector():
    recipe = RECIPES["kserve-v2"]
    driver = Driver(**recipe | {"fields": recipe["fields"] | {"prediction": "outputs.0.data"}})
    driver.feed(logged(tensors([0.1, 0.7, 0.2], [1, 3]))).feed(label("r1", "dog"))
    assert driver.result().figures["accuracy"] == 1


@pytest.mark.parametrize("name", ["debezium", "debezium-with-schemas"])
def test_debezium(name):
    def change(op, id, verdict, age_ms):
        row = {"id": id, "verdict": verdict}
        before, after = (row, None) if op == "d" else (None, row)
        value = {"before": before, "after": after, "source": {"ts_ms": NOW_MS - age_ms}, "op": op}
        wrapped = {"schema": {"type": "struct", "fields": []}, "payload": value}
        return Event(value if name == "debezium" else wrapped, {"id": id}, topic="shop.public.reviews")

    driver = Driver(**RECIPES[name] | {"topic": "events"}).feed(
        prediction(1, 1), prediction(2, 0), prediction(3, 0)
    )
    driver.feed(change("r", 1, True, 9), change("c", 2, 0, 8), change("c", 3, None, 7))
    assert driver.counts() == (1, 0, 0, 1)
    tombstone = Event(None, {"id": 1}, topic="shop.public.reviews")
    driver.feed(change("u", 2, 1, 6), change("u", 2, 1, 5), change("d", 1, 0, 4), tombstone)
    assert (driver.counts(), driver.rejected) == ((1, 0, 1, 0), {"missing_label": 1})
