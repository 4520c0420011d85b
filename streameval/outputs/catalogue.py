"""Every metric there is. A test holds docs/metrics.md to this table."""

from dataclasses import dataclass

PREFIX = "streameval_"

MONITOR = ("monitor",)
QUALITY = (*MONITOR, "model", "version", "window")
CLASS = (*QUALITY, "class")
SLICE = (*QUALITY, "slice", "value")


@dataclass(frozen=True)
class Metric:
    labels: tuple[str, ...]
    help: str


def _each(labels: tuple[str, ...], **helps: str) -> dict[str, Metric]:
    return {name: Metric(labels, text) for name, text in helps.items()}


def _intervals(labels: tuple[str, ...], *names: str) -> dict[str, Metric]:
    return {
        f"{name}_{end}": Metric(labels, f"{end.title()} end of the 95% Wilson interval of {name}.")
        for name in names
        for end in ("lower", "upper")
    }


def _sliced(labels: tuple[str, ...], *names: str) -> dict[str, Metric]:
    return {f"slice_{name}": Metric(labels, f"As {name}, for one value of a slice.") for name in names}


def _drops(rate: str) -> dict[str, Metric]:
    helps = {
        f"{rate}_dropped": f"1 while {rate} is significantly below what it was.",
        f"{rate}_before_drop": f"The {rate} before the drop, while it lasts.",
        f"{rate}_since_drop": f"The {rate} since the drop began, while it lasts.",
        f"{rate}_drop_start_timestamp_seconds": f"When the drop in {rate} began, while it lasts.",
    }
    return _each((*MONITOR, "model", "version", "class"), **helps)


METRICS = {
    **_each(
        QUALITY,
        accuracy="Share of pairs whose prediction equals the label.",
        precision="Precision of the positive class, or the macro average for multiclass.",
        recall="Recall of the positive class, or the macro average for multiclass.",
        f1="F1 of the positive class, or the macro average for multiclass.",
        window_pairs="Pairs in the window.",
        window_withheld="1 while the window's ratios are withheld, so that none is made from its counts.",
        window_coverage="Share of a time window's length for which no history is missing; 1 when it is full.",
        weighted_precision="Precision averaged over classes by their support (multiclass).",
        weighted_recall="Recall averaged over classes by their support (multiclass).",
        weighted_f1="F1 averaged over classes by their support (multiclass).",
        balanced_accuracy="Mean recall of the classes that occur as labels.",
        specificity="Recall of the negative class (binary).",
        mcc="Matthews correlation coefficient.",
        kappa="Cohen's kappa.",
        roc_auc="Area under the ROC curve.",
        average_precision="Average precision over all thresholds.",
        log_loss="Mean log loss of the scores.",
        brier_score="Mean squared error of the scores.",
        calibration_error="Expected calibration error over ten bins of equal width.",
        best_f1_threshold="The threshold with the highest F1.",
    ),
    **_each(
        (*QUALITY, "threshold"),
        threshold_precision="Precision if scores at or above the threshold were positive.",
        threshold_recall="Recall if scores at or above the threshold were positive.",
        threshold_f1="F1 if scores at or above the threshold were positive.",
    ),
    **_sliced(SLICE, "accuracy", "precision", "recall", "f1", "window_pairs"),
    **_sliced((*SLICE, "class"), "true_positives", "false_positives", "false_negatives", "true_negatives"),
    **_each((*QUALITY, "slice"), slice_coverage="As window_coverage, for a slice that was added later."),
    **_intervals(QUALITY, "accuracy", "precision", "recall"),
    **_each(
        CLASS,
        true_positives="Pairs labelled and predicted as the class.",
        false_positives="Pairs predicted as the class but labelled otherwise.",
        false_negatives="Pairs labelled as the class but predicted otherwise.",
        true_negatives="Pairs neither labelled nor predicted as the class.",
        class_precision="Precision of one class (multiclass).",
        class_recall="Recall of one class (multiclass).",
        class_f1="F1 of one class (multiclass).",
    ),
    **_intervals(CLASS, "class_precision", "class_recall"),
    **_each(
        (*QUALITY, "actual", "predicted"),
        confusion="A cell of the confusion matrix (multiclass, to 20 classes).",
    ),
    **_each(
        (*QUALITY, "figure", "cause"), figure_withheld="1 for each figure that the window withholds, and why."
    ),
    **_each(
        (*MONITOR, "model", "version", "cause"),
        drops_unjudged="1 while the version's new pairs are kept from drop detection, and why.",
    ),
    **_drops("recall"),
    **_drops("precision"),
    **_each((*MONITOR, "window"), alert_min_recall="alerts.min_recall, on the window that it is judged on."),
    **_each(
        MONITOR,
        alert_max_silence_seconds="alerts.max_silence.",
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
    **_each((*MONITOR, "reason"), rejected_events_total="Events that could not be counted."),
    **_each((*MONITOR, "cause"), gaps_total="Times that Kafka could no longer supply unread records."),
    **_each(
        (*MONITOR, "topic"), topic_readable="1 while the topic exists and all its partitions can be read."
    ),
    **_each(
        (*MONITOR, "group"),
        shards="Shards that the group's replicas share.",
        owned_shards="Shards in this replica's figures.",
    ),
    **_each((*MONITOR, "group", "shard"), shard_owned="1 for each shard in this replica's figures."),
    **_each(("version",), build_info="Always 1; the label is streameval's version."),
}
