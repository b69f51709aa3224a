"""Idioms of data analysis keep NumPy's meaning on tracked arrays and on devices."""

import numbers
from fractions import Fraction

import numpy
import pytest

import arrayx as ax
from checks import check_gradient, close, outcome, same

DEVICE = "pretend:0"
V = numpy.random.default_rng(1).normal(size=6)

pytestmark = pytest.mark.usefixtures("quiet_fallback")


def evaluate(expression, np, v):
    names = {
        "names": np.array(list("abacba")),
        "days": np.arange("2024-01-01", "2024-01-07", dtype="M8[D]"),
        "table": np.array([(k, k / 2) for k in range(6)], [("k", int), ("x", float)]),
        "group": np.array([0, 1, 1, 3, 2, 0]),
    }
    return eval(expression, {"np": np, "v": v, "m": v.reshape(2, 3), **names})


def on_device(expression):
    with ax.default_device(DEVICE):
        return evaluate(expression, ax, ax.array(V))


def differentiated(expression):
    def run(v):
        return v.sum(), ax.stop_gradient(evaluate(expression, ax, v))

    return ax.grad(run, has_aux=True)(ax.array(V))[1]


def mapped(expression):
    return ax.vmap(lambda v: evaluate(expression, ax, v))(ax.array([V, V]))[1]


def check(run, expression, tolerance=1e-12):
    want, _ = outcome(evaluate, expression, numpy, V.copy())
    if isinstance(want, type):
        with pytest.raises(want):
            run(expression)
    else:
        got = numpy.asarray(run(expression))
        numpy.testing.assert_allclose(got, want, rtol=tolerance, strict=True)


everywhere = pytest.mark.parametrize("run", [on_device, differentiated, mapped])


@everywhere
@pytest.mark.parametrize(
    "expression",
    [
        "np.stack([v == 'a', v != 'a', v == names, names != v, v == days[0]])",
        "np.array([v[0] == 'a', v[0] in ['a', None]])",
        "v < 'a'",
        "(v > 0) ** 2",
        "(v[0] > 0) ** 2",
        "np.abs(np.corrcoef([v * k for k in (1, 3, 7, -11, 0.3, 1.1, 13)])) <= 1",
        "np.corrcoef(m + 1j * m**2)",
        "np.cov(m, fweights=[1, 2, 1], aweights=abs(m[0]))",
        "np.cov(m[:1], rowvar=False, ddof=0)",
        "np.cov(m, fweights=[1, 2.5, 1])",
        "np.cov(m, aweights=[1, -2, 3])",
        "np.cov(m, aweights=[1, 2])",
        "np.cov(m, aweights=[0, 0, 0])",
        "np.cov(m, ddof=0.5)",
        "np.histogram(v, 3, np.array([-1.0, 1.0]))[0]",
        "np.histogram2d(v, v**2, 2, np.array([[-2, 2], [0, 3]]))[0]",
        "np.histogram(v, [1, 0, 2])",
        "np.histogram(v, 'auto', weights=v)",
        "np.histogram(m, weights=m.T)",
        "np.linalg.cond(np.stack([m[:, :2], 0 * m[:, :2]]))",
        "np.linalg.cond(np.stack([m[:, :2], 0 * m[:, :2]]), 1)",
        "np.linalg.cond(m, -2)",
    ],
)
def test_results_and_refusals(run, expression):
    check(run, expression)


@everywhere
@pytest.mark.parametrize(
    "expression",
    [
        "np.percentile(np.repeat(v, 5), np.arange(101))",
        "np.nanquantile(np.r_[v, v, np.nan], np.linspace(0, 1, 41))",
        "np.quantile((v > 0) + 2**60, [0.1, 0.9], method='lower') - 2**60",
        "np.median(m, 0)",
        "np.partition(np.tile(v, 9), 20)",
    ],
)
def test_order_statistics_are_exact(run, expression):
    if run is on_device and "partition" in expression:
        expression += "[20]"  # a device sorts both sides
    check(run, expression, tolerance=0)


