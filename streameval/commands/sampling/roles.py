"""Which fields of a sample could be the label, the score and so on, by their names and their values."""

import math
from collections.abc import Callable

from streameval.commands.sampling.survey import SampledField, Survey
from streameval.config.durations import DAY_MS
from streameval.decode.packing import cells_of
from streameval.normalise.times import times_ms
from streameval.sources.clock import now_ms

FEW_VALUES = 20

# Names, the most telling first. A path has a name if it has those words in a row.
_NAMES = {
    "prediction": "prediction, predicted, y pred, pred, y hat, yhat, predictions, guess, decision, "
    "output, outputs, inference, result, class, verdict",
    "label": "ground truth, truth, y true, true, actual, gold, label, target, observed, outcome, "
    "feedback, labels, verdict, y, is",
    "score": "score, probability, proba, prob, scores, probabilities, probs, logit, margin, risk, "
    "confidence, p, prediction, pred, output, outputs",
    "model": "model name, model id, model, classifier, predictor, inferenceservicename",
    "version": "model version, model ver, version, model revision, revision",
    "timestamp": "event time, event timestamp, predicted at, timestamp, ts, scored at, labeled at, "
    "labelled at, occurred at, time, datetime",
    "id": "prediction id, request id, id, uuid, key, ref",
    "weight": "weight",
}
# Words that give a field to another role, or to none.
_NOT = {
    "prediction": {"true", "truth", "actual", "gold", "id", "time", "at", "ms", "score"},
    "label": {"predicted", "prediction", "predictions", "pred", "hat", "output", "outputs", "id", "at"},
    "score": {"threshold", "id", "time", "at", "ms", "features", "input", "inputs"},
    "model": {"version", "ver", "revision", "device", "car", "features", "output", "score", "prediction"},
    "version": {"schema", "api", "app", "os", "client", "sdk", "spec", "browser"},
    "timestamp": {"user", "account", "features", "response", "processing"},
    "id": {"model", "schema"},
}


def candidates(role: str, survey: Survey) -> list[SampledField]:
    """The likeliest first."""
    ranked = []
    for field in survey.fields.values():
        if field.values and not _NOT.get(role, set()) & set(field.words):
            rank = _rank(role, field)
            if rank is not None and _FITS[role](field):
                ranked.append(((field.path != role, rank, len(field.words), -len(field.values)), field))
    return [field for _, field in sorted(ranked, key=lambda item: item[0])]


def _rank(role: str, field: SampledField) -> int | None:
    words = f" {' '.join(field.words)} "
    return next((rank for rank, name in enumerate(_NAMES[role].split(", ")) if f" {name} " in words), None)


def numbers(field: SampledField) -> list[float]:
    """Its finite numbers, or none if it mostly holds something else."""
    found = [number for number in cells_of(list(field.values.values())).numbers() if math.isfinite(number)]
    return found if len(found) >= 0.9 * len(field.values) else []


def event_times(field: SampledField) -> list[int]:
    """Its times, or none unless nearly all are from this century."""
    times = times_ms(cells_of(list(field.values.values())))
    sound = times[(times > 946_684_800_000) & (times < now_ms() + DAY_MS)]
    return sound.tolist() if len(sound) >= 0.99 * len(times) else []


def _has_fractions(field: SampledField) -> bool:
    return not all(number.is_integer() for number in numbers(field))


def holds_classes(field: SampledField) -> bool:
    repeats = len(field.names) <= max(FEW_VALUES, len(field.values) / 2)
    return bool(field.names) and repeats and not _has_fractions(field)


def _holds_scores(field: SampledField) -> bool:
    named_so = not {"prediction", "pred", "output", "outputs"} & set(field.words) or "score" in field.words
    return _has_fractions(field) or (named_so and len(set(numbers(field))) > 1)


def _holds_names(field: SampledField) -> bool:
    return 0 < len(field.names) <= max(FEW_VALUES, len(field.values) / 20)


_FITS: dict[str, Callable[[SampledField], bool]] = {
    "prediction": holds_classes,
    "label": holds_classes,
    "score": _holds_scores,
    "model": _holds_names,
    "version": _holds_names,
    "timestamp": lambda field: bool(event_times(field)),
    "id": lambda field: field.unique and not _has_fractions(field),
    "weight": lambda field: bool(numbers(field)),
}
