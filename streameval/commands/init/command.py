"""The flags and output of `streameval init`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from streameval.commands import options
from streameval.errors import InputError


def init(
    brokers: options.Brokers = None,
    topic: Annotated[str | None, Option(metavar="NAME", help="The topic of the predictions.")] = None,
    labels_topic: Annotated[
        str | None, Option(metavar="NAME", help="The topic of the labels, if they arrive separately.")
    ] = None,
    fields: options.FieldPaths = None,
    config_file: Annotated[
        Path | None,
        Option("--config", metavar="FILE", help="Take `kafka` and `schema_registry` from this config."),
    ] = None,
    schema_registry: Annotated[str | None, Option(metavar="URL", help="For Avro and Protobuf.")] = None,
) -> None:
    """Sample a topic and print a config for it."""
    from rich.console import Console

    from streameval.commands.init.connection import Connection
    from streameval.commands.init.proposal import Proposal

    if not topic or not (brokers or config_file):
        raise InputError("give --topic NAME, and --brokers HOST:PORT or --config FILE")
    named = options.monitor_flags(None, None, None, fields).get("fields", {})
    proposal = Proposal(Connection(config_file, brokers, schema_registry), topic, labels_topic, named)
    print(proposal.text, end="", flush=True)
    proposal.report(Console(stderr=True))
