"""What `arrayx.profile` reports, and that it leaves the program as it was."""

import collections
import concurrent.futures
import fractions
import io
import linecache
import re
import subprocess
import sys
import threading
import time

import pytest

import arrayx as ax


def profiled(function):
    with ax.profile(file=io.StringIO()) as report:
        function()
    return str(report)


def section(text, title):
    (found,) = [part for part in text.split("\n\n") if part.startswith(title)] or [""]
    return found.partition("\n")[2]


def counts(text, title):
    return dict(re.findall(r"([\w.]+) ([\d,]*\d)", section(text, title)))


def slowest(text):
    return section(text, "Time by line").splitlines()[0]


def here(offset):
    return f"test_profile.py:{sys._getframe(1).f_lineno + offset} "


def test_time_goes_to_the_line_that_spent_it():
    def work():
        time.sleep(0.01)
        time.sleep(0.3)

    place, text = here(-2), profiled(work)
    assert place in slowest(text) and slowest(text).endswith("time.sleep(0.3)")


@pytest.mark.parametrize("statement", ["x**1.7", "x[order]", "x[order] = 0"])
def test_an_operator_that_keeps_the_gil_is_charged_to_its_own_line(statement):
    code = f"while clock() < end:\n    {'; '.join([statement] * 5)}\n    abs(0)"
    names = {"x": ax.ones(300), "order": ax.arange(300), "clock": time.perf_counter}
    text = profiled(lambda: exec(code, names | {"end": time.perf_counter() + 0.3}))
    assert "<string>:2" in slowest(text)


Pair = collections.namedtuple("Pair", "a b")


@pytest.mark.parametrize(
    "step",
    [lambda: ax.grad(ax.sin)(1.0), lambda: fractions.Fraction("1/3") ** 2, lambda: Pair(1, 2)],
)
def test_no_time_goes_to_arrayx_or_to_python(step):
    def work():
        end = time.perf_counter() + 0.2
        while time.perf_counter() < end:
            step()

    assert set(re.findall(r"(\w+\.py|<\w+>):", profiled(work))) == {"test_profile.py"}


def test_a_notebook_cell_is_the_users(monkeypatch):
    name, source = "<ipython-input-1-abc>", "time.sleep(0.1)\n"
    monkeypatch.setitem(linecache.cache, name, (len(source), None, [source], name))
    text = profiled(lambda: exec(compile(source, name, "exec"), {"time": time}))
    assert slowest(text).endswith(f"{name}:1  time.sleep(0.1)")


def test_calls_that_numpy_computes_are_counted_by_name():
    x, words = ax.ones(4), ax.array(["a", "b"])

    def work():
        for _ in range(1200):
            x + x
            ax.i0(x)
        words + words
        ax.linalg.pinv([[1.0]])

    assert counts(profiled(work), "Ran in NumPy") == {"i0": "1,200", "add": "1", "linalg.pinv": "1"}


def test_trips_through_the_host_are_counted_by_name(quiet_fallback):
    x = ax.ones(4, device="pretend")

    def work():
        for _ in range(3):
            ax.sin(x + x)
        ax.save(io.BytesIO(), x)

    assert counts(profiled(work), "Went through the host") == {"sin": "3", "save": "1"}


def test_it_prints_to_stderr_or_a_file_even_if_the_block_raises(capsys):
    with pytest.raises(ZeroDivisionError), ax.profile() as report:
        ax.i0(1.0)
        print(1 / 0)
    assert capsys.readouterr() == ("", f"{report}\n") and "i0 1" in str(report)
    with ax.profile(file=(file := io.StringIO())) as report:
        pass
    assert capsys.readouterr() == ("", "") and file.getvalue() == f"{report}\n"


def test_a_long_program_fits_one_screen():
    calls = [f"ax.{name}([1.0])" for name in dir(ax) if name.startswith(("nan", "unique_"))]
    calls = [call for call in calls if not re.search(r"nan\(|tile", call)]
    code = "\n".join([*calls, *["time.sleep(0.005)"] * 40])
    text = profiled(lambda: exec(code, {"ax": ax, "time": time}))
    assert len(text.splitlines()) <= 30 and max(map(len, text.splitlines())) <= 100
    assert re.search(r"and \d+ more", section(text, "Ran in NumPy"))


def test_each_thread_has_its_own_and_an_outer_one_sees_an_inner():
    both = threading.Barrier(2)

    def work(function):
        return profiled(lambda: (both.wait(), function([1.0]), both.wait(), time.sleep(0.1)))

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        texts = list(pool.map(work, [ax.i0, ax.unwrap]))
    assert [counts(text, "Ran in NumPy") for text in texts] == [{"i0": "1"}, {"unwrap": "1"}]
    assert all("both.wait()" in slowest(text) for text in texts)
    assert counts(profiled(lambda: profiled(lambda: ax.i0(1.0))), "Ran in NumPy") == {"i0": "1"}


def test_it_leaves_tracing_and_threads_alone():
    def settings():
        return sys.gettrace(), sys.getprofile(), threading.enumerate()

    before, interval, during = settings(), sys.getswitchinterval(), []
    profiled(lambda: profiled(lambda: during.append(settings())))
    assert during == [before] and sys.getswitchinterval() == pytest.approx(interval, abs=2e-6)


PROGRAM = """
import sys
sys.path.insert(0, "site-packages")
import arrayx as np
import by_function, by_module, converted
{more}
np.special.erf(1.0)
with np.profile(file=sys.stdout):
    by_module.wait()
    converted.wait()
"""
WAIT = "\nimport time\ndef wait():\n    time.sleep(0.1)\n"


def test_installed_packages(tmp_path):
    def run(more):
        (tmp_path / "main.py").write_text(PROGRAM.format(more=more))
        return subprocess.check_output([sys.executable, "main.py"], cwd=tmp_path, text=True)

    (site := tmp_path / "site-packages").mkdir()
    (site / "by_module.py").write_text("import numpy" + WAIT)
    (site / "by_function.py").write_text("from numpy import sqrt")
    (site / "converted.py").write_text("from arrayx import float64, sqrt" + WAIT)
    text = run("")
    assert "main.py:9 " in text and "converted.py:4 " in text and "by_module.py" not in text
    names, hint = section(text, "Packages").splitlines()
    assert names.strip() == "by_function, by_module"
    assert "arrayx run --include PACKAGE" in hint and 'arrayx.install("PACKAGE")' in hint
    assert section(run("import scipy"), "Packages").endswith("scipy (cannot be redirected)\n")
