"""The examples recover what they set out to, and the manual's snippets run."""

import re
import runpy
from pathlib import Path

import numpy
import pytest

from checks import close

ROOT = Path(__file__).parents[1]


def main_of(example):
    return runpy.run_path(str(ROOT / "examples" / example))["main"]


def test_the_ode_fit_finds_the_rates(capsys):
    main_of("fit_ode.py")()
    true, fitted = re.findall(r"\[(.*)\]", capsys.readouterr().out)
    close(numpy.array(fitted.split(), float), numpy.array(true.split(), float), rtol=0.03)


def test_the_conductivity_is_recovered(capsys, tmp_path):
    main_of("recover_conductivity.py")(str(tmp_path / "plot.png"))
    assert float(re.search(r"error: ([\d.]+)", capsys.readouterr().out)[1]) < 0.01
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_network_learns_the_digits(capsys, tmp_path):
    main_of("digits_cnn.py")(str(tmp_path / "plot.png"), epochs=4)
    printed = capsys.readouterr()
    assert float(re.search(r"digits: ([\d.]+)", printed.out)[1]) > 0.9
    assert "176/176" in printed.err
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("page", ["README.md", "docs/transforms.md", "docs/jit.md", "docs/nn.md"])
def test_snippets_run(page, capsys):
    for snippet in re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text()):
        exec(snippet, {})
    assert capsys.readouterr().out
