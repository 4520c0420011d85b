"""The task, the positive class and the scale of scores, guessed from their values."""

import math
from collections import Counter
from typing import Any

from streameval.commands.check.findings import commonest
from streameval.commands.init.draft import Noted
from streameval.commands.sampling.roles import numbers
from streameval.commands.sampling.survey import SampledField
from streameval.errors import InputError

STRAY_SHARE = 0.01  # of the values: a third class that is rarer is left to be rejected
_YES = {"1", "yes", "y", "t", "positive", "pos", "fraud", "spam", "churn", "anomaly"}
_NO = {"0", "-1", "no", "n", "f", "negative", "neg", "legit", "ham", "ok", "normal", "benign"}


def _classes(*fields: SampledField | None) -> Counter[str]:
    """Each under its commonest spelling, since declared classes match in any letter case."""
    names = sum((field.names for field in fields if field), Counter[str]())
    spellings = {name.casefold(): name for name, _ in reversed(names.most_common())}
    classes: Counter[str] = Counter()
    for name, count in names.items():
        classes[spellings[name.casefold()]] += count
    return classes


def guess_classes(label: SampledField, prediction: SampledField | None) -> dict[str, Any]:
    classes = _classes(label, prediction)
    seen = commonest(classes)
    yes, no = ([name for name in classes if name.casefold() in words] for words in (_YES, _NO))
    # Two vocabularies, such as 1 and 0 against yes and no, are still two classes. -1, 0 and 1 are three.
    if len(yes + no) == len(classes) and all(len(_classes(side)) <= 2 for side in (label, prediction)):
        positive, negative, why = yes or ["1"], no, "by its name"
        if len(classes) == 2 and not (yes and no):
            positive, negative, why = _by_rarity(classes)
    else:
        strays = sum(count for _, count in classes.most_common()[2:])
        if strays > STRAY_SHARE * classes.total() or len(classes) > 4:
            return {"task": Noted("multiclass", f"the classes are {seen}")}
        positive, negative, why = _by_rarity(classes)
    if any("${" in name for name in positive + negative):
        raise InputError("a class holds `${`, which a config would read from the environment")
    settings = {
        "task": Noted("binary", f"the classes are {seen}"),
        "positive": Noted(_one_or_more(positive), f"{why}; precision and recall are about this class"),
    }
    return settings | ({"negative": _one_or_more(negative)} if negative and negative != ["0"] else {})


def _by_rarity(classes: Counter[str]) -> tuple[list[str], list[str], str]:
    names = [name for name, _ in classes.most_common(2)]
    if len(names) == 1:
        return names, [], "the only class seen, so check it"
    common, rare = names
    if (common.casefold() in _YES and rare.casefold() not in _YES) or (
        rare.casefold() in _NO and common.casefold() not in _NO
    ):
        return [common], [rare], "by its name"
    return [rare], [common], "the rarer class"


def _one_or_more(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else names


def guess_default(monitor: dict[str, Any], label: SampledField) -> dict[str, Any]:
    """For a topic that reports only positives, such as chargebacks."""
    positive = monitor.get("positive")
    if not positive or len(label.names) != 1 or next(iter(label.names)) not in _as_list(positive.value):
        return {}
    negative = _as_list(monitor.get("negative", "0"))[0]
    return {"default": Noted(negative, "every sampled label is positive, so no label is taken as negative")}


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def guess_scale(score: SampledField, prediction: SampledField | None) -> dict[str, Any]:
    values, settings = numbers(score) or [0.0], {}
    least, most = min(values), max(values)
    low, high = 0, 1
    if least < -1e-4 or most > 1 + 1e-4:
        high = 10 ** max(0, math.ceil(math.log10(max(most, -least))))
        low = -high if least < 0 else 0
        settings["score_range"] = Noted([low, high], f"sampled scores run from {least:g} to {most:g}")
    if not prediction:
        middle, note = (low + high) / 2, "the middle of the range"
        if not least < middle <= most:
            middle, note = float(f"{(least + most) / 2:.3g}"), "the middle of the sampled scores"
        settings["threshold"] = Noted(middle, f"{note}: set it to the one that the model is served with")
    return settings
