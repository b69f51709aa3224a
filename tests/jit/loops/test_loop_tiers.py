"""When loops are compiled, and that they are right among transforms, debuggers and pickles."""

import importlib.util
import pickle
import sys

import numpy
import pytest

import arrayx as ax
import arrayx as np
from arrayx._jit.loops.reports import counts
from checks import close, differences
from loop_checks import alike, in_numpy, machine_code


def recurrence(x):
    y, total = x * 1, 0.0
    for i in range(1, len(x)):
        y[i] = np.sin(y[i - 1]) * x[i]
        total += y[i] ** 2
    return total


def with_a_constant_loop(x):
    weights = np.ones(4)
    for i in range(1, 4):
        weights[i] = weights[i - 1] / 2
    total = 0.0
    for i in range(4):
        total += weights[i] * x[i] ** 2
    return total


@pytest.mark.parametrize("f", [recurrence, with_a_constant_loop])
def test_transforms_of_a_loop_that_has_been_compiled(f, compiling):
    x = numpy.array([0.3, -0.7, 1.1, 0.5])
    value, slopes = in_numpy(f, x), differences(lambda v: in_numpy(f, v), x)
    with machine_code():
        close(ax.jit(f)(ax.array(x)), value)
    for gradient in ax.grad(f), ax.jit(ax.grad(f)), ax.grad(ax.jit(f)):
        close(gradient(ax.array(x)), slopes, rtol=1e-6)
    close(ax.jvp(ax.jit(f), (ax.array(x),), (ax.ones(4),))[1], slopes.sum(), rtol=1e-6)
    for batched in ax.vmap(ax.jit(f)), ax.jit(ax.vmap(f)):
        close(batched(ax.array([x, 2 * x])), [value, in_numpy(f, 2 * x)])


def test_a_gradient_inside_a_loop():
    def descend(x):
        for i in range(6):
            x = x * 0.9
            if i % 3 == 2:
                x = x - 0.1 * ax.grad(recurrence)(x)
        return x

    want = descend(ax.linspace(0.1, 1, 4))
    with machine_code(None):
        close(ax.jit(descend)(ax.linspace(0.1, 1, 4)), want)


def test_a_long_loop_is_compiled_midway_and_a_short_one_is_not(monkeypatch):
    def f(n):
        x = 1
        for _ in range(n):
            x = (x * 5 + 1) % 1024
        return x

    monkeypatch.delenv("ARRAYX_JIT", raising=False)
    before = counts.copy()
    assert ax.jit(f)(20) == f(20)
    assert counts == before
    assert ax.jit(f)(1024 * 100_000 + 20) == f(20)  # its period is 1024
    assert (counts - before).keys() == {"compilations", "entries"}


@pytest.mark.parametrize(("setting", "wrap"), [("interpret", ax.jit), ("compile", lambda f: f)])
def test_nothing_is_compiled_unasked(setting, wrap, monkeypatch):
    with machine_code():
        want = ax.jit(recurrence)(np.ones(4))
    monkeypatch.setenv("ARRAYX_JIT", setting)
    before = counts.copy()
    close(wrap(recurrence)(np.ones(4)), want)
    assert counts == before


def imported(path, lines):
    path.write_text("\n".join(lines))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


LOOP = ["def f(x):", " for i in range(3):"]
AWKWARD = {
    "wide": [*LOOP, "  x = " + " + ".join(["i * x"] * 300)],
    "branches": [*LOOP, "  if x < 0: x = 0", *[f"  elif x == {k}: x += i + 1" for k in range(150)]],
    "deep": [
        *LOOP,
        *[f"{' ' * k}for j{k} in range(1):" for k in range(2, 20)],
        f"{' ' * 20}x += i",
    ],
}


@pytest.mark.parametrize("name", AWKWARD)
def test_huge_or_deep_source_is_right(name, tmp_path, compiling):
    f = imported(tmp_path / f"{name}.py", [*AWKWARD[name], " return x"]).f
    assert ax.jit(f)(7) == f(7)


def test_a_body_that_would_take_seconds_to_compile_stays_in_python(tmp_path, compiling):
    body = [f"  x = (x * i + {k}) % 1009" for k in range(1000)]
    f = imported(tmp_path / "long.py", [*LOOP, *body, " return x"]).f
    before = counts["compilations"]
    assert ax.jit(f)(7) == f(7)
    assert counts["compilations"] == before


def test_a_file_that_was_edited_after_its_import(tmp_path, compiling):
    f = imported(tmp_path / "edited.py", [*LOOP, "  x += i", " return x"]).f
    (tmp_path / "edited.py").write_text("\n".join([*LOOP, "  x -= i", " return x"]))
    assert ax.jit(f)(0) == 3


def test_a_debugger_keeps_its_trace_function_and_sees_the_variables():
    def f():
        total = 0
        for i in range(3):
            total += i
        return total

    seen = []

    def trace(frame, event, argument):
        if frame.f_code.co_name != "f" or frame.f_code.co_filename != __file__:
            return None
        if event == "line" and frame.f_lineno == f.__code__.co_firstlineno + 4:
            seen.append(frame.f_locals["total"])
        return trace

    old = sys.gettrace()
    with machine_code():
        sys.settrace(trace)
        try:
            result, kept = ax.jit(f)(), sys.gettrace()
        finally:
            sys.settrace(old)
    assert (result, kept, seen) == (3, trace, [3])


def test_a_function_that_was_made_under_jit_can_be_pickled():
    cloudpickle = pytest.importorskip("cloudpickle")

    def make(by):
        def f(a):
            total = 0.0
            for i, x in enumerate(a):
                while total < x * i:
                    total += by
            return total

        return f, f([1.0, 2.0, 3.0])

    with machine_code():
        f, want = ax.jit(make)(0.7)
    alike(pickle.loads(cloudpickle.dumps(f))([1.0, 2.0, 3.0]), want)
