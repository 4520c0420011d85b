"""The flags, output and exit status of `streameval evaluate`."""

import json
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from streameval.commands import options
from streameval.errors import InputError

if TYPE_CHECKING:
    from streameval.commands.evaluate.evaluator import Evaluation

UNWRAPPED_COLUMNS = 1000  # a narrower table would have its numbers cut short


def evaluate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Gzipped or not; - is standard input.")],
    labels: Annotated[Path | None, Option(metavar="FILE", help="Labels to join by id.")] = None,
    config_file: options.ConfigFile = None,
    monitor: Annotated[str | None, Option(metavar="NAME", help="Which monitor of the config.")] = None,
    task: options.TaskName = None,
    positive: options.Positive = None,
    threshold: options.Threshold = None,
    fields: options.FieldPaths = None,
    slices: Annotated[
        list[str] | None, Option("--slice", metavar="COLUMN", help="Give figures for each of its values.")
    ] = None,
    windows: Annotated[
        list[str] | None,
        Option("--window", metavar="LENGTH", help="Such as 90d, or 1000 for the last pairs."),
    ] = None,
    dates: Annotated[
        str | None, Option(metavar="day-first|month-first", help="How to read 03/04/2026.")
    ] = None,
    labels_complete: Annotated[
        bool, Option("--labels-complete", help="Give `labels.default` to predictions that still wait.")
    ] = False,
    skip_bad_rows: Annotated[bool, Option("--skip-bad-rows", help="Exit 0 despite rejected rows.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score a CSV, TSV, JSON Lines or Parquet file as the daemon would."""
    # Arrow is imported only for this command.
    from streameval.commands.evaluate.evaluator import Evaluator
    from streameval.commands.evaluate.progress import ProgressLine
    from streameval.commands.evaluate.settings import configured_monitor, monitor_for
    from streameval.normalise.dates import DateOrder

    if monitor and not config_file:
        raise InputError("--monitor goes with --config FILE")
    if dates and dates not in list(DateOrder):
        raise InputError("--dates is day-first or month-first")
    if str(file) == str(labels) == "-":
        raise InputError("only one of the two files can be standard input")
    flags = options.monitor_flags(task, positive, threshold, fields)
    flags |= options.given(slices=slices, windows=windows)
    config = monitor_for(
        configured_monitor(config_file, monitor) if config_file else None, flags, bool(labels)
    )
    evaluator = Evaluator(config, labels_complete)
    with closing(ProgressLine()) as progress:
        for path, topic in zip(filter(None, (file, labels)), config.topics, strict=True):
            evaluator.read(path, topic, DateOrder(dates) if dates else None, progress.show)
    evaluation = evaluator.finish()
    _print_results(evaluation, as_json)
    _print_notes(evaluation)
    if rejected := sum(evaluation.rejected.values()):
        summary = f"{rejected:,} {'row was' if rejected == 1 else 'rows were'} rejected and left out"
        if not skip_bad_rows:
            raise InputError(f"{summary}. Fix the file, or accept that with --skip-bad-rows")
        print(summary, file=sys.stderr)


def _print_results(evaluation: "Evaluation", as_json: bool) -> None:
    from rich.console import Console

    from streameval.commands.evaluate.document import document
    from streameval.commands.evaluate.report import report

    if as_json:
        print(json.dumps(document(evaluation), indent=2), flush=True)
        return
    console = Console(width=UNWRAPPED_COLUMNS)
    for part in report(evaluation):
        console.print(part)


def _print_notes(evaluation: "Evaluation") -> None:
    from streameval.outputs.terminal import literal

    notes = []
    if join := evaluation.join:
        notes.append(
            f"{join['labelled']:,} of {join['predictions']:,} predictions found a label, and "
            f"{join['matched_labels']:,} of {join['labels']:,} labels a prediction"
        )
    if not any(result.figures["window_pairs"] for result in evaluation.whole):
        hint = ". Do both sides hold the same ids?" if join else ""
        if evaluation.waiting and evaluation.waiting.predictions:
            hint = (
                ", as the files end within `labels.wait`. If no more labels will come, add --labels-complete"
            )
        notes.append(f"warning: no pair was counted{hint}")
    for note in (*notes, *evaluation.rejects):
        print(literal(note).plain, file=sys.stderr)
