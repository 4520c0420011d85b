"""The JSON under /api/v1/. docs/page.md describes it."""

from http import HTTPStatus
from urllib.parse import parse_qsl

from streameval import __version__
from streameval.config import MonitorConfig
from streameval.core.saving import Json
from streameval.outputs.detail import detail
from streameval.outputs.status import Histogram, Status
from streameval.sources.clock import now_ms


class RequestError(Exception):
    def __init__(self, status: HTTPStatus, cause: str) -> None:
        super().__init__(cause)
        self.status = status


def summary(statuses: list[Status]) -> Json:
    """It computes no figure, so it stays cheap however many versions and classes there are."""
    return {"version": __version__, "now_ms": now_ms(), "monitors": [_monitor(one) for one in statuses]}


def queried_detail(statuses: list[Status], query: str) -> Json:
    wanted = dict(parse_qsl(query))
    if not wanted.keys() >= {"monitor", "window"}:
        raise RequestError(HTTPStatus.BAD_REQUEST, "name a `monitor` and a `window`")
    status = next((one for one in statuses if one.config.name == wanted["monitor"]), None)
    if not status:
        raise RequestError(HTTPStatus.NOT_FOUND, "there is no such monitor")
    if wanted["window"] not in status.snapshot.windows:
        raise RequestError(HTTPStatus.NOT_FOUND, "the monitor has no such window")
    codes = {names: code for code, names in status.snapshot.models.items()}
    if (model := codes.get((wanted.get("model", ""), wanted.get("version", "")))) is None:
        raise RequestError(HTTPStatus.NOT_FOUND, "the monitor has no such model and version")
    return detail(status, model, wanted["window"])


def _monitor(status: Status) -> Json:
    config, snapshot = status.config, status.snapshot
    last_pairs_ms = {code: last_ms for code, (_, last_ms) in snapshot.spans_ms.items()}
    return {
        "name": config.name,
        "task": config.task,
        "topic": config.topic,
        "label_topic": config.labels.topic if config.labels else None,
        "label_wait_ms": config.labels.wait_ms if config.labels else None,
        "pair_time": _pair_time(config),
        "weighted": snapshot.weighted,
        "threshold": config.score_threshold if config.score_path else None,
        "slices": list(config.slices),
        "windows": list(snapshot.windows),
        "alert_window": config.alert_window,
        "problem": status.problem,
        "refilling": snapshot.refilling,
        "models": [
            {"model": model, "version": version, "last_pair_ms": last_pairs_ms.get(code)}
            for code, (model, version) in sorted(snapshot.models.items(), key=lambda item: item[1])
        ],
        "health": _health(status),
        "rejections": _rejections(status),
    }


def _pair_time(config: MonitorConfig) -> str:
    if not config.labels:
        return "event"
    return config.labels.time_by if config.labels.default is None else "wait"


def _health(status: Status) -> Json:
    health: Json = {}
    for name, value in status.health.items():
        if isinstance(value, Histogram):
            count = value.buckets[-1][1]
            health[f"mean_{name}"] = value.sum / count if count else None
        elif not isinstance(value, dict) and not name.startswith("alert_"):
            health[name] = value
    return health


def _rejections(status: Status) -> list[Json]:
    totals = status.health.get("rejected_events_total")
    counted = sorted(totals.items(), key=lambda item: -item[1]) if isinstance(totals, dict) else []
    return [
        {
            "reason": reason,
            "total": total,
            "last": [one._asdict() for one in status.rejections.get(reason, ())],
        }
        for (reason,), total in counted
        if total
    ]
