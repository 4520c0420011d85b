"""The flags and exit status of `streameval check`."""

import typer

from streameval.commands import options
from streameval.config import load_config
from streameval.errors import InputError


def check(config_file: options.ConfigFile = None) -> None:
    """Try a config on the newest records of its topics, and report what it would count and reject."""
    from rich.console import Console

    from streameval.commands.check.report import report

    if not config_file:
        raise InputError("give --config FILE. `streameval init` writes one")
    if not report(load_config(config_file), Console(), {}):
        raise typer.Exit(InputError.exit_status)
