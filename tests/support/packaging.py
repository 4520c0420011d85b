"""The Dockerfile as data, and the programs that check the compose file and the chart."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/streameval"


def instructions(name: str) -> list[str]:
    """The arguments of each of the Dockerfile's instructions of that name."""
    lines = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "").splitlines()
    return [line.removeprefix(f"{name} ") for line in lines if line.startswith(f"{name} ")]


def image_flag(flag: str) -> str:
    """Its value in the image's default command."""
    command = json.loads(instructions("CMD")[0])
    return command[command.index(flag) + 1]


def image_port() -> int:
    return int(image_flag("--listen").rpartition(":")[2])


def run_tool(program: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    path = shutil.which(program, path=f"{os.environ['PATH']}{os.pathsep}{ROOT / '.cache/tools/bin'}")
    if not path:
        pytest.skip(f"needs {program} on PATH or in .cache/tools/bin, where .ci/run installs it")
    return subprocess.run([path, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=60)


def tool_output(program: str, *arguments: str | Path) -> str:
    done = run_tool(program, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
