import json
from dataclasses import dataclass

import pytest
import typer

from streameval.commands.evaluate.command import evaluate as command
from streameval.errors import InputError


@dataclass
class Outcome:
    out: str
    notes: str
    error: str | None  # the message of an exit with status 2

    @property
    def document(self) -> dict:
        return json.loads(self.out)

    @property
    def result(self) -> dict:
        [result] = self.document["results"]
        return result

    @property
    def counts(self) -> tuple[int, ...]:
        names = "true_positives", "false_positives", "false_negatives", "true_negatives"
        return tuple(self.result[name] for name in names)


@pytest.fixture
def evaluate(tmp_path, capsys):
    """Runs the command in this process. Each keyword is a flag that names a file, given by its content."""
    app = typer.Typer(add_completion=False)
    app.command()(command)

    def write(name: str, content: str | bytes) -> str:
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    def run(content: str | bytes, *flags: str, text: bool = False, **files: str | bytes) -> Outcome:
        arguments = [write("events", content), *flags, *["--json"] * (not text)]
        arguments += [f"--{name}={write(name, one)}" for name, one in files.items()]
        error = None
        try:
            app(arguments, standalone_mode=False)
        except InputError as raised:
            error = str(raised)
        return Outcome(*capsys.readouterr(), error)

    return run
