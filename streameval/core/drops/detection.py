"""Finds drops in recall and precision, for each model version and class."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.core.cohorts.maturing import Maturing
from streameval.core.drops.change_points import EVIDENCE, may_have_fallen
from streameval.core.drops.readings import RATES, bounded_readings, exact_readings, reliefs
from streameval.core.drops.verdict import Verdict
from streameval.core.estimates.groups import Groups
from streameval.core.estimates.selection import selection
from streameval.core.figures.confusion import Figures
from streameval.core.lifetimes import serving
from streameval.core.snapshot import Snapshot
from streameval.core.standing import Drop, KnownDrop, Series, Stage
from streameval.kernels.arrays import Array


@dataclass(frozen=True)
class DropStatus:
    """One class of one model version. `drops` has an entry for each of RATES that has been judged."""

    model: str
    version: str
    class_name: str
    drops: dict[str, Drop | None]

    def figures(self) -> Figures:
        figures: Figures = {}
        for rate, drop in self.drops.items():
            figures[f"{rate}_dropped"] = int(bool(drop))
            if drop:
                figures |= {
                    f"{rate}_before_drop": drop.before,
                    f"{rate}_since_drop": drop.since,
                    f"{rate}_drop_start_timestamp_seconds": drop.began_ms / 1000,
                    f"{rate}_drop_flagged_timestamp_seconds": drop.flagged_ms / 1000,
                    f"{rate}_drop_provisional": int(drop.provisional),
                }
        return figures


def drop_statuses(snapshot: Snapshot, only: int | None = None) -> Iterator[DropStatus]:
    """Of a version whose new pairs go unjudged, only the drops that stand are given."""
    if snapshot.refilling:
        return
    cohorts, in_service = snapshot.cohorts, set(serving(snapshot.models, snapshot.traffic))
    _update_standing(snapshot, {snapshot.models[code] for code in in_service})
    codes = sorted((code for code in snapshot.models if code in cohorts), key=cohorts.spans.__getitem__)
    classes = {code: _reported(snapshot, cohorts.recent_classes(code, DAY_MS)) for code in codes}
    # The more series there are, the more evidence each needs, so that false alarms do not add up.
    needed = EVIDENCE + math.log(max(1, sum(len(classes[code]) for code in codes if code in in_service)))
    for code in codes if only is None else [only] * (only in codes):
        found = _drops(snapshot, code, needed) if code in in_service else {}
        for class_code in sorted({*classes[code].tolist(), *(class_code for class_code, _ in found)}):
            judged = [rate for rate in RATES if (class_code, rate) in found or code not in snapshot.unjudged]
            drops = {rate: found.get((class_code, rate)) for rate in judged}
            yield DropStatus(*snapshot.models[code], snapshot.classes[class_code], drops)


def _reported(snapshot: Snapshot, classes: Array) -> Array:
    """A headline class counts even while no event has it."""
    classes = np.union1d(classes, snapshot.task.headline_classes).astype(np.int64)
    return np.asarray(classes[snapshot.task.reports(classes)])


def _drops(snapshot: Snapshot, code: int, needed: float) -> dict[tuple[int, str], Drop]:
    """By class and rate."""
    (model, version), cohorts = snapshot.models[code], snapshot.cohorts
    maturing = cohorts.maturing(code) if cohorts.labelling else None
    line = maturing.line if maturing else cohorts.line(code)
    readings = bounded_readings(maturing, _sampled(snapshot, maturing)) if maturing else exact_readings(line)
    baseline_ms, found = snapshot.baselines_ms[model], {}
    for rate, by_class in readings.items():
        by_class *= line.starts_ms >= baseline_ms
        enough = needed - (reliefs(maturing, RATES[rate]) if maturing else np.zeros(len(by_class)))
        for row in np.flatnonzero(snapshot.task.reports(line.classes)).tolist():
            series = model, snapshot.classes[line.classes[row]], rate
            others = _known(snapshot, series)
            own = others.pop(version, None)
            if not (own and own.stage is Stage.STANDING) and not may_have_fallen(by_class[row], enough[row]):
                continue
            own = own if own and own.drop.began_ms > baseline_ms else None
            provisional = bool(maturing and not maturing.settled(np.array([row])))
            known = Verdict(line, by_class[row], enough[row], snapshot.now_ms).given(
                own, [*others.values()], provisional
            )
            _remember(snapshot, series, others | ({version: known} if known else {}))
            if known and known.stage is Stage.STANDING:
                found[line.classes.item(row), rate] = known.drop
    return found


def _sampled(snapshot: Snapshot, maturing: Maturing) -> float:
    """The share of the predictions outside the headline that get a label, if those are a sample."""
    groups = Groups(maturing.line.classes, snapshot.task.headline_classes, snapshot.task.estimable)
    weights, fair = selection(maturing, groups, snapshot.weighted)
    return float(1 / weights[-1]) if fair and np.isfinite(weights[-1]) else 1.0


def _known(snapshot: Snapshot, series: Series) -> dict[str, KnownDrop]:
    """By version. Shards that came from other replicas may disagree, and the first to flag it holds."""
    known = [one for standing in snapshot.standing for one in standing.drops.get(series, {}).items()]
    return dict(sorted(known, key=lambda one: -one[1].drop.flagged_ms))


def _remember(snapshot: Snapshot, series: Series, known: dict[str, KnownDrop]) -> None:
    for standing in snapshot.standing:
        if known:
            standing.drops[series] = known
        else:
            standing.drops.pop(series, None)


def _update_standing(snapshot: Snapshot, in_service: set[tuple[str, str]]) -> None:
    """Of the versions that have been replaced, only the last one's drop is kept, for its successors."""
    models = {model for model, _ in in_service}
    for series in {series for standing in snapshot.standing for series in standing.drops.copy()}:
        model, oldest_ms = series[0], snapshot.cohorts.edges_ms[0]
        known = {
            version: one for version, one in _known(snapshot, series).items() if one.seen_ms >= oldest_ms
        }
        gone = [version for version in known if model in models and (model, version) not in in_service]
        for version in sorted(gone, key=lambda version: known[version].seen_ms)[:-1]:
            del known[version]
        for version in known.keys() & gone:
            if known[version].stage is Stage.STANDING:
                known[version] = known[version]._replace(stage=Stage.REPLACED)
        _remember(snapshot, series, known)
