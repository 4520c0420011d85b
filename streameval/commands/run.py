"""`streameval run`: starts the daemon from a config file or from flags."""

from pathlib import Path
from typing import Annotated

import typer

from streameval.commands import options
from streameval.config import Config, load_config, validate
from streameval.daemon.process import Daemon
from streameval.errors import InputError


def run(
    config_file: options.ConfigFile = None,
    brokers: options.Brokers = None,
    topic: Annotated[str | None, typer.Option(metavar="NAME", help="The topic of the one monitor.")] = None,
    task: options.TaskName = None,
    positive: options.Positive = None,
    threshold: options.Threshold = None,
    fields: options.FieldPaths = None,
    listen: options.Listen = None,
    state_dir: Annotated[Path | None, typer.Option(metavar="DIR", help="Where checkpoints go.")] = None,
) -> None:
    """Run the daemon, from --config or from --brokers and --topic."""
    overrides = options.given(listen=listen, state_dir=state_dir)
    monitor = options.monitor_flags(task, positive, threshold, fields)
    if config_file:
        if brokers or topic or monitor:
            raise InputError(
                "only --listen and --state-dir go with --config; put the other settings in the file"
            )
        config = load_config(config_file, overrides)
    elif brokers and topic:
        document = {"kafka": {"brokers": brokers}, "monitors": [{"name": topic, "topic": topic} | monitor]}
        config = validate(Config, document | overrides, "the command line")
    else:
        raise InputError("give --config FILE, or --brokers HOST:PORT and --topic NAME")
    raise typer.Exit(Daemon(config).run())
