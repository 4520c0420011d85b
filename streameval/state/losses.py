"""What withholding must remember, to and from a checkpoint."""

import numpy as np

from streameval.core.causes import Cause
from streameval.core.losses import Stream
from streameval.core.reasons import Role
from streameval.core.spells import Spell, Spells
from streameval.monitor import Monitor
from streameval.state.counts import Json
from streameval.state.parts import Parts


def save_losses(monitor: Monitor, parts: Parts) -> Json:
    losses, withholding = monitor.counts.losses, monitor.withholding
    return {
        "deleted": [list(losses.deleted[role]) for role in Role],
        "spells": {
            str(stream): {"open": parts.put(spells.table.copy()), "closed": list(spells.closed)}
            for stream, spells in losses.spells.items()
            if spells.closed or not spells.at_rest
        },
        "standing": list(withholding.standing),
        "shared_a_class": withholding.shared_a_class,
    }


def load_losses(monitor: Monitor, saved: Json, parts: Parts) -> None:
    losses, withholding = monitor.counts.losses, monitor.withholding
    losses.deleted = {role: [Spell(*one) for one in saved["deleted"][role]] for role in Role}
    for stream, one in saved["spells"].items():
        losses.spells[Stream(stream)] = load_spells(one, parts)
    withholding.standing = {(model, window, Cause(cause)) for model, window, cause in saved["standing"]}
    withholding.shared_a_class = saved["shared_a_class"]


def load_spells(saved: Json, parts: Parts) -> Spells:
    spells = Spells()
    spells.table = parts.get(saved["open"], np.float64).reshape(-1, spells.table.shape[1])
    spells.closed = [Spell(*spell) for spell in saved["closed"]]
    return spells
