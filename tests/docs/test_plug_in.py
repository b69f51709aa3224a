"""The backend that the manual walks through, installed as a package of its own."""

import os
import re
import subprocess
import sys

from checks import run_python
from folders import ROOT

MANUAL = ROOT / "docs" / "backends.md"


def test_the_manuals_backend_installs_and_conforms(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        (source / name).write_text(text)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-index", "--target", site, source], check=True, capture_output=True)
    code = """
        import sys
        import arrayx as ax
        from arrayx._cli import main

        assert "toy_device" not in sys.modules
        print(ax.grad(lambda x: (x[::-1] * x).sum())(ax.arange(3.0, device="toy:0")).tolist())
        sys.exit(main(["conformance", "--device", "toy", "--rows", "multiply", "sum", "sin"]))
    """
    shown = run_python(code, env=os.environ | {"PYTHONPATH": str(site), "ARRAYX_FALLBACK": "allow"})
    assert shown.startswith("[4.0, 2.0, 0.0]") and re.search(r"multiply +native", shown)
