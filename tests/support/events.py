"""Events under the default field names."""

import time
from typing import Any


def pair(label: Any, prediction: Any, **more_fields: Any) -> dict[str, Any]:
    return {"label": label, "prediction": prediction, **more_fields}


def pairs(tp: int = 0, fp: int = 0, fn: int = 0, tn: int = 0, **more_fields: Any) -> list[dict[str, Any]]:
    """Binary events with this confusion matrix."""
    cells = {(1, 1): tp, (0, 1): fp, (1, 0): fn, (0, 0): tn}
    return [event for cell, count in cells.items() for event in [pair(*cell, **more_fields)] * count]


def predicted(event_id: Any, prediction: Any, **more_fields: Any) -> dict[str, Any]:
    return {"id": event_id, "prediction": prediction, **more_fields}


def labelled(event_id: Any, label: Any) -> dict[str, Any]:
    return {"id": event_id, "label": label}


def ms_ago(seconds: float) -> int:
    return int((time.time() - seconds) * 1000)
