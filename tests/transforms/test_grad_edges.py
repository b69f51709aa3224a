"""Derivatives at zeros, ties, singular matrices, and in other dtypes."""

import itertools
import math

import numpy
import pytest

import arrayx as ax
from checks import check_gradient, close

pytestmark = [pytest.mark.portable, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


# Finite derivatives that other libraries turn into NaN


def test_where_ignores_the_branch_it_did_not_select():
    """Only the selected branch of where contributes to the gradient."""

    def f(x):
        return ax.sum(ax.where(x > 1.0, ax.sqrt(x), 3.0 * x))

    close(ax.grad(f)(ax.array([-4.0, 0.0, 0.5, 16.0])), [3.0, 3.0, 3.0, 0.125])


def test_squared_norm_at_an_exact_fit():
    """A least-squares loss written with norm has gradient zero where the residual is zero."""
    target = [2.0, -1.0, 0.5]

    def loss(x):
        return ax.linalg.norm(x - ax.array(target)) ** 2

    close(ax.grad(loss)(ax.array(target)), [0.0, 0.0, 0.0])


def test_repeated_derivatives_of_powers_at_zero():
    """Every derivative of a polynomial is finite at zero, with integer or float exponents."""

    def f(x):
        return 7.0 * x**0 + 5.0 * x**1.0 + 3.0 * x**2 + 2.0 * x**3.0

    for want in (5.0, 6.0, 12.0, 0.0):
        f = ax.grad(f)
        close(f(ax.array(0.0)), want)


def test_product_with_zero_entries():
    """The gradient of a product is the product of the other entries, zeros included."""
    rows = ax.array([[2.0, 3.0, 4.0], [5.0, 0.0, -2.0], [0.0, 7.0, 0.0]])
    got = ax.grad(lambda m: ax.sum(ax.prod(m, axis=1)))(rows)
    close(got, [[12.0, 8.0, 6.0], [0.0, -10.0, 0.0], [0.0, 0.0, 0.0]])


def test_one_singular_element_leaves_the_rest_of_the_jacobian_alone():
    """An output that does not depend on an input has derivative zero with respect to it."""
    defined = numpy.ones((3, 3), dtype=bool)
    defined[1, 1] = False
    want = numpy.diag([0.25, 0.0, 0.1])
    for jacobian in (ax.jacrev, ax.jacfwd):
        got = numpy.asarray(jacobian(ax.sqrt)(ax.array([4.0, 0.0, 25.0])))
        close(got[defined], want[defined])


# Ties and repeated indices


def test_tied_maxima_share_one_unit_of_gradient():
    """Tied entries may split the gradient in any way, but the shares add up to one."""
    x = numpy.array([[2.0, -1.0, 2.0, 2.0], [0.0, 0.0, -3.0, -5.0]])
    got = numpy.asarray(ax.grad(lambda m: ax.sum(ax.max(m, axis=1)))(ax.array(x)))
    close(got.sum(axis=1), [1.0, 1.0])
    assert (got >= 0).all()
    close(got[x < x.max(axis=1, keepdims=True)], [0.0, 0.0, 0.0])
    close(ax.grad(lambda t: ax.maximum(t, t) + ax.minimum(t, t))(ax.array(1.5)), 2.0)


def test_logaddexp_is_smooth_at_equal_arguments():
    """logaddexp has no kink where its arguments meet and does not overflow far from there."""
    slope = ax.grad(lambda t: ax.logaddexp(t, 2.0))
    close(slope(ax.array(2.0)), 0.5)
    close(ax.grad(slope)(ax.array(2.0)), 0.25)
    close(slope(ax.array(900.0)), 1.0)
    close(slope(ax.array(-900.0)), 0.0)


def test_repeated_index_assignment_credits_only_the_last_write():
    """With a repeated index the last value stays, and only that value gets a gradient."""

    def f(v):
        slots = ax.zeros(3)
        slots[ax.array([2, 0, 2, 2])] = v
        return ax.sum(slots * ax.array([10.0, 20.0, 30.0]))

    value, gradient = ax.value_and_grad(f)(ax.array([1.0, 2.0, 3.0, 4.0]))
    close(value, 140.0)
    close(gradient, [0.0, 10.0, 0.0, 30.0])


# Linear algebra and missing derivative rules


def test_leading_eigenvector_when_other_eigenvalues_repeat():
    """An eigenvector with its own eigenvalue is differentiable even if other eigenvalues tie."""

    def model(xp, m):
        _, vectors = xp.linalg.eigh((m + m.T) / 2.0)
        return xp.sum(vectors[:, -1] * xp.array([1.0, -2.0, 0.5, 3.0])) ** 2

    check_gradient(model, numpy.diag([2.0, 2.0, 6.0, 2.0]))


def test_determinant_of_a_singular_matrix():
    """The determinant is a polynomial, so its gradient exists at every rank."""
    for m in (
        [[1.0, 2.0, 3.0], [2.0, 4.0, 6.0], [0.0, 1.0, 5.0]],
        [[0.0, 1.0, 2.0], [0.0, 3.0, 1.0], [0.0, -1.0, 4.0]],
        numpy.ones((3, 3)),
    ):
        check_gradient(lambda xp, a: xp.linalg.det(a), m)


def test_determinant_of_a_matrix_that_is_singular_but_for_rounding():
    rng = numpy.random.default_rng(0)
    for _ in range(10):
        m = rng.normal(size=(3, 2)) @ rng.normal(size=(2, 3))
        cofactors = numpy.cross(m[[1, 2, 0]], m[[2, 0, 1]])
        close(ax.grad(ax.linalg.det)(ax.array(m)), cofactors)


def test_einsum_with_a_repeated_subscript():
    """einsum may take diagonals and traces of the operand being differentiated."""

    def model(xp, t):
        return xp.sum(xp.einsum("bii,i->b", t, xp.array([1.0, -2.0, 4.0])) ** 2)

    check_gradient(model, numpy.sin(numpy.arange(18.0)).reshape(2, 3, 3))


def test_interpolation_in_all_its_arguments():
    """interp is differentiable in the query points, the knots and the knot values."""

    def model(xp, p):
        return xp.sum(xp.interp(p[0], p[1], p[2]) ** 2)

    check_gradient(model, [[-1.0, 0.4, 1.9, 2.8], [0.0, 1.0, 2.5, 4.0], [1.0, -2.0, 0.5, 3.0]])


# Complex numbers and dtypes


def test_complex_gradient_points_uphill():
    """Subtracting a multiple of the gradient lowers a real loss of complex parameters."""
    target, z = numpy.array([1.0 - 2.0j, 0.5j]), numpy.array([-1.0 + 1.0j, 2.0 + 3.0j])
    got = ax.grad(lambda w: ax.sum(ax.abs(w - ax.array(target)) ** 2))(ax.array(z))
    close(got, 2.0 * (z - target))


def test_gradient_has_the_dtype_of_its_input():
    """A float32 parameter gets a float32 gradient, even when the data is float64."""
    w = ax.array([0.5, -1.0, 2.0], dtype=ax.float32)
    data = ax.array([1.0, 2.0, 3.0], dtype=ax.float64)
    for f, want in (
        (lambda v: ax.mean(0.5 * v**2), [0.5 / 3, -1.0 / 3, 2.0 / 3]),
        (lambda v: ax.sum(v * data), [1.0, 2.0, 3.0]),
    ):
        got = numpy.asarray(ax.grad(f)(w))
        close(got, want, rtol=1e-3)
        assert got.dtype == numpy.float32


def test_default_dtypes_and_promotion_are_numpys():
    """With no configuration, precision and promotion are those of NumPy 2."""
    close((ax.array([1.0]) + 2.0**-40) - 1.0, [2.0**-40], atol=0)
    assert int(ax.sum(ax.array([2**40, 1]))) == 2**40 + 1
    single = ax.ones(2, dtype=ax.float32)
    assert numpy.asarray(single * 0.1).dtype == numpy.float32
    assert numpy.asarray(single * ax.arange(2)).dtype == numpy.float64


# Further cases


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("derivative", [ax.jacrev, ax.jacfwd])
def test_rules_raise_no_warnings_and_keep_zeros(derivative):
    with ax.errstate(all="raise"):
        close(derivative(lambda x: ax.sqrt(x) ** 2)(0.0), 0.0)
        assert derivative(ax.sqrt)(0.0) == math.inf
        close(derivative(lambda x: ax.where(x > 0, ax.sqrt(abs(x)), x))(0.0), 1.0)
        close(derivative(lambda p: 0.0**p)(2.0), 0.0)


def test_hessians_at_an_exact_fit():
    design = numpy.array([[1.0, 2.0], [0.5, -1.0], [3.0, 1.0]])
    best = numpy.array([2.0, -1.0])
    for square in (
        lambda r: r**2,
        lambda r: r * r,
        lambda r: r**2.0,
        lambda r: abs(r + 1) ** 2 - 2 * r,
    ):
        for outer, inner in itertools.product((ax.jacfwd, ax.jacrev), repeat=2):
            loss = lambda p, square=square: square(design @ p - design @ best).sum()  # noqa: E731
            close(outer(inner(loss))(best), 2 * design.T @ design)


def test_second_derivative_of_a_singular_determinant():
    want = numpy.zeros((2, 2, 2, 2))
    want[0, 0, 1, 1] = want[1, 1, 0, 0] = 1
    want[0, 1, 1, 0] = want[1, 0, 0, 1] = -1
    for m in (numpy.zeros((2, 2)), numpy.ones((2, 2)), numpy.eye(2)):
        close(ax.hessian(ax.linalg.det)(m), want)


def test_unused_singular_values_may_repeat_or_vanish():
    def model(xp, m):
        u, s, vh = xp.linalg.svd(m)
        return s[0] * (u[:, 0] @ xp.arange(4.0)) * (vh[0] @ xp.array([1.0, -2.0, 0.5]))

    for rest in (1.0, 0.0):
        check_gradient(model, numpy.eye(4, 3) * [5.0, rest, rest])


def test_ties_share_equally():
    close(ax.grad(ax.max)(ax.array([1.0, 3.0, 3.0])), [0, 0.5, 0.5])
    close(ax.grad(lambda x: ax.maximum(x, 0.0))(0.0), 0.5)


@pytest.mark.parametrize("dtype", ["e", "f", "g", "F", ax.bfloat16])
def test_other_dtypes(dtype):
    x = ax.array([0.5, 2.0]).astype(dtype)
    gradient = ax.grad(lambda v: ax.sum(v * v + v[::-1]).real)(x)
    tangent = ax.jvp(lambda v: v * v, (x,), (x,))[1]
    assert gradient.dtype == tangent.dtype == x.dtype
    close(gradient.astype(complex), [2, 5])
    close(tangent.astype(complex), [0.5, 8])


def test_special_functions_at_their_awkward_points():
    close(ax.grad(ax.special.i1)(0.0), 0.5)
    close(ax.grad(ax.special.rgamma)(-1.0), -1.0)
    close(ax.grad(ax.special.log_ndtr)(-1e5), 1e5)
    close(ax.grad(ax.special.xlogy, 1)(0.0, 0.0), 0.0)
    close(ax.grad(ax.special.logsumexp)(ax.array([1e4, 1e4, -math.inf])), [0.5, 0.5, 0])
    close(ax.grad(ax.grad(ax.sinc))(0.0), -(math.pi**2) / 3)


@pytest.mark.parametrize(
    "dtype", ["e", "g", pytest.param(">f8", marks=pytest.mark.cpu_only), ax.bfloat16]
)
def test_elements_and_means_in_other_dtypes(dtype):
    x = ax.array([0.5, 2.0]).astype(dtype)
    for f, want in (
        (lambda v: v[0] * v[1], [2, 0.5]),
        (ax.mean, [0.5, 0.5]),
        (ax.median, [0.5, 0.5]),
        (lambda v: v.astype("f").sum().astype(v.dtype), [1, 1]),
    ):
        close(ax.grad(f)(x).astype(float), want)
        close(ax.jvp(f, (x,), (x,))[1].astype(float), x.astype(float) @ want)
        close(ax.vmap(f)(x[None]).astype(float), [float(f(x))])


def test_slopes_have_the_precision_of_the_result():
    byte, half = numpy.uint8(255), numpy.float16(0.1)
    for f in (
        lambda x, k: ax.special.xlogy(x, k),
        lambda x, k: ax.special.xlog1py(x, k),
        lambda x, k: x**k,
        lambda x, k: ax.special.gammainc(k, 100 * x),
        lambda x, k: ax.special.iv(k, 100 * x),
    ):
        for narrow in (byte, half):
            close(ax.grad(f)(2.0, narrow), ax.grad(f)(2.0, float(narrow)), rtol=1e-12, atol=0)


@pytest.mark.parametrize("f", [ax.arcsin, ax.arccos, ax.arccosh, ax.arctanh, lambda z: z**z])
@pytest.mark.parametrize("side", [0.0, -0.0])
@pytest.mark.parametrize("x", [2.0, -2.0, 0.5])
def test_slope_on_a_branch_cut_is_that_of_the_values_side(f, side, x):
    want = (f(complex(x + 1e-6, side)) - f(complex(x - 1e-6, side))) / 2e-6
    close(ax.grad(f, holomorphic=True)(complex(x, side)), want, rtol=1e-6)


def test_third_derivative_of_a_determinant():
    m = numpy.array([[1.0, 2.0, 0.0], [0.0, 1.0, 3.0], [4.0, 0.0, 1.0]])
    for a, b, c in itertools.product((ax.jacfwd, ax.jacrev), repeat=3):
        for start in (numpy.eye(3), numpy.diag([2.0, 1.0, 0.0])):
            close(a(b(c(lambda t, start=start: ax.linalg.det(start + t * m))))(0.0), 150)
        for start in (numpy.zeros((3, 3)), numpy.ones((3, 3)), numpy.diag([1.0, 1.0, 0.0])):
            got = a(b(c(lambda t, start=start: ax.linalg.det(start + t * m))))(0.0)
            assert not numpy.isfinite(got) or numpy.isclose(got, 150)


def test_an_unused_singular_matrix_leaves_slogdet_alone():
    stack = numpy.array([numpy.eye(2), numpy.zeros((2, 2))])
    for derivative in (ax.grad, ax.jacfwd):
        close(derivative(lambda m: ax.linalg.slogdet(m)[1][0])(stack), stack)
    assert not ax.isfinite(ax.grad(lambda m: ax.linalg.slogdet(m)[1])(stack[1])).any()


@pytest.mark.parametrize("values", [ax.linalg.eigvalsh, lambda m: ax.linalg.svdvals(m)[::-1]])
@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("outer", "inner"), [*itertools.product((ax.jacfwd, ax.jacrev), repeat=2)])
def test_second_derivatives_where_values_repeat(values, turned, outer, inner):
    """They are right if the loss leaves the repeated values out, and never finite but wrong."""
    turn = (
        numpy.linalg.qr(numpy.cos(numpy.arange(9.0) ** 2).reshape(3, 3))[0]
        if turned
        else numpy.eye(3)
    )
    start, step = turn @ numpy.diag([1.0, 1, 3]) @ turn.T, turn @ numpy.ones((3, 3)) @ turn.T
    close(outer(inner(lambda t: values(start + t * step)[-1]))(0.0), 2)
    got = outer(inner(lambda t: (values(start + t * step) ** 2).sum()))(0.0)
    assert not numpy.isfinite(got) or numpy.isclose(got, 18)


@pytest.mark.parametrize("q", [0.0, 0.5, 1.0])
def test_quantile_has_a_slope_at_whole_positions(q):
    close(ax.grad(lambda q: ax.quantile([1.0, 2.0, 3.0], q))(q), 2)
    close(ax.grad(lambda q: ax.nanquantile([1.0, math.nan, 2.0, 3.0], q))(q), 2)


def test_a_zero_leading_coefficient_keeps_its_derivative():
    close(ax.grad(lambda t: ax.polyval(ax.polymul([t, 1.0], [1.0, 1]), 2.0))(0.0), 6)
    close(ax.grad(lambda t: ax.poly1d(ax.array([t, 1.0]))(2.0))(0.0), 2)
    close(ax.grad(lambda t: ax.polyval(ax.polydiv([1.0, 0, t, 1], [1.0, 0, 1])[1], 2.0))(1.0), 2)
    assert ax.isnan(ax.grad(lambda t: ax.roots([t, 1.0, 2.0])[0])(0.0))
    close(ax.grad(lambda t: ax.roots([0.0, 1.0, t])[0])(2.0), -1)
