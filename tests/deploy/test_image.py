"""What the Dockerfile does, as far as it can be run without Docker."""

import ast
import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from streameval.config.daemon import DEFAULT_LISTEN
from tests.support.daemon import Daemon, config_for, joining
from tests.support.packaging import ROOT, image_flag, image_port, instructions
from tests.support.processes import Process, free_port, http_status

BUILT_CACHE = "/opt/kernels"
ENVIRONMENT = dict(pair.split("=") for pair in instructions("ENV")[0].split())


@pytest.fixture(scope="module")
def built_cache(tmp_path_factory) -> Path:
    cache = tmp_path_factory.mktemp("kernels")
    (step,) = (run for run in instructions("RUN") if "precompile" in run)
    setting, _python, *arguments = shlex.split(step)
    assert setting == f"NUMBA_CACHE_DIR={BUILT_CACHE}"
    numba = {"NUMBA_CACHE_DIR": str(cache), "NUMBA_CPU_NAME": ENVIRONMENT["NUMBA_CPU_NAME"]}
    subprocess.run([sys.executable, *arguments], env=os.environ | numba, cwd=cache, check=True, timeout=600)
    return cache


@pytest.fixture
def entrypoint(built_cache, tmp_path, monkeypatch) -> list[str]:
    """Also gives the test's children the image's environment."""
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("NUMBA_CPU_NAME", ENVIRONMENT["NUMBA_CPU_NAME"])
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    command = [
        word.replace(BUILT_CACHE, str(built_cache)) for word in json.loads(*instructions("ENTRYPOINT"))
    ]
    subprocess.run([*command, "--version"], check=True, timeout=60)
    return command


def assert_compiled_nothing(log: str) -> None:
    assert "[cache] data loaded" in log
    assert [line for line in log.splitlines() if "[cache] data saved" in line] == []


def test_precompile_reaches_every_kernel(built_cache):
    kernels = {
        f"{path.stem}.{node.name}"
        for path in (ROOT / "streameval").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.FunctionDef) and "kernel" in map(ast.unparse, node.decorator_list)
    }
    assert kernels == {index.name.rpartition("_")[0] for index in built_cache.rglob("*.nbi")}


def test_the_demo_compiles_nothing_and_gets_the_stop_signal(entrypoint, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    demo = Process([*entrypoint, "demo", "--listen", address], tmp_path / "log", cwd=tmp_path)
    try:
        demo.wait_until(lambda: http_status(address, "/-/ready") == 200, "/-/ready")
        assert http_status(address, "/metrics") == 200
    finally:
        assert demo.stop() == 0
    assert_compiled_nothing(demo.log)


@pytest.mark.usefixtures("entrypoint")
def test_a_daemon_compiles_nothing_new_or_resumed(broker, tmp_path):
    monitor = joining(broker, "join")
    for start in (1, 2):
        broker.produce(monitor["topic"], [{"id": start, "prediction": 1}])
        broker.produce(monitor["labels"]["topic"], [{"id": start, "label": 1}])
        with Daemon.with_config(tmp_path, config_for(broker, monitor)) as daemon:
            assert daemon.scrape_after(2 * start, "join").value("window_pairs") == start
            assert daemon.stop() == 0
        assert_compiled_nothing(daemon.log)
    assert daemon.log_lines("resuming")


def test_the_build_context_holds_what_the_wheel_needs():
    copied = {name for copy in instructions("COPY") if "--from" not in copy for name in copy.split()[:-1]}
    readme = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["readme"]
    assert copied >= {"pyproject.toml", readme, "streameval"}
    assert all((ROOT / name).exists() for name in copied)
    assert {f"!{name}" for name in copied} <= set((ROOT / ".dockerignore").read_text().split())


def test_a_numeric_user_owns_the_state_and_serves_the_usual_port():
    user, group = map(int, instructions("USER")[0].split(":"))
    assert user > 0
    assert f"install -d -o {user} -g {group} {image_flag('--state-dir')}" in instructions("RUN")
    assert image_flag("--listen") == DEFAULT_LISTEN.replace("127.0.0.1", "0.0.0.0")
    assert instructions("EXPOSE") == [str(image_port())]
