"""One monitor's state, to and from a store. docs/state.md describes the format."""

from itertools import chain

import msgspec
import numpy as np

from streameval.errors import ExpectedError
from streameval.monitor import Monitor
from streameval.state import format_1
from streameval.state.counts import Json, load_counts, save_counts
from streameval.state.detail import load_detail, save_detail
from streameval.state.inheritances import load_inheritances, save_inheritances
from streameval.state.join import JoinState
from streameval.state.losses import load_losses, save_losses
from streameval.state.meaning import settings_of
from streameval.state.parts import Parts, sealed, unsealed
from streameval.state.store import DamagedError, Store

FORMAT_VERSION = 2
MANIFEST = "manifest"
MAX_UNSAVED_ROWS = 1 << 20  # so that no checkpoint holds up the stream for long

_PLAIN = ("events", "last_pair_ms", "last_label_ms", "history_since_ms", "refilled")


class Checkpoints:
    def __init__(self, monitor: Monitor, store: Store) -> None:
        self._monitor, self._store = monitor, store
        self._parts = Parts(store)
        self._join = JoinState(monitor.joiner, self._parts) if monitor.joiner else None

    @property
    def overdue(self) -> bool:
        return bool(self._join and self._join.unsaved_rows >= MAX_UNSAVED_ROWS)

    def prepare(self, source: Json) -> Json:
        """Quick. Until `write` is done the monitor may be looked at, but not added to."""
        monitor = self._monitor
        placement, class_names = monitor.normaliser.placement, monitor.normaliser.classes.names()
        self._parts.begin()
        return {
            "source": source,
            "settings": settings_of(monitor.config),
            **{name: getattr(monitor, name) for name in _PLAIN},
            "rejected": {str(reason): count for reason, count in monitor.rejected.items()},
            "models": monitor.models.names,
            "classes": monitor.classes.names,
            "class_names": [class_names.get(code) for code in range(max(class_names, default=-1) + 1)],
            "negative_lead": monitor.normaliser.classes.negative_lead,
            "placement": placement and placement.misses.tolist(),
            "detail": save_detail(monitor),
            "counts": save_counts(monitor.counts, self._parts),
            "join": self._join and self._join.save(),
            "losses": save_losses(monitor, self._parts),
            "inheritances": save_inheritances(monitor.inheritances, self._parts),
        }

    def write(self, manifest: Json) -> None:
        """Raises OSError if the store cannot. The next checkpoint then makes up for it."""
        body = self._parts.put(np.frombuffer(msgspec.json.encode(manifest), np.uint8))
        root = {"version": FORMAT_VERSION, "body": body, "next_serial": self._parts.next_serial}
        root_part = sealed(MANIFEST, msgspec.json.encode(root))
        self._store.commit(chain(self._parts.unwritten(), [root_part]), self._parts.obsolete())
        self._parts.finish()
        if self._join:
            self._join.saved(manifest["join"])

    def load(self) -> Json | None:
        """Fill the new monitor, and return where its source stood; None if nothing was saved."""
        if not (manifest := read_manifest(self._store, self._parts)):
            return None
        self._restore(manifest)
        self._parts.finish()
        source: Json = manifest["source"]
        return source

    def _restore(self, manifest: Json) -> None:
        monitor = self._monitor
        for name in _PLAIN:
            setattr(monitor, name, manifest[name])
        monitor.rejected.update(manifest["rejected"])
        monitor.models.restore(name and tuple(name) for name in manifest["models"])
        monitor.classes.restore(manifest["classes"])
        if placement := monitor.normaliser.placement:
            placement.misses[:] = manifest.get("placement") or 0
        load_detail(monitor, manifest["detail"], manifest["counts"]["now_ms"])
        load_counts(monitor.counts, manifest["counts"], self._parts)
        if self._join:
            self._join.load(manifest["join"], [one.column for one in monitor.slices.slices])
        if "settings" not in manifest:
            format_1.migrate(monitor)
            return
        monitor.normaliser.classes.negative_lead = manifest["negative_lead"]
        load_losses(monitor, manifest["losses"], self._parts)
        monitor.inheritances = load_inheritances(manifest["inheritances"], self._parts)


def read_manifest(store: Store, parts: Parts) -> Json | None:
    if (part := store.read(MANIFEST)) is None:
        return None
    try:
        root = msgspec.json.decode(unsealed(MANIFEST, part))
        if root["version"] > FORMAT_VERSION:
            raise ExpectedError(
                f"the checkpoint {store.name} was written by a newer streameval (format "
                f"{root['version']}) and is left untouched. Upgrade, or choose another --state-dir"
            )
        parts.next_serial = root["next_serial"]
        manifest: Json = msgspec.json.decode(parts.get(root["body"], np.uint8).data)
    except (msgspec.DecodeError, KeyError, TypeError) as error:
        raise DamagedError(f"its manifest cannot be read: {error}") from None
    return manifest
