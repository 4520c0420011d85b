"""Slices and thresholds to and from a checkpoint. Those that the config has gained count from now on."""

from dataclasses import astuple

from streameval.events.slices import Slice
from streameval.monitor import Monitor
from streameval.state.counts import Json


def save_detail(monitor: Monitor) -> Json:
    return {
        "slices": [astuple(one) for one in monitor.slices.slices],
        "slice_values": monitor.slices.values.names,
        "thresholds": [[code, *rest] for code, rest in monitor.counts.tallier.thresholds.items()],
        "threshold_codes": monitor.threshold_codes,
    }


def load_detail(monitor: Monitor, saved: Json, saved_at_ms: int) -> None:
    coder, tallier, now_ms = monitor.slices, monitor.counts.tallier, saved_at_ms + 1
    since_ms = {(name, path): since for name, path, since in saved["slices"]}
    coder.slices = [
        Slice(one.name, one.path, since_ms.get((one.name, one.path), now_ms)) for one in coder.slices
    ]
    coder.values.restore(name and tuple(name) for name in saved["slice_values"])
    coder.forget_codes()

    known = {value: (code, since) for code, value, since in saved["thresholds"]}
    wanted, tallier.thresholds = [value for value, _ in tallier.thresholds.values()], {}
    monitor.threshold_codes = saved["threshold_codes"]
    for value in wanted:
        # A code is never used again, as old cells may still be in a window.
        code, since = known.get(value, (monitor.threshold_codes, now_ms))
        monitor.threshold_codes += value not in known
        tallier.thresholds[code] = value, since
