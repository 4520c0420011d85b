"""Findings about time: the age of events, Kafka's retention, and how much a join must remember."""

from collections.abc import Iterator
from contextlib import suppress

from streameval.commands.check.findings import Finding, fault
from streameval.commands.check.trial import SampledSide, Trial
from streameval.commands.sampling.topics import SampledTopic
from streameval.config.durations import DAY_MS, HOUR_MS, SECOND_MS, describe_duration, duration_above
from streameval.kernels.arrays import NEVER
from streameval.sources.kafka.internals import DescribeConfigsRequest
from streameval.sources.kafka.partitions import by_leader
from streameval.sources.kafka.reader import KafkaReader
from streameval.sources.kafka.wire import BrokerError

ID_BYTES, SCORE_BYTES, WEIGHT_BYTES, SLICE_BYTES = 48, 9, 8, 2
TOPIC_RESOURCE = 2
DESCRIBE_SECONDS = 2.0


def newest_pair_age_ms(trial: Trial) -> int | None:
    """Of the newest pair that the sampled events could make."""
    labels = trial.config.labels
    predicted, labelled = (
        int(side.rows["time"].max(initial=NEVER)) for side in (trial.predictions, trial.labels)
    )
    if predicted == NEVER:
        return None
    if labels and labels.default is not None:
        return trial.now_ms - predicted - labels.wait_ms
    if labels and labels.time_by == "later" and labelled == NEVER:
        return trial.now_ms - predicted - labels.wait_ms  # its label may yet come
    return trial.now_ms - (
        predicted if labels and labels.time_by == "prediction" else max(predicted, labelled)
    )


def too_old(trial: Trial) -> bool:
    return (newest_pair_age_ms(trial) or 0) > trial.monitor.reach_ms


def check_age(trial: Trial) -> Iterator[Finding]:
    if too_old(trial):
        age_ms, path = newest_pair_age_ms(trial) or 0, trial.config.fields.timestamp
        source = f"`fields.timestamp` ({path})" if path else "the producer"
        yield Finding(
            "error",
            f"events are older than every window: the newest is {describe_duration(age_ms)} old. "
            f"Check {source}, or add {duration_above(age_ms)} to `windows`",
        )


def check_retention(trial: Trial) -> Iterator[Finding]:
    if not (labels := trial.config.labels):
        return
    for name, topic in trial.topics.items():
        settings = _settings(topic)
        if not settings.get("retention.ms"):
            text = f"Kafka did not tell the retention of {name}, which takes the permission DescribeConfigs"
            yield Finding("warning", f"{text}. Make sure that it is longer than `labels.wait`")
        elif "delete" in settings["cleanup.policy"] and 0 <= int(settings["retention.ms"]) < labels.wait_ms:
            yield Finding(
                "warning",
                f"the retention of {name}, {describe_duration(int(settings['retention.ms']))}, is shorter "
                f"than `labels.wait`, {labels.wait}. A start without saved state misses the pairs whose "
                "first half is deleted. Raise the topic's retention.ms, or keep `state_dir` on a volume",
            )


def _settings(topic: SampledTopic) -> dict[str, str]:
    """Empty if the broker will not tell."""
    settings: dict[str, str] = {}
    resource = DescribeConfigsRequest.DescribeConfigsResource(
        resource_type=TOPIC_RESOURCE,
        resource_name=topic.name,
        configuration_keys=["retention.ms", "cleanup.policy"],
    )

    async def ask(reader: KafkaReader) -> None:
        for leader in list(by_leader(reader.partitions.all.values()))[:1]:
            response = await reader.cluster.wire.request(leader, DescribeConfigsRequest(resources=[resource]))
            settings.update({one.name: one.value for result in response.results for one in result.configs})

    with topic.connect() as reader, suppress(BrokerError):
        reader.cluster.wire.spawn(ask, reader)
        reader.cluster.wire.wait(DESCRIBE_SECONDS)
    return settings


def check_memory(trial: Trial) -> Iterator[Finding]:
    config, labels = trial.config, trial.config.labels
    if not labels or not trial.predictions.rows.size:
        return
    keep_ms = labels.wait_ms + labels.grace_ms
    predictions, truths, span_ms = rates(trial, keep_ms)
    if not predictions:
        yield Finding("warning", "the join's memory cannot be projected: no prediction is recent enough")
        return
    ids = (predictions + truths) * keep_ms / SECOND_MS
    numbers = SCORE_BYTES * ("score" in trial.predictions.rows) + WEIGHT_BYTES * bool(config.fields.weight)
    each = ID_BYTES + numbers + SLICE_BYTES * len(config.slices)
    text = (
        f"the join's memory will be about {_size(ids * each)}: {ids:,.0f} ids of {each} bytes, at "
        f"{predictions:,.2f} predictions and {truths:,.2f} labels a second for {describe_duration(keep_ms)}"
    )
    if rough := span_ms < HOUR_MS:
        text += f". That is rough, from only {describe_duration(span_ms)} of traffic"
    if ids <= config.limits.ids:
        yield Finding("ok", text)
    else:
        advice = "Shorten `labels.wait`, lower `labels.sample`, or raise the limit"
        yield fault(not rough, f"{text}. Predictions past `limits.ids` would be rejected. {advice}")


def rates(trial: Trial, keep_ms: int) -> tuple[float, float, int]:
    """Predictions and labels a second, and over how long."""
    predictions, span_ms = _rate(trial.predictions, trial.now_ms, max(keep_ms, HOUR_MS))
    truths, labels_span_ms = _rate(trial.labels, trial.now_ms, max(keep_ms, HOUR_MS))
    if labels_span_ms < min(span_ms, DAY_MS):  # a first batch of labels, written at once, is no rate
        truths *= labels_span_ms / span_ms
    return predictions, truths, span_ms


def _rate(side: SampledSide, now_ms: int, period_ms: int) -> tuple[float, int]:
    """Accepted events a second, and over how long. Offsets give it, since a sample may be one burst."""
    sample = side.topic.sample
    [firsts] = side.topic.offsets(max(0, now_ms - period_ms))
    firsts = {number: first for number, first in firsts.items() if first[0] >= 0 and number in sample.held}
    if not firsts or not len(sample):
        return 0.0, period_ms
    records = sum(max(0, sample.held[number].stop - offset) for number, (offset, _) in firsts.items())
    if all(offset <= sample.held[number].start for number, (offset, _) in firsts.items()):
        period_ms = max(SECOND_MS, now_ms - min(time_ms for _, time_ms in firsts.values()))
    return records * side.rows.size / len(sample) * SECOND_MS / period_ms, period_ms


def _size(count: float) -> str:
    scale, unit = next((one for one in ((1e9, "GB"), (1e6, "MB")) if count >= one[0]), (1e3, "kB"))
    return f"{count / scale:,.1f} {unit}"
