"""The command line. A command's `command.py` only reads flags and prints; its other modules do the work."""

import logging
import os
import signal
import sys
from typing import Annotated

from streameval import __version__
from streameval.errors import ExpectedError


def main() -> None:
    # A signal is how a daemon stops, even during its imports. Any other command it leaves unfinished.
    serving = sys.argv[1:2] in (["run"], ["demo"])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: sys.exit(0 if serving else 128 + caught))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and nothing here uses them
    try:
        _dispatch()
    except ExpectedError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)


def _dispatch() -> None:
    """Its imports check the libraries, and so can fail as a command can."""
    import typer

    from streameval.commands.check.command import check
    from streameval.commands.demo.command import demo
    from streameval.commands.evaluate.command import evaluate
    from streameval.commands.help import Command, Group
    from streameval.commands.init.command import init
    from streameval.commands.run import run

    def show_version(asked: bool) -> None:
        if asked:
            print(f"streameval {__version__}")
            raise typer.Exit

    version_flag = typer.Option("--version", callback=show_version, help="Show the version and exit.")

    def options(version: Annotated[bool, version_flag] = False) -> None:
        """Live accuracy, precision, recall and F1 of a classifier, from Kafka to Prometheus."""

    app = typer.Typer(
        cls=Group,
        callback=options,
        add_completion=False,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
    )
    for command in (run, demo, evaluate, check, init):
        app.command(cls=Command)(command)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("streameval").setLevel(logging.INFO)
    app()
