"""Programs for data cleaning and inference give NumPy's results, also under the transforms."""

import functools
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
    source = path.read_text(encoding="utf-8")
    assert source.count("import numpy as np") == 1
    source = source.replace("import numpy as np", f"import {library} as np")
    module = types.ModuleType(name)
    exec(compile(source, path, "exec"), vars(module))
    return module


def calibration(library):
    program = load("cleaning", library)
    parameters, values, group = program.problem()
    return lambda x: program.calibration_loss(x, values, group), parameters


def calibration_by_readings(library):
    program = load("cleaning", library)
    parameters, values, group = program.problem()

    def loss(first_rows):
        readings = program.np.vstack([first_rows, values[4:]])
        return program.calibration_loss(parameters, readings, group)

    return loss, values[:4]


def posterior(library):
    program = load("inference", library)
    design, counts, _ = program.simulate()
    return lambda x: program.log_posterior(x, design, counts), program.np.array([0.7, 0.4, -0.2])


def wald_by_scales(library):
    program = load("inference", library)
    design, counts, _ = program.simulate()

    def total(scales):
        return program.wald_table(*program.fit_poisson(design * scales, counts, 2)).sum()

    return total, program.np.array([1.0, 0.9, 1.2])


def mixture_by_point(library):
    program = load("inference", library)
    points = program.simulate()[2]
    return lambda x: program.fit_mixture(program.np.vstack([x, points[1:]]), 2)[0], points[0]


each_loss = pytest.mark.parametrize(
    "build", [calibration, calibration_by_readings, posterior, wald_by_scales, mixture_by_point]
)


@pytest.mark.parametrize("name", ["cleaning", "inference"])
def test_results(name):
    got, want = load(name, "arrayx").main(), load(name, "numpy").main()
    assert got.keys() == want.keys()
    for key in want:
        ours, theirs = numpy.asarray(got[key]), numpy.asarray(want[key])
        if theirs.dtype.kind == "f":
            numpy.testing.assert_allclose(ours, theirs, rtol=1e-9, err_msg=key, strict=True)
        else:
            numpy.testing.assert_array_equal(ours, theirs, err_msg=key, strict=True)


@each_loss
def test_first_derivatives(build):
    (ours, x), (theirs, start) = build("arrayx"), build("numpy")
    want = differences(theirs, start)
    value, gradient = ax.value_and_grad(ours)(x)
    close(value, theirs(start))
    close(gradient, want, rtol=1e-5, atol=1e-8)
    close(ax.jvp(ours, (x,), (ax.ones_like(x),))[1], want.sum(), rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("build", [calibration, posterior, mixture_by_point])
def test_hessian(build):
    (ours, x), (theirs, start) = build("arrayx"), build("numpy")
    step, direction = 1e-4, numpy.cos(numpy.arange(start.size))
    ahead, behind = (differences(theirs, start + h * direction, step) for h in (step, -step))
    close(ax.hessian(ours)(x) @ direction, (ahead - behind) / (2 * step), rtol=1e-4, atol=1e-6)


@each_loss
def test_vmap(build):
    (ours, _), (theirs, start) = build("arrayx"), build("numpy")
    batch = numpy.stack([start, 1.1 * start])
    close(ax.vmap(ours)(ax.array(batch)), [theirs(x) for x in batch])


@each_loss
def test_jit(build, compiling):
    (ours, x), (theirs, start) = build("arrayx"), build("numpy")
    close(ax.jit(ours)(x), theirs(start))
