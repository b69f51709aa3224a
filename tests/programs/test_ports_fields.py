"""Programs from signal processing, simulation and imaging, on NumPy and then on arrayx."""

import functools
import sys
import types

import numpy
import pytest

import arrayx as ax
from checks import close, differences
from folders import SUPPORT

pytestmark = pytest.mark.portable


@functools.cache
def load(name, library):
    path = SUPPORT / "ports" / f"{name}.py"
    source = path.read_text()
    assert source.count("import numpy as np") == 1
    module = types.ModuleType(f"{name}_on_{library}")
    sys.modules[module.__name__] = module  # dataclasses look there
    code = compile(source.replace("import numpy as np", f"import {library} as np"), path, "exec")
    exec(code, vars(module))
    assert module.np.__name__ == library
    return module


@pytest.fixture(params=["signals", "simulation", "imaging"])
def programs(request):
    return load(request.param, "arrayx"), load(request.param, "numpy")


def same_results(got, want):
    assert got.keys() == want.keys()
    for name in want:
        numpy.testing.assert_allclose(
            numpy.asarray(got[name]), want[name], 1e-7, 1e-9, err_msg=name, strict=True
        )


def test_results(programs):
    ours, theirs = programs
    same_results(ours.main(), theirs.main())


def test_gradients(programs):
    ours, theirs = programs
    p, x = theirs.parameters(), theirs.start()
    value, (by_p, by_x) = ax.value_and_grad(ours.objective, (0, 1))(ours.parameters(), ours.start())
    close(value, theirs.objective(p, x))
    close(by_p, differences(lambda p: theirs.objective(p, x), p), 1e-5, 1e-7)

    direction = numpy.random.default_rng(0).standard_normal(x.shape)
    want = differences(lambda t: theirs.objective(p, x + t * direction), numpy.zeros(()), h=1e-7)
    close(numpy.vdot(numpy.asarray(by_x), direction), want, 1e-5, 1e-7)
    close(
        ax.jvp(lambda x: ours.objective(ax.asarray(p), x), (x,), (direction,))[1], want, 1e-5, 1e-7
    )


def test_hessian(programs):
    ours, theirs = programs
    p, x = theirs.parameters(), theirs.start()

    def slope(q, axis):
        step = 1e-5 * numpy.eye(3)[axis]
        return (theirs.objective(q + step, x) - theirs.objective(q - step, x)) / 2e-5

    want = [differences(functools.partial(slope, axis=axis), p, h=1e-5) for axis in range(3)]
    close(ax.hessian(ours.objective)(ours.parameters(), ours.start()), want, 1e-4, 1e-4)


def test_vmap(programs):
    ours, theirs = programs
    p, x = theirs.parameters(), theirs.start()
    ps, xs = numpy.stack([p, 1.1 * p]), numpy.stack([x, x[::-1]])
    close(ax.vmap(ours.objective)(ps, xs), list(map(theirs.objective, ps, xs)))


def test_jit(programs, monkeypatch):
    monkeypatch.setenv("ARRAYX_JIT", "interpret")  # so that small arrays are deferred too
    ours, theirs = programs
    same_results(ax.jit(ours.main)(), theirs.main())
    p, x = theirs.parameters(), theirs.start()
    gradient = ax.jit(ax.grad(ours.objective))(ours.parameters(), ours.start())
    close(gradient, differences(lambda p: theirs.objective(p, x), p), 1e-5, 1e-7)
