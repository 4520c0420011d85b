import pytest

from tests.support.daemon import run_command


@pytest.mark.parametrize(("command", "flag"), [([], "--version"), (["evaluate"], "--json")])
def test_flags_are_shown_without_a_value(tmp_path, command, flag):
    shown = run_command(tmp_path, *command, "--help").stdout
    assert flag in shown and "bool" not in shown
