"""A library that lacks a private name which we use is named at start-up, without a traceback."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import streameval

CONFIG = """
kafka: {brokers: "127.0.0.1:1"}
schema_registry: {url: "http://127.0.0.1:1"}
listen: 127.0.0.1:0
monitors: [{name: test, topic: events, format: avro}]
"""


@pytest.mark.parametrize(
    ("library", "removal"),
    [
        ("kafka-python", "import kafka.protocol.parser as it; del it.KafkaProtocol._process_response"),
        ("numba", "import numba.core.caching as it; del it.Cache._load_overload"),
        ("fastavro", "import fastavro._read_py as it; del it.schemaless_reader"),
    ],
)
def test_a_missing_name_stops_the_daemon_at_once(tmp_path, library, removal):
    (config := tmp_path / "config.yaml").write_text(CONFIG)
    script = f"{removal}; from streameval.commands import main; main()"
    command = [sys.executable, "-c", script, "run", "--config", config, "--state-dir", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: this streameval cannot use the installed {library} (")


def test_only_the_modules_that_check_them_import_private_names():
    public = r"kafka\.errors|numba\.extending|fastavro\.read"
    private = re.compile(rf"^ *(from|import) (?!({public})\b)(kafka|numba|fastavro)\.", re.MULTILINE)
    modules = Path(streameval.__file__).parent.rglob("*.py")
    assert {path.name for path in modules if private.search(path.read_text())} == {"internals.py"}
