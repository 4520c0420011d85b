"""Finds checkpoints that no monitor of a config would open, as after a change of `name`."""

from collections.abc import Iterator
from contextlib import suppress

from streameval.config import Config
from streameval.config.durations import DAY_MS
from streameval.core.saving import Json
from streameval.errors import ExpectedError
from streameval.state.saved_file import SavedFile
from streameval.state.sqlite_file import files_named_for
from streameval.state.store import DamagedError

_USUAL_WAIT_MS = 7 * DAY_MS  # for format 1, which does not hold its own


def describe_orphans(config: Config, now_ms: int, locked: bool) -> Iterator[str]:
    """Only while their predictions could still be waiting. `locked`: this process holds the directory."""
    if config.kafka.scale_out:
        return
    claimed = {
        path for monitor in config.monitors for path in files_named_for(monitor.name, config.state_dir)
    }
    latest: dict[str, tuple[int, str, Json]] = {}  # by the monitor's name
    for path in sorted(set(config.state_dir.glob("*.*.db")) - claimed):
        with suppress(DamagedError, ExpectedError, OSError):
            if saved := SavedFile(path, "", locked).manifest():
                name, found = path.name.rsplit(".", 2)[0], (saved["counts"]["now_ms"], str(path), saved)
                latest[name] = max(found, latest.get(name, found), key=lambda one: one[0])
    for saved_ms, name, saved in latest.values():
        wait_ms = saved.get("settings", {}).get("labels", {}).get("wait_ms", _USUAL_WAIT_MS)
        if (
            saved["join"]
            and (pending := saved["join"]["progress"]["pending"])
            and saved_ms + wait_ms > now_ms
        ):
            yield (
                f"no monitor has the `name` of the checkpoint {name}, so its {pending:,} waiting predictions "
                "are dropped. Those pair only if Kafka still has them, or if that name is put back"
            )
