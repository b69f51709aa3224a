"""Comparisons with NumPy that the tests share."""

import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy
import pytest

import arrayx as ax
import simulators

NUMPY = numpy.lib.NumpyVersion(numpy.__version__)


def same(got, want):
    """The same kind of object, dtype, shape and values."""
    if isinstance(want, tuple | list):
        assert isinstance(got, tuple | list) and len(got) == len(want)
        for pair in zip(got, want, strict=True):
            same(*pair)
        return
    assert type(got) is (ax.ndarray if type(want) is numpy.ndarray else type(want))
    numpy.testing.assert_array_equal(numpy.asarray(got), want, strict=True)


def close(got, want, rtol=1e-7, atol=1e-9):
    got, want = numpy.asarray(got), numpy.asarray(want)
    assert got.shape == want.shape
    numpy.testing.assert_allclose(got, want, rtol=rtol, atol=atol, equal_nan=False)


def outcome(function, *args):
    """The result or the type of the exception, and the categories of the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args)
        except Exception as error:
            result = type(error)
    return result, {warning.category for warning in caught}


def agrees(expression, **arrays):
    """Evaluate in both libraries, each on its own copy of the arrays, and compare everything."""
    results = []
    for np in (ax, numpy):
        scope = {name: np.asarray(array.copy("K")) for name, array in arrays.items()}
        results.append((*outcome(eval, expression, {"np": np, **scope}), scope))
    (got, got_warnings, ours), (want, want_warnings, theirs) = results
    assert got_warnings == want_warnings
    if isinstance(want, type):
        assert got is want
    else:
        same(got, want)
    if type(want) is numpy.ndarray:
        for flag in ("C", "F", "W"):
            assert got.flags[flag] == want.flags[flag], flag
        for name in arrays:
            assert ax.shares_memory(got, ours[name]) == numpy.shares_memory(want, theirs[name])
    for name in arrays:
        same(ours[name], theirs[name])


def run_python(code, *, env=None):
    """The output of some code, run in a new interpreter."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def differences(f, x, h=1e-6):
    """Central-difference gradient of a real-valued function of a NumPy array."""
    out = numpy.zeros_like(x)
    for index in numpy.ndindex(x.shape):
        for unit in (1.0, 1j) if numpy.iscomplexobj(x) else (1.0,):
            up, down = x.copy(), x.copy()
            up[index] += h * unit
            down[index] -= h * unit
            out[index] += unit * (f(up) - f(down)) / (2 * h)
    return out


def check_gradient(model, x):
    """The value, the reverse-mode gradient and a forward-mode slope all match NumPy."""
    x = numpy.array(x)
    want = differences(lambda v: model(numpy, v), x)

    value, gradient = ax.value_and_grad(lambda v: model(ax, v))(ax.array(x))
    close(value, model(numpy, x.copy()))
    close(gradient, want, rtol=1e-6, atol=1e-6)

    angles = 1.0 + numpy.arange(x.size).reshape(x.shape)
    direction = numpy.exp(1j * angles) if numpy.iscomplexobj(x) else numpy.cos(angles)
    _, slope = ax.jvp(lambda v: model(ax, v), (ax.array(x),), (ax.array(direction),))
    close(slope, numpy.vdot(want, direction).real, rtol=1e-6, atol=1e-6)


def right_or_refused(compute, want):
    """The right answer and a clear error are both acceptable. A wrong answer is not."""
    try:
        got = compute()
    except (TypeError, ValueError, RuntimeError) as error:
        assert str(error), "a refusal must say why"
        return
    close(got, want)


def run_simulated(kind, code, variables=None, status=0, **options):
    """The output of some code, run in a new interpreter that has two simulated devices."""
    done = subprocess.run(
        [sys.executable, "-c", f"import numpy, pytest, arrayx as ax\n{textwrap.dedent(code)}"],
        env=simulators.environment(kind, **options) | (variables or {}),
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == status, done.stderr
    assert status or not done.stderr
    return (done.stderr if status else done.stdout).strip()


def each_function(name, *functions):
    """Parametrises a test over lambdas, each known by its line."""
    return pytest.mark.parametrize(
        name, functions, ids=lambda function: f"line{function.__code__.co_firstlineno}"
    )


def differentiates(f, at=0.7):
    """A function of one number has, in both modes, the value and slope that it has on its own."""
    value, slope = f(at), (f(at + 1e-5) - f(at - 1e-5)) / 2e-5
    for got in (ax.value_and_grad(f)(at), ax.jvp(f, (at,), (1.0,))):
        close(got[0], value, rtol=1e-10)
        close(got[1], slope, rtol=1e-6, atol=1e-7)