def test_rounding_does_not_flatten_a_correlation():
    check_gradient(lambda np, v: np.corrcoef(v.reshape(3, 2).T, v[:3] ** 3).sum(), V)


@pytest.mark.parametrize(
    "expression",
    [
        "v[names == 'a']",
        "v * np.unique(names, return_inverse=True)[1]",
        "v * np.strings.str_len(names)",
        "v * ((days - days[0]) / np.timedelta64(1, 'D'))",
        "v * days.view('i8')",
        "v * np.arange(6).astype('>f8')",
        "v * table['x']",
        "np.stack([v, -table['x'], 2 - table['x'], table['x'] ** 2, np.exp(table['x'])])",
        "table['x'][group] + v",
        "table['x'].__iadd__(v) + table['x']",
        "table['x'].__setitem__(v > 0, 7) or table['x'].copy()",
        "np.array(list(zip(group, v)), table.dtype)['x'] * v",
        "np.isin(group, [1, None])",
        "np.lexsort((v, list('abacba')))",
    ],
)
def test_numbers_from_text_dates_and_records_meet_the_default_device(expression):
    check(on_device, expression)
    assert on_device(expression).device == DEVICE


@pytest.mark.parametrize(
    "expression",
    [
        "(v * table['x']).sum()",
        "table['x'] @ v",
        "np.dot(v, table['x'])",
        "v[table['k']] @ table['x']",
    ],
)
def test_a_field_is_a_constant_on_the_default_device(expression):
    with ax.default_device(DEVICE):
        slope = ax.grad(lambda v: evaluate(expression, ax, v))(ax.array(V))
    close(slope, numpy.arange(6) / 2)


def test_a_field_can_be_differentiated_on_the_default_device():
    def doubled_in_place(x):
        x *= 2
        return ax.sum(x * x * ax.arange(3))

    with ax.default_device(DEVICE):
        field = ax.ones(3, "f8,i4")["f0"]
        close(ax.grad(doubled_in_place)(field), [0, 8, 16])
    close(field, [2, 2, 2])


def test_numbers_that_were_put_on_the_cpu_stay_there():
    field = ax.zeros(6, "f8,f8")["f0"]
    with pytest.raises(ValueError, match="different devices"):
        field + ax.array(V, device=DEVICE)
    with ax.default_device(DEVICE):
        doubled = 2 * ax.array(V, device="cpu")
        with pytest.raises(ValueError, match="different devices"):
            doubled + ax.array(V)
    same(doubled, 2 * V)


@pytest.mark.parametrize(
    "expression",
    [
        "np.digitize(v, [-1, 0.5, v[0] + 1])",
        "np.digitize(group, [3, 1, 1, 0])",
        "np.digitize(group, [3, 1, 0], right=True)",
        "np.digitize(v, [1, 0, 3])",
        "np.nanargmax(np.where(m > 0.8, np.nan, m), 1)",
        "np.nanargmin(np.where(m < 0, np.nan, m), keepdims=True)",
        "np.nanargmax(v * np.nan)",
    ],
)
def test_positions_on_a_device(expression):
    check(on_device, expression)


def test_scalars_have_numpys_place_among_the_numbers():
    towers = (numbers.Number, numbers.Complex, numbers.Real, numbers.Integral)
    for dtype in "?BlfdD":
        ours, theirs = ax.ones(2, dtype, device=DEVICE)[0], numpy.ones(2, dtype)[0]
        assert [isinstance(ours, kind) for kind in towers] == [
            isinstance(theirs, kind) for kind in towers
        ]
    assert Fraction(ax.arange(3, device=DEVICE)[2], 6) == Fraction(1, 3)
    assert ax.grad(lambda x: x * isinstance(x * x, numbers.Real))(2.0) == 1
    assert ax.jit(lambda x: isinstance((x * x).sum(), numbers.Real))(ax.ones(1 << 18))
