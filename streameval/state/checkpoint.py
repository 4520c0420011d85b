"""Writes a monitor's checkpoints to a store, and reads them back. docs/state.md describes the format."""

from itertools import chain

import msgspec
import numpy as np

from streameval.core.monitor import Monitor
from streameval.core.saving import Json
from streameval.errors import ExpectedError
from streameval.state import format_1
from streameval.state.archive import StoredArchive, sealed, unsealed
from streameval.state.format_1_cohorts import rebuild_cohorts
from streameval.state.settings_hash import settings_of
from streameval.state.store import DamagedError, Store

FORMAT_VERSION = 2
MANIFEST = "manifest"
MAX_UNSAVED_ROWS = 1 << 20  # so that no checkpoint holds up the stream for long


class Checkpoints:
    def __init__(self, monitor: Monitor, store: Store) -> None:
        self._monitor, self._store = monitor, store
        self._archive = StoredArchive(store)

    @property
    def overdue(self) -> bool:
        joiner = self._monitor.joiner
        return bool(joiner and joiner.unsaved_rows >= MAX_UNSAVED_ROWS)

    def prepare(self, source: Json) -> Json:
        """Quick. Until `write` is done the monitor may be looked at, but not added to."""
        self._archive.begin()
        return {"source": source, "settings": settings_of(self._monitor.config)} | self._monitor.save(
            self._archive
        )

    def write(self, manifest: Json) -> None:
        """Raises OSError if the store cannot. The next checkpoint then makes up for it."""
        body = self._archive.put(np.frombuffer(msgspec.json.encode(manifest), np.uint8))
        root = {"version": FORMAT_VERSION, "body": body, "next_serial": self._archive.next_serial}
        root_part = sealed(MANIFEST, msgspec.json.encode(root))
        self._store.commit(chain(self._archive.unwritten(), [root_part]), self._archive.obsolete())
        self._archive.finish()
        self._monitor.mark_saved(manifest)

    def load(self) -> Json | None:
        """Fill the new monitor, and return where its source stood; None if nothing was saved."""
        if not (manifest := read_manifest(self._store, self._archive)):
            return None
        if old := format_1.wrote(manifest):
            manifest = format_1.upgraded(manifest, self._archive, self._monitor.config)
        self._monitor.restore(manifest, self._archive)
        if old:
            rebuild_cohorts(self._monitor, self._archive)
        self._archive.finish()
        source: Json = manifest["source"]
        return source


def read_manifest(store: Store, archive: StoredArchive) -> Json | None:
    if (part := store.read(MANIFEST)) is None:
        return None
    try:
        root = msgspec.json.decode(unsealed(MANIFEST, part))
        if root["version"] > FORMAT_VERSION:
            raise ExpectedError(
                f"the checkpoint {store.name} was written by a newer streameval (format "
                f"{root['version']}) and is left untouched. Upgrade, or choose another --state-dir"
            )
        archive.next_serial = root["next_serial"]
        manifest: Json = msgspec.json.decode(archive.get(root["body"], np.uint8).data)
    except (msgspec.DecodeError, KeyError, TypeError) as error:
        raise DamagedError(f"its manifest cannot be read: {error}") from None
    return manifest
