"""The stand-ins for SciPy's interpolants. Their values and slopes are in the records."""

import numpy
import pytest
import scipy.interpolate as si

import arrayx as ax
from checks import close, differentiates

X = numpy.array([0.0, 0.7, 1.1, 2.0, 2.4])
Y = numpy.cos(3 * X)


class Doubled(si.interp1d):
    def _evaluate(self, x):
        return 2 * super()._evaluate(x)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda k: si.CubicSpline(X, k * Y).roots(), "CubicSpline.roots"),
        (lambda k: si.UnivariateSpline(X, k * Y), "UnivariateSpline with smoothing"),
        (lambda k: si.splrep(X, k * Y, w=X + 1), "splrep with w"),
        (lambda k: si.interpn([X], k * Y, [1.0], "pchip"), "method='pchip'"),
        (lambda k: si.BPoly([[1], [2]], [0, 1])(k), "BPoly"),
        (lambda k: si.KroghInterpolator(X, Y)(k), "KroghInterpolator"),
        (lambda k: si.PPoly.from_spline(si.make_interp_spline(X, k * Y)), "BSpline|from_spline"),
        (lambda k: Doubled(X, Y)(k), "with a Doubled"),
        (lambda k: setattr(si.interp1d(X, Y * k), "y", Y), "assigning to .*interp1d.y"),
    ],
)
def test_what_has_no_derivative_is_refused(call, named):
    with pytest.raises(TypeError, match=named):
        ax.grad(call)(0.7)


@pytest.mark.parametrize(
    "call",
    [
        lambda k: si.interp1d(X, k * Y)(3.0),
        lambda k: si.interp1d(X, Y)(5 * k),
        lambda k: si.CubicSpline(X[::-1], k * Y),
        lambda k: si.interpn([X], Y, [5 * k]),
    ],
)
def test_errors_are_scipys(call):
    with pytest.raises(ValueError) as expected:
        call(0.7)
    with pytest.raises(ValueError) as got:
        ax.grad(call)(0.7)
    assert str(got.value) == str(expected.value)


def test_a_stand_in_passes_for_scipys_object_and_outlives_the_transform():
    _, spline = ax.grad(lambda k: (k, si.CubicSpline(X, k * Y)), has_aux=True)(2.0)
    assert isinstance(spline, si.PPoly) and isinstance(spline, ax.scipy.interpolate.CubicSpline)
    close(spline(X), 2 * Y)


def test_a_table_of_constants_is_looked_up_under_every_transform():
    table = si.interp1d(X, Y, "cubic")
    slope = si.CubicSpline(X, Y).derivative()
    for slopes in (ax.vmap(ax.grad(lambda x: table(x))), ax.jit(ax.grad(lambda x: table(x).sum()))):
        close(slopes(X[1:4] + 0.1), slope(X[1:4] + 0.1))
    differentiates(lambda k: si.CubicSpline(k * X, Y)(1.0) + table(k))


def write_y(k):
    table = si.interp1d(X, k * Y)
    table.y[1] = k * k
    return table(0.8)


def assign_c(k):
    spline = si.make_interp_spline(X, k * Y)
    spline.c = k * spline.c
    return si.splev(0.8, spline.tck)


def stop_extrapolating(k):
    spline = si.CubicSpline(X, k * Y)
    spline.extrapolate = False
    return numpy.nansum(spline.derivative()([0.8, 9.0]))


def allow_points_outside(k):
    table = si.RegularGridInterpolator([X], k * Y)
    table.bounds_error, table.fill_value = False, k * k
    return table([0.8, 9.0]).sum()


def write_what_scipy_does_not_copy(k):
    y = k * Y
    tables = [
        si.interp1d(X, y, copy=False, assume_sorted=True),
        si.PPoly(y[:4].reshape(2, 2), X[:3]),
        si.BSpline(numpy.arange(7.0) - 1, y, 1),
        si.RegularGridInterpolator([X], y),
        si.RegularGridInterpolator([X], y, "slinear"),
        si.interp1d(X, y),
    ]
    y *= k
    return sum(table([0.8])[0] for table in tables)


def beside_a_gap(k):
    return si.interp1d(X, numpy.append(k * Y[:4], numpy.nan))(X[3]) + k


def with_a_single_point(k):
    grid = si.RegularGridInterpolator((X, [1.0]), k * Y[:, None])
    return grid([k, 1.0])[0] + si.interp1d([1.0], [k])(1.0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "program",
    [
        write_y,
        assign_c,
        stop_extrapolating,
        allow_points_outside,
        write_what_scipy_does_not_copy,
        beside_a_gap,
        with_a_single_point,
    ],
)
def test_a_stand_in_does_what_scipys_object_would(program):
    value, slope = ax.value_and_grad(program)(0.6)
    close(value, program(0.6))
    numpy.testing.assert_allclose(slope, (program(0.601) - program(0.599)) / 0.002, 1e-6)
