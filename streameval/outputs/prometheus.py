"""The collector behind /metrics."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import prometheus_client
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from streameval import __version__
from streameval.core.drops.detection import drop_statuses
from streameval.core.figures.confusion import Figures, prefixed
from streameval.core.late import LateLabels
from streameval.core.results import Result, results, threshold_name
from streameval.core.shifts import most_series, shifts
from streameval.core.windows.time_window import MAX_MATRIX_CLASSES
from streameval.outputs.catalogue import METRICS, PREFIX
from streameval.outputs.status import Health, Histogram, Status

SeriesValue = tuple[str, tuple[str, ...], float | Histogram]  # name, label values, value
LabelValues = tuple[str, ...]

# Undefined figures have no series, but a tier has at least this part of its most. So one that is surely past
# the limit is never built.
MOST_OVER_LEAST = 5


class _Tier(NamedTuple):
    samples: Callable[[LabelValues, Result, Status], Iterable[SeriesValue]]
    most: Callable[[Result, Status], int]


class Collector:
    def __init__(self, statuses: Callable[[], list[Status]]) -> None:
        self._statuses = statuses

    def collect(self) -> Iterator[Metric]:
        samples: dict[str, list[tuple[tuple[str, ...], Any]]] = defaultdict(list)
        samples["build_info"].append(((__version__,), 1))
        for status in self._statuses():
            for name, labels, value in _samples(status):
                samples[name].append((labels, value))
        for name in METRICS:
            if name in samples:
                yield _family(name, samples[name])


def _family(name: str, samples: list[tuple[tuple[str, ...], Any]]) -> Metric:
    metric = METRICS[name]
    names = (*metric.labels, "shard")  # a sample without that value goes without the label
    if isinstance(samples[0][1], Histogram):
        histogram = HistogramMetricFamily(PREFIX + name, metric.help, labels=names)
        for labels, value in samples:
            histogram.add_metric(labels, *value)
        return histogram
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(PREFIX + name, metric.help, labels=names)
    for labels, value in samples:
        family.add_metric(labels, value)
    return family


def registry(statuses: Callable[[], list[Status]]) -> prometheus_client.CollectorRegistry:
    private = prometheus_client.CollectorRegistry(auto_describe=False)
    private.register(Collector(statuses))
    prometheus_client.ProcessCollector(registry=private)
    return private


def _samples(status: Status) -> Iterator[SeriesValue]:
    monitor = status.config.name
    scored: list[tuple[LabelValues, Result]] = [
        ((monitor, one.model, one.version, one.window), one) for one in results(status.snapshot)
    ]
    drops = [
        sample
        for one in drop_statuses(status.snapshot)
        for sample in _defined((monitor, one.model, one.version, one.class_name), one.figures())
    ]
    headline = [one for labels, result in scored for one in _headline(labels, result, status)]
    # A drop pages someone, so it always shows. The zeros of a thousand classes are detail.
    headline += [one for one in drops if not _is_quiet(one, status)]
    for model, causes in status.snapshot.unjudged.items():
        names = status.snapshot.models.get(model, ("", ""))
        headline += [("drops_unjudged", (monitor, *names, cause), 1) for cause in causes]
    ignored = status.config.alerts.ignore_versions
    headline += [
        ("alert_ignored", (monitor, *names), 1)
        for names in status.snapshot.models.values()
        if names[1] in ignored
    ]
    yield from headline
    quiet = [one for one in drops if _is_quiet(one, status)]
    room, withheld = status.config.limits.series - len(headline), 0
    # A tier goes whole or not at all, so that no sum over classes is silently short.
    shifted, steady, untested = _shifts(status)
    withheld += untested
    late = LateLabels(status.snapshot)
    past_wait: list[SeriesValue] = [
        ("labels_past_wait_ratio", (monitor, *status.snapshot.models[code], *names), share)
        for code in status.snapshot.models
        for names, share in late.past_wait(code).items()
    ]
    tiers = [(len(one), iter(one)) for one in (shifted, past_wait, quiet)]
    tiers += [*(_tier(tier, scored, status) for tier in _TIERS), (len(steady), iter(steady))]
    tiers += [_tier(tier, scored, status) for tier in _TIERS_OF_PREDICTIONS]
    for size, samples in tiers:
        built = list(samples) if size <= MOST_OVER_LEAST * room else None
        if built is not None and len(built) <= room:
            room -= len(built)
            yield from built
        else:
            withheld += size if built is None else len(built)
    if withheld:
        status.notices.warn(
            "series",
            f"up to {withheld:,} series of detail are withheld, past the limit of "
            f"{status.config.limits.series:,}. "
            "Is there a score in a class field, or an id in the model field? If not, raise `limits.series`.",
            every_seconds=3600,
        )
    # Counters are given by shard: their sum would leap whenever a shard came or went.
    by_shard = {name for health in status.shards.values() for name in health}
    whole = {name: value for name, value in status.health.items() if name not in by_shard}
    yield from _health(whole | {"withheld_series": withheld}, monitor)
    for shard, health in status.shards.items():
        yield from _health(health, monitor, str(shard))


def _tier(
    tier: _Tier, scored: list[tuple[LabelValues, Result]], status: Status
) -> tuple[int, Iterator[SeriesValue]]:
    samples = (one for labels, result in scored for one in tier.samples(labels, result, status))
    return sum(tier.most(result, status) for _, result in scored), samples


def _health(health: Health, monitor: str, *shard: str) -> Iterator[SeriesValue]:
    for name, value in health.items():
        series = value if isinstance(value, dict) else {(): value}
        yield from (
            (name, (monitor, *labels, *shard), one) for labels, one in series.items() if one is not None
        )


def _is_quiet(sample: SeriesValue, status: Status) -> bool:
    """Whether it only says that a class outside the headline has not dropped."""
    (name, (*_, class_name), value), snapshot = sample, status.snapshot
    headline = (snapshot.classes[code] for code in snapshot.task.headline_classes)
    return name.endswith("_dropped") and not value and class_name not in headline


def _defined(labels: tuple[str, ...], figures: Figures) -> Iterable[SeriesValue]:
    return [(name, labels, value) for name, value in figures.items() if value is not None]


def _headline(labels: tuple[str, ...], result: Result, status: Status) -> Iterator[SeriesValue]:
    yield from _defined(labels, result.figures | {"window_withheld": int(bool(result.withheld))})
    yield from (
        ("figure_withheld", (*labels, figure, one.cause), 1)
        for one in result.causes
        for figure in one.figures
    )
    yield from (("figure_provisional", (*labels, figure), 1) for figure in result.provisional)
    yield from _each_class(labels, result.headline_classes)


def _classes(labels: tuple[str, ...], result: Result, status: Status) -> Iterable[SeriesValue]:
    return _each_class(labels, result.detail_classes)


def _each_class(labels: tuple[str, ...], classes: dict[str, Figures]) -> Iterator[SeriesValue]:
    for name, figures in classes.items():
        yield from _defined((*labels, name), figures)


def _confusion(labels: tuple[str, ...], result: Result, status: Status) -> Iterable[SeriesValue]:
    cells = result.confusion if "confusion" in status.snapshot.task.metrics else {}
    return [("confusion", (*labels, *cell), amount) for cell, amount in cells.items()]


def _thresholds(labels: tuple[str, ...], result: Result, status: Status) -> Iterator[SeriesValue]:
    for threshold, outcomes in result.thresholds.items():
        yield from _defined((*labels, threshold_name(threshold)), prefixed("threshold", outcomes.ratios()))


def _slices(labels: tuple[str, ...], result: Result, status: Status) -> Iterator[SeriesValue]:
    for name, coverage in status.snapshot.slice_coverage.items():
        yield from _defined((*labels, name), {"slice_coverage": coverage.get(result.window)})
    for place, one in result.slices.items():
        yield from _defined((*labels, *place), prefixed("slice", one.figures))


def _slice_counts(labels: tuple[str, ...], result: Result, status: Status) -> Iterator[SeriesValue]:
    for place, one in result.slices.items():
        for name, counts in one.classes.items():
            yield from _defined((*labels, *place, name), prefixed("slice", counts))


def _shares(labels: LabelValues, result: Result, status: Status) -> Iterable[SeriesValue]:
    return [("predicted_share", (*labels, name), share) for name, share in result.predicted.shares().items()]


def _slice_shares(labels: LabelValues, result: Result, status: Status) -> Iterator[SeriesValue]:
    for place, shares in result.predicted.slice_shares().items():
        yield from (
            ("slice_predicted_share", (*labels, *place, name), share) for name, share in shares.items()
        )


def _shifts(status: Status) -> tuple[list[SeriesValue], list[SeriesValue], int]:
    """The series that are 1; those that are 0, which slices go without; and how many went untested."""
    snapshot, untested = status.snapshot, 0
    found: dict[bool, list[SeriesValue]] = {True: [], False: []}
    for name, sliced in (("predictions_shifted", False), ("slice_predictions_shifted", True)):
        if (size := most_series(snapshot, sliced)) > MOST_OVER_LEAST * status.config.limits.series:
            untested += size
            continue
        for one in shifts(snapshot, sliced):
            if one.shifted or not sliced:
                place = *snapshot.models[one.model], *snapshot.slices.get(one.slice_code, ())
                labels = status.config.name, *place, snapshot.classes[one.class_code]
                found[one.shifted].append((name, labels, int(one.shifted)))
    return found[True], found[False], untested


def _matrix_size(result: Result, status: Status) -> int:
    classes = result.class_count() if "confusion" in status.snapshot.task.metrics else 0
    return classes**2 if classes <= MAX_MATRIX_CLASSES else 0


_TIERS = (  # most important first
    _Tier(_classes, lambda result, _: 11 * (result.class_count() - len(result.headline_classes))),
    _Tier(_slices, lambda result, status: len(status.config.slices) + 5 * len(result.slice_codes)),
    _Tier(_thresholds, lambda result, _: 3 * len(result.thresholds)),
    _Tier(_confusion, _matrix_size),
    _Tier(_slice_counts, lambda result, _: 4 * sum(map(result.class_count, result.slice_codes))),
)
_TIERS_OF_PREDICTIONS = (
    _Tier(_shares, lambda result, _: result.predicted.class_count()),
    _Tier(
        _slice_shares, lambda result, _: sum(map(result.predicted.class_count, result.predicted.slice_codes))
    ),
)
