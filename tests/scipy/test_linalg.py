"""What the records of `scipy.linalg` do not show: transforms, errors, and large problems."""

import tracemalloc

import numpy
import pytest
import scipy.linalg as sl
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose

import arrayx as ax
from scipy_records.linalg import BANDS, EYE, JORDAN, LOWER, TALL, A, B, P, Q, V, hermitian, normal

slow = pytest.mark.slow


def total(tree):
    return sum(ax.sin(ax.real(leaf)).sum() for leaf in ax.tree.leaves(tree))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: sl.solve_banded((2, 1), BANDS + x, x * normal(5)),
        *(
            pytest.param(call, marks=slow)
            for call in [
                lambda x: sl.cho_solve_banded((sl.cholesky_banded(LOWER + x, 0, 1), 1), normal(5)),
                lambda x: sl.solve_toeplitz(P[0] + x, x * V),
                lambda x: sl.lu_solve(sl.lu_factor(P + x * B), V),
                lambda x: sl.sqrtm(JORDAN + x * hermitian(Q)),
                lambda x: sl.polar(TALL + x),
                lambda x: sl.solve_discrete_are(x * A, B + x, EYE / x, x * EYE),
                lambda x: sl.eigvals(A + x, Q - x),
                lambda x: sl.eigh_tridiagonal(x * V, [1, x])[1] ** 2,
                lambda x: sl.block_diag(sl.toeplitz([x, 1, x * x]), x),
            ]
        ),
    ],
)
def test_every_transform_works(call):
    def f(x):
        return total(call(x))

    h, points = 1e-4, numpy.array([0.7, 0.2])
    slopes = [(f(x + h) - f(x - h)) / (2 * h) for x in points]
    assert_allclose(ax.vmap(ax.grad(f))(points), slopes, 1e-5)
    assert_allclose(ax.grad(lambda xs: ax.vmap(f)(xs).sum())(points), slopes, 1e-5)
    assert_allclose(ax.jacfwd(lambda xs: f(xs[0]) + f(xs[1]))(points), slopes, 1e-5)
    assert_allclose(ax.jit(ax.grad(f))(0.7), slopes[0], 1e-5)
    assert_allclose(ax.hessian(f)(0.7), (f(0.7 + h) - 2 * f(0.7) + f(0.7 - h)) / h**2, 1e-4)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("solve_sylvester", lambda x: sl.solve_sylvester(x * P, -P, B)),
        ("solve_continuous_lyapunov", lambda x: sl.solve_continuous_lyapunov(x * (A - A.T), EYE)),
        ("solve_discrete_lyapunov", lambda x: sl.solve_discrete_lyapunov(x * JORDAN / 2, EYE)),
        ("logm", lambda x: sl.logm(numpy.diag([x, 1e-20]))),
        ("polar", lambda x: sl.polar(numpy.diag([x, x - 1]))),
        ("lu", lambda x: sl.lu(numpy.diag([x, x - 1, 1]))),
        ("ldl", lambda x: sl.ldl(numpy.diag([x, x - 1, 1]))),
        ("sqrtm", lambda x: sl.sqrtm(numpy.diag([x, x - 1]))),
        ("eigh_tridiagonal", lambda x: sl.eigh_tridiagonal([x, 1, 2], [x - 1, 0])),
    ],
)
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning", "ignore:The logm input")
def test_a_singular_point_is_an_error(name, call):
    with pytest.raises(LinAlgError, match=rf"scipy\.linalg\.{name}\b"):
        ax.grad(lambda x: total(call(x)))(1.0)


@slow
def test_a_wrong_solution_of_a_riccati_equation_has_no_gradient(monkeypatch):
    solve = sl.solve_continuous_are
    monkeypatch.setattr(sl, "solve_continuous_are", lambda *a, **k: 1.01 * solve(*a, **k))
    with pytest.raises(RuntimeError, match="solve_continuous_are did not solve"):
        ax.grad(lambda x: solve(x * A, B, EYE, EYE, EYE).sum())(1.0)


@slow
@pytest.mark.parametrize(
    "call",
    [
        lambda x: sl.solve_banded((1, 1), x * BANDS, normal(5)),
        lambda x: sl.solve_banded((2, 1), 0 * x * BANDS, normal(5)),
        lambda x: sl.solveh_banded(-x * LOWER, normal(5), lower=True),
        lambda x: sl.cholesky_banded(-x * LOWER, lower=True),
        lambda x: sl.cho_solve_banded((x * LOWER, True), V),
        lambda x: sl.solve_circulant([x, -x], [1, 2]),
        lambda x: sl.solve_toeplitz(x * V, [1, 2]),
        lambda x: sl.lu_solve(sl.lu_factor(x * A), normal(5)),
        lambda x: sl.lstsq(x * TALL, V),
        lambda x: sl.rq(x * A, mode="reduced"),
        lambda x: sl.eigh(x * A, subset_by_index=(0, 3)),
        lambda x: sl.eigh(x * TALL),
        lambda x: sl.solve_continuous_are(x * A, B, A, EYE),
        lambda x: sl.companion([0 * x, 1, 2]),
        lambda x: sl.leslie(x * V, V),
    ],
)
def test_bad_input_gets_scipys_error(call):
    with pytest.raises(ValueError) as expected:
        call(0.7)
    with pytest.raises(expected.type) as got:
        ax.grad(lambda x: total(call(x)))(0.7)
    assert "derivative" not in str(got.value)


@slow
def test_lu_has_a_derivative_where_only_the_last_pivot_is_zero():
    with pytest.warns(sl.LinAlgWarning):
        slope = ax.grad(lambda x: sl.lu_factor([[2, 4], [1, x]])[0].diagonal().prod())(2.0)
    assert slope == 2


@slow
def test_the_logarithm_has_all_its_digits():
    a = sl.expm(3 * hermitian(A)) / 1000
    assert_allclose(ax.grad(lambda a: ax.trace(sl.logm(a)))(JORDAN), sl.inv(JORDAN).T, atol=1e-14)
    assert_allclose(ax.jvp(sl.logm, (a,), (a,))[1], EYE, atol=1e-10)


@slow
def test_a_whole_power_of_integers_has_a_derivative_by_the_exponent():
    slope = ax.grad(lambda t: sl.fractional_matrix_power([[2, 1], [0, 3]], t)[1, 1])(1.0)
    assert_allclose(slope, 3 * numpy.log(3))


@slow
def test_long_bands_are_not_made_dense():
    size = 5000

    def loss(k):
        bands = numpy.outer([2, -1], numpy.ones(size)) + k * numpy.c_[[1, 0]]
        _, vectors = sl.eigh_tridiagonal(bands[0], bands[1, 1:], select="i", select_range=(0, 0))
        return sl.solveh_banded(bands, vectors, lower=True).T @ vectors[:, 0]

    tracemalloc.start()
    slope = ax.grad(lambda k: loss(k)[0])(0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(slope, -1 / (2.5 - 2 * numpy.cos(numpy.pi / (size + 1))) ** 2)
    assert peak < size**2  # an eighth of one dense matrix


@slow
@pytest.mark.filterwarnings("ignore::arrayx.FallbackWarning")
def test_a_result_stays_on_its_device():
    import arrayx.scipy.linalg

    x = arrayx.scipy.linalg.solve_sylvester(ax.asarray(P, device="pretend"), Q, B)
    assert str(x.device) == "pretend:0"
    assert_allclose(x.to_device("cpu"), sl.solve_sylvester(P, Q, B))
