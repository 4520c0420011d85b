"""Findings about paths that lead nowhere, and about the events that are rejected or filtered out."""

from collections.abc import Iterator
from difflib import get_close_matches

from streameval.commands.check.findings import Finding, commonest, fault
from streameval.commands.check.trial import Trial
from streameval.commands.sampling.roles import candidates
from streameval.commands.sampling.survey import SampledField, Survey

LISTED_PATHS = 12


def check_fields(trial: Trial) -> Iterator[Finding]:
    for topic, key, path, role, needed in _paths(trial):
        survey = trial.surveys[topic]
        if not survey.in_payload or trial.has(topic, path):
            continue
        near = _near(path, role, survey)
        missing = f"`{key}` is {path}, which no sampled event of {topic} has"
        if path in survey.fields:
            yield Finding("warning", f"`{key}` is {path}, which is empty in every sampled event of {topic}")
        elif needed and near:
            yield Finding("error", f"{missing}. Did you mean {' or '.join(near)}?")
        elif needed:
            # Labels that share the predictions' topic may be too rare for the sample.
            rare = key == "labels.fields.label" and len(trial.topics) == 1 and not trial.whole
            yield fault(not rare, f"{missing}. Set it to one of its fields: {listed_paths(survey)}")
        elif role in ("model", "version") and (likely := candidates(role, survey)):
            text = f"events have no {path}, so all are scored as one {role}"
            yield Finding("warning", f"{text}. To tell them apart set `{key}: {likely[0].path}`")


def _paths(trial: Trial) -> Iterator[tuple[str, str, str, str, bool]]:
    """Topic, key, path, role, and whether the path must occur."""
    config, labels = trial.config, trial.config.labels
    unread = {"label" if labels else "id", *(() if config.score_path else ["score"])}
    scored = config.score_path and trial.has(config.topic, config.score_path)
    required = {"id", "label", *(() if scored else ["prediction"])}
    for role, path in config.fields:
        if path and role not in unread:
            named = path != role or role in ("timestamp", "weight")
            yield config.topic, f"fields.{role}", path, role, named or role in required
    for name, path in config.slices.items():
        yield config.topic, f"slices.{name}", path, "", True
    for path in config.where:
        yield config.topic, "where", path, "", True
    if labels:
        for role, path in labels.fields:
            if path:
                yield labels.topic, f"labels.fields.{role}", path, role, True
        for path in labels.where:
            yield labels.topic, "labels.where", path, "", True


def _near(path: str, role: str, survey: Survey) -> list[str]:
    """Paths that are spelt alike, that end alike, or that look like the role."""
    folded = {other.casefold(): other for other in survey.fields}
    alike = [folded[other] for other in get_close_matches(path.casefold(), folded, cutoff=0.75)]
    last = SampledField(path).words[-1:]
    moved = [one.path for one in survey.fields.values() if one.words[-1:] == last]
    likely = [one.path for one in candidates(role, survey)] if role else []
    inside = [other for other in survey.fields if other.startswith(f"{path}.")]
    return list(dict.fromkeys([*inside, *alike, *likely, *moved]))[:3]


def listed_paths(survey: Survey) -> str:
    paths = sorted(survey.fields, key=lambda path: path.count("."))
    return ", ".join(paths[:LISTED_PATHS]) + (", ..." if len(paths) > LISTED_PATHS else "")


def check_rejections(trial: Trial) -> Iterator[Finding]:
    for (topic, reason, path), rejected in trial.rejected.items():
        sides = [side for side in (trial.predictions, trial.labels) if side.topic.name == topic]
        accepted = max(side.rows.size for side in sides)
        field = f", field {path}" if path else ""
        text = f"{rejected.events:,} rejected as {reason} in {topic} (first at {rejected.first.place}{field})"
        yield fault(not accepted, f"{text}: {rejected.first.cause}")


def check_filters(trial: Trial) -> Iterator[Finding]:
    config = trial.config
    filters = [("where", trial.predictions, config.where)]
    if config.labels:
        filters.append(("labels.where", trial.labels, config.labels.where))
    for key, side, where in filters:
        if side.rows.size or not where or not len(side.topic.sample):
            continue
        seen = {path: trial.values(side.topic.name, path) for path in where}
        found = "; ".join(f"{path} is {commonest(names)}" for path, names in seen.items() if names)
        rejected = any(topic == side.topic.name for topic, _, _ in trial.rejected)
        if found and not (rejected and all(names.keys() & where[path] for path, names in seen.items())):
            text = f"`{key}` lets no sampled event of {side.topic.name} through. Correct it: {found}"
            yield fault(side.topic.sample.whole or side is trial.predictions, text)
