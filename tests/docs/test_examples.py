"""The examples recover what they set out to."""

import re
import runpy

import numpy
import pytest

from checks import close
from folders import ROOT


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


@pytest.mark.slow
def test_the_inclusions_are_found(capsys, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    assert "import arrayx" not in (ROOT / "examples" / "membrane.py").read_text()
    main_of("find_inclusions.py")(str(tmp_path / "plot.png"), cells=12)
    assert float(re.search(r"error: ([\d.]+)", capsys.readouterr().out)[1]) < 0.2
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_network_learns_the_digits(capsys, tmp_path):
    main_of("digits_cnn.py")(str(tmp_path / "plot.png"), epochs=4)
    printed = capsys.readouterr()
    assert float(re.search(r"digits: ([\d.]+)", printed.out)[1]) > 0.9
    assert "176/176" in printed.err
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def printed_by(example, capsys):
    runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
    return capsys.readouterr().out


def test_data_parallel_training_learns_in_a_world_of_one(capsys):
    first, last = map(float, re.findall(r"\d+\.\d+", printed_by("data_parallel.py", capsys)))
    assert last < first / 10


def test_the_halo_exchange_gives_the_whole_rods_slopes_in_a_world_of_one(capsys):
    step = 0.6 * numpy.eye(60) + 0.2 * (numpy.eye(60, k=1) + numpy.eye(60, k=-1))
    slopes = 2 * numpy.linalg.matrix_power(step, 200) @ numpy.linspace(0, 1, 60)
    shown = re.search(r"\[(.*)\]", printed_by("halo_exchange.py", capsys))[1]
    close(numpy.array(shown.split(), float), slopes[::10], atol=1e-6)


def test_every_example_is_run_by_a_test():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*/test_*.py"))
    assert [path.name for path in ROOT.glob("examples/*.py") if f'"{path.name}"' not in tests] == []
