"""Checks every monitor of a config, and prints what it finds."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from streameval.commands.check import changes, classes, fields, matching, timing, waiting, withheld
from streameval.commands.check.findings import Finding, commonest
from streameval.commands.check.trial import Trial
from streameval.commands.sampling.delays import Delays
from streameval.commands.sampling.topics import SampledTopic
from streameval.config import Config, MonitorConfig
from streameval.core.results import results
from streameval.errors import InputError
from streameval.outputs.terminal import quality_table

CHECKS = (
    fields.check_fields,
    fields.check_filters,
    classes.check_positive,
    fields.check_rejections,
    withheld.check_figures,
    classes.check_labels,
    classes.check_scores,
    matching.check_ids,
    waiting.check_wait,
    timing.check_age,
    timing.check_retention,
    timing.check_memory,
)
MAX_TABLE_ROWS = 24
_STYLES = {"ok": "green", "warning": "yellow", "error": "bold red"}


def printable(text: str) -> str:
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)


def report(
    config: Config, console: Console, topics: dict[str, SampledTopic], delays: Delays | None = None
) -> bool:
    """Whether the config is sound. `topics` are those already sampled, and `delays` those measured."""
    levels: Counter[str] = Counter()

    def show(findings: Iterable[Finding]) -> None:
        for finding in findings:
            levels[finding.level] += 1
            line = Text.assemble(
                "  ", (f"{finding.level}:", _STYLES[finding.level]), " ", printable(finding.text)
            )
            console.print(line, soft_wrap=True)

    for monitor in config.monitors:
        topics = {name: SampledTopic(config.kafka, name) for name in monitor.topics} | topics
        console.print(Text(f"monitor {printable(monitor.name)}", "bold"))
        show(_findings(config, monitor, topics, delays, console))
    show(changes.check_orphans(config))
    verdict = "would count nothing, or wrongly" if levels["error"] else "is sound"
    tally = ", ".join(
        f"{levels[level]} {level}{'s' * (levels[level] != 1)}" for level in ("error", "warning")
    )
    console.print(Text(f"\nThe config {verdict}: {tally}."))
    return not levels["error"]


def _findings(
    config: Config,
    monitor: MonitorConfig,
    topics: dict[str, SampledTopic],
    delays: Delays | None,
    console: Console,
) -> Iterator[Finding]:
    try:
        trial = Trial(config, monitor, topics)
    except InputError as error:
        yield Finding("error", str(error))
        return
    if delays:
        trial.delays = delays
    _show_counts(trial, console)
    for name, topic in trial.topics.items():
        if not trial.surveys[name].events and not topic.sample.unreadable:
            yield Finding("warning", f"{name} holds no events yet, so its fields cannot be checked")
    for check in CHECKS:
        yield from check(trial)
    yield from changes.check_handover(config, monitor)


def _show_counts(trial: Trial, console: Console) -> None:
    lines = []
    for name, topic in trial.topics.items():
        extent = "all" if topic.sample.whole else "the newest"
        rejected = sum(one.events for (source, _, _), one in trial.rejected.items() if source == name)
        lines.append(f"{name}: read {extent} {len(topic.sample):,} records, {rejected:,} rejected")
    for side in (trial.predictions, trial.labels):
        found = trial.classes(side)
        lines.append(f"{found.total():,} {side.name} accepted" + (f": {commonest(found)}" if found else ""))
    for line in lines:
        console.print(Text(f"  {printable(line)}"), soft_wrap=True)
    counted = [one for one in results(trial.monitor.snapshot(trial.now_ms)) if one.figures["window_pairs"]]
    # Part of a join pairs only the quickest labels, whose figures would mislead.
    if counted and not timing.too_old(trial) and (trial.whole or not trial.config.labels):
        more = len(counted) - MAX_TABLE_ROWS
        table = quality_table(counted[:MAX_TABLE_ROWS])
        table.caption = f"and {more:,} more rows" if more > 0 else None
        console.print(table)
