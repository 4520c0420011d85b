"""A kernel's name in Numba's cache changes with whatever is compiled into it, and with nothing else."""

import subprocess
import sys

import pytest

FILES = {
    "__init__": "",
    "limits": "LIMIT = 1",
    "deep": "def innermost(): return 1",
    "helpers": "from sample.deep import innermost\ndef helper(): return innermost()",
    "masks": "MASK = 1",
    "unused": "OTHER = 1",
    "kernel": "from sample import masks, unused as _\ndel _\n"
    "from sample.helpers import helper\nfrom sample.limits import LIMIT",
}
SCRIPT = """
import sample.kernel
from streameval.kernels.dependencies import dependency_digest
print(dependency_digest("sample.kernel"))
"""


def digest(folder, changed=None):
    (folder / "sample").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / "sample" / f"{name}.py").write_text(text.replace("1", "2") if name == changed else text)
    script = f"import sys; sys.path.append({str(folder)!r})\n{SCRIPT}"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout


@pytest.mark.parametrize("changed", ["limits", "deep", "masks", "unused"])
def test_the_digest_follows_what_a_module_imports(tmp_path, changed):
    assert (digest(tmp_path / "before") == digest(tmp_path / "after", changed)) == (changed == "unused")
