"""Every metric there is: those of all monitors, and each task's own. A test holds docs/metrics.md to it."""

from streameval.core.figures.metric import CLASS, MONITOR, QUALITY, MetricSpec, interval_metrics, metrics_with
from streameval.core.losses.causes import RATIOS
from streameval.core.tasks import TASKS

PREFIX = "streameval_"

SLICE = (*QUALITY, "slice", "value")


def _sliced(labels: tuple[str, ...], *names: str) -> dict[str, MetricSpec]:
    return {f"slice_{name}": MetricSpec(labels, f"As {name}, for one value of a slice.") for name in names}


def _drops(rate: str) -> dict[str, MetricSpec]:
    helps = {
        f"{rate}_dropped": f"1 while {rate} is significantly below what it was.",
        f"{rate}_before_drop": f"The {rate} before the drop, while it lasts.",
        f"{rate}_since_drop": f"The {rate} since the drop began, while it lasts.",
        f"{rate}_drop_start_timestamp_seconds": f"When the drop in {rate} began, while it lasts.",
        f"{rate}_drop_flagged_timestamp_seconds": "When that drop was first flagged, or last fell further.",
        f"{rate}_drop_provisional": "1 while that drop's levels may lack the slowest labels.",
    }
    return metrics_with((*MONITOR, "model", "version", "class"), **helps)


def _estimated(figure: str) -> dict[str, MetricSpec]:
    name = f"estimated_{figure}"
    helps = {
        f"{name}_{end}": f"{end.title()} end of the 95% interval of {name}." for end in ("lower", "upper")
    }
    meaning = (
        f"An estimate of the {figure} of the predictions made in a time window, once their labels are in."
    )
    return metrics_with(QUALITY, **{name: meaning}, **helps)


METRICS = {
    **metrics_with(
        QUALITY,
        accuracy="Share of pairs whose prediction equals the label.",
        precision="Precision of the positive class, or the macro average for multiclass.",
        recall="Recall of the positive class, or the macro average for multiclass.",
        f1="F1 of the positive class, or the macro average for multiclass.",
        window_pairs="Pairs in the window.",
        window_predictions="Predictions made in a time window, labelled or not.",
        window_withheld="1 while the window's ratios are withheld, so that none is made from its counts.",
        window_coverage="Share of a time window's length for which no history is missing; 1 when it is full.",
        window_maturity="For the predictions made in a time window, the share of their labels that has come.",
        balanced_accuracy="Mean recall of the classes that occur as labels.",
        mcc="Matthews correlation coefficient.",
        kappa="Cohen's kappa.",
    ),
    **_sliced(SLICE, "accuracy", "precision", "recall", "f1", "window_pairs"),
    **_sliced((*SLICE, "class"), "true_positives", "false_positives", "false_negatives", "true_negatives"),
    **metrics_with(
        (*QUALITY, "slice"), slice_coverage="As window_coverage, for a slice that was added later."
    ),
    **interval_metrics(QUALITY, "accuracy", "precision", "recall"),
    **metrics_with(
        CLASS,
        predicted_share="Share of the predictions made in a time window that are of the class.",
        true_positives="Pairs labelled and predicted as the class.",
        false_positives="Pairs predicted as the class but labelled otherwise.",
        false_negatives="Pairs labelled as the class but predicted otherwise.",
        true_negatives="Pairs neither labelled nor predicted as the class.",
    ),
    **{name: metric for task in TASKS.values() for name, metric in task.metrics.items()},
    **metrics_with(
        (*QUALITY, "figure", "cause"), figure_withheld="1 for each figure that the window withholds, and why."
    ),
    **metrics_with(
        (*QUALITY, "figure"),
        figure_provisional="1 for each figure that is shown though late labels may bias it.",
    ),
    **{name: metric for figure in RATIOS for name, metric in _estimated(figure).items()},
    **metrics_with(
        (*MONITOR, "model", "version", "class", "outcome"),
        labels_past_wait_ratio="Least plausible share of the outcome's labels that come after labels.wait.",
    ),
    **metrics_with(
        (*MONITOR, "model", "version", "cause"),
        drops_unjudged="1 while the version's new pairs are kept from drop detection, and why.",
    ),
    **_sliced((*SLICE, "class"), "predicted_share"),
    **metrics_with(
        (*MONITOR, "model", "version", "class"),
        predictions_shifted="1 while the class's predicted share is far from its history.",
    ),
    **_sliced((*MONITOR, "model", "version", "slice", "value", "class"), "predictions_shifted"),
    **metrics_with(
        (*MONITOR, "model", "version"), alert_ignored="1 for each version in alerts.ignore_versions."
    ),
    **_drops("recall"),
    **_drops("precision"),
    **metrics_with(
        (*MONITOR, "window"),
        alert_min_recall="alerts.min_recall, on the window that it is judged on.",
        alert_min_precision="alerts.min_precision, likewise.",
    ),
    **metrics_with(
        MONITOR,
        alert_max_silence_seconds="alerts.max_silence.",
        alert_page_seconds="How long a drop pages before it becomes a ticket.",
        events_total="Records read, whatever became of them.",
        last_pair_timestamp_seconds="Time of the newest pair.",
        last_label_timestamp_seconds="Time of the newest label.",
        last_checkpoint_timestamp_seconds="When a checkpoint was last written.",
        checkpoint_failures_total="Checkpoints that could not be written.",
        predictions_total="Predictions taken into the join, without repeats.",
        repeated_predictions_total="Predictions whose id the same version had predicted already.",
        labelled_predictions_total="Predictions that got a label.",
        labelled_ratio="Share of all predictions so far that got a label.",
        pending_predictions="Predictions that are waiting for a label.",
        expired_predictions_total="Predictions whose wait ended without a label.",
        labels_total="Labels taken into the join.",
        pending_labels="Labels that are waiting for a prediction.",
        unmatched_labels_total="Labels whose wait ended without a prediction.",
        remembered_ids="Predictions and labels held in memory.",
        label_delay_seconds="Time from a prediction to its first label.",
        read_until_timestamp_seconds="The time up to which every partition has been read.",
        lost_offsets_total="Offsets that Kafka deleted before they were read.",
        lag_records="Committed records not yet read, as of the last fetch.",
        kafka_up="1 while every broker that the monitor needs answers.",
        ready="1 once the monitor has caught up for the first time.",
        withheld_series="Series left out of this scrape because of limits.series.",
    ),
    **metrics_with((*MONITOR, "reason"), rejected_events_total="Events that could not be counted."),
    **metrics_with((*MONITOR, "cause"), gaps_total="Times that Kafka could no longer supply unread records."),
    **metrics_with(
        (*MONITOR, "topic"), topic_readable="1 while the topic exists and all its partitions can be read."
    ),
    **metrics_with(
        (*MONITOR, "group"),
        shards="Shards that the group's replicas share.",
        owned_shards="Shards in this replica's figures.",
    ),
    **metrics_with((*MONITOR, "group", "shard"), shard_owned="1 for each shard in this replica's figures."),
    **metrics_with(("version",), build_info="Always 1; the label is streameval's version."),
}
