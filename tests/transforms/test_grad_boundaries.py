"""Tracked values meeting Python, NumPy and SciPy."""

import copy
import math
import numbers
import pickle
from collections import abc

import numpy
import pytest

import arrayx as ax
from checks import check_gradient, close, differences, each_function, right_or_refused

pytestmark = [pytest.mark.portable, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


# Building arrays from traced values, and leaving the library


def test_array_built_from_traced_scalars():
    """array and asarray accept nested lists that mix traced values with plain numbers."""

    def model(xp, p):
        c, s = xp.cos(p[0]), xp.sin(p[0])
        move = xp.array([[c, -s, p[1]], [s, c, 0], [0, 0, 1]])
        return xp.sum((move @ xp.asarray([p[2], 2.0, 1])) ** 3)

    check_gradient(model, [0.4, -1.0, 0.7])


def test_python_floats_never_drop_a_gradient_silently():
    """Passing a traced value through float, item or math gives the full gradient or an error."""
    x = ax.array(0.8)
    close(ax.grad(lambda t: t * t)(x), 1.6)
    right_or_refused(lambda: ax.grad(lambda t: t * float(t))(x), 1.6)
    right_or_refused(lambda: ax.grad(lambda t: t + math.exp(t))(x), 1.0 + math.exp(0.8))
    right_or_refused(lambda: ax.grad(lambda t: t * t.item())(x), 1.6)


# Living with Python, NumPy and SciPy


@pytest.mark.cpu_only
@pytest.mark.filterwarnings("ignore::DeprecationWarning:scipy")
def test_scipy_minimize_takes_transformed_functions_directly():
    """Transformed functions accept NumPy arrays and their results go straight into SciPy."""
    optimize = pytest.importorskip("scipy.optimize")

    def loss(p):
        return ax.sum(ax.cosh(p - ax.array([1.0, -2.0, 0.5])))

    both = ax.value_and_grad(loss)
    for options in ({"method": "L-BFGS-B"}, {"method": "trust-exact", "hess": ax.hessian(loss)}):
        result = optimize.minimize(both, numpy.zeros(3), jac=True, **options)
        close(result.x, [1.0, -2.0, 0.5], atol=1e-3)


def test_copies_and_pickles_are_independent_arrays_of_the_same_type():
    """copy, deepcopy and pickle keep the type, dtype and values, and share nothing."""
    a = ax.arange(6, dtype=ax.float32).reshape(2, 3).T
    for clone in (copy.copy(a), copy.deepcopy(a), pickle.loads(pickle.dumps(a))):
        assert type(clone) is type(a) and isinstance(clone, ax.ndarray)
        assert clone.dtype == a.dtype
        close(clone, a)
        clone += 1
        close(a, [[0, 3], [1, 4], [2, 5]])
    close(ax.grad(lambda x: ax.sum(copy.deepcopy(x) * x))(ax.array([1.0, 2.0])), [2.0, 4.0])


def test_elements_behave_like_numbers():
    """An element is a snapshot of one number: it can be hashed and used as a key."""
    labels = ax.array([7, 2, 7, 7, 2, 9])
    counts = dict(zip(*ax.unique(labels, return_counts=True), strict=True))
    assert counts[7] == 3 and counts[2] == 2 and counts[labels[5]] == 1
    labels[0], labels[1] = labels[1], labels[0]
    close(labels, [2, 7, 7, 7, 2, 9])


def test_out_of_range_index_raises():
    """Reading past the end raises IndexError, with or without grad."""
    a = ax.arange(6.0).reshape(2, 3)
    for key in (2, (0, -4), ax.array([0, 5])):
        with pytest.raises(IndexError):
            a[key]
        with pytest.raises(IndexError):
            ax.grad(lambda m, key=key: ax.sum(m[key]))(a)


def test_gradients_can_be_updated_in_place_independently():
    """Each returned gradient is a writable array that shares memory with no other."""
    ga, gb = ax.grad(lambda a, b: ax.sum(a + b), argnums=(0, 1))(ax.zeros(3), ax.ones(3))
    ga *= 0.5
    close(gb, [1.0, 1.0, 1.0])
    gb[0] = 9.0
    close(ga, [0.5, 0.5, 0.5])
    close(gb, [9.0, 1.0, 1.0])


# Code that knows only NumPy


def test_plain_numpy_code_differentiates():
    from scipy import special

    def model(_, x):
        y = numpy.zeros_like(x)
        y[1:] = numpy.diff(numpy.sort(x))
        z = numpy.linalg.solve(numpy.eye(3) + numpy.outer(x, x), numpy.sin(y) + special.erf(x))
        return numpy.add.reduce(numpy.float64(2) * z) + numpy.polynomial.polynomial.polyval(
            x[0], [1, 2, 3]
        )

    check_gradient(model, [0.4, -1.0, 0.7])


def joined_and_mapped(xp, x):
    return [
        xp.r_[0.0, x, 1:3, x[0]],
        xp.r_["1,2,0", x, x],
        xp.c_[x, [1, 2, 3]],
        xp.vectorize(lambda e, n: e**n if e > 0 else -e)(x, [[2], [3]]),
        *xp.vectorize(lambda e, k: (e * k[0], e), excluded={"k"})(x, k=x),
        xp.vectorize(lambda u, v: u @ v * u, signature="(n),(n)->(n)")(xp.outer(x, x), x),
        xp.vectorize(abs, otypes="f")(x[:0]),
    ]


def beyond_the_real_domain(xp, x):
    results = [
        getattr(xp.emath, name)(2 * x + 0.1)
        for name in xp.emath.__all__
        if name not in ("logn", "power")
    ]
    results += [xp.emath.logn(x[0], x), xp.emath.power(x, x[0])]
    return [result.real + result.imag for result in results]


def series(xp, x):
    p = xp.polynomial
    results = [p.polynomial.polyvalfromroots(x, x[::-1] + 1), p.chebyshev.chebweight(x / 2)]
    for kind in (p.Polynomial, p.Chebyshev, p.Legendre, p.Laguerre, p.Hermite, p.HermiteE):
        results += [kind([1, 2, 3], [0, 4])(x), kind(x)([0.5, 2]), kind(x).deriv()(x[0])]
    for module, prefix in ((p.polynomial, "poly"), (p.chebyshev, "cheb"), (p.legendre, "leg")):
        val, val2d, grid2d, vander = (
            getattr(module, prefix + name) for name in ("val", "val2d", "grid2d", "vander")
        )
        table = xp.outer(x, x)
        results += [val([1, 2], x), val2d(x, x, table), grid2d(x, [1, 2], table), vander(x, 3)]
    return results


@pytest.mark.parametrize("make", [joined_and_mapped, beyond_the_real_domain, series])
def test_functions_without_rows_differentiate_and_batch(make):
    def model(xp, x):
        return sum(xp.sum(xp.sin(part)) for part in make(xp, x))

    x = numpy.array([0.4, -1.0, 0.7])
    check_gradient(model, x)
    close(
        ax.vmap(lambda v: model(ax, v))(numpy.stack([x, x / 2])),
        [model(numpy, x), model(numpy, x / 2)],
    )


def test_series_mix_with_numpys():
    ours, numpys = ax.polynomial.Chebyshev([1, 2]), numpy.polynomial.Chebyshev([1, 2])
    assert ours == numpys == pickle.loads(pickle.dumps(ours)) and repr(ours) == repr(numpys)
    assert ours + numpys == numpys + ours == 2 * ours == ours * 2
    assert not isinstance(1, type(ours)) and not isinstance(1, type(numpys))
    assert isinstance(numpys, ax.polynomial.chebyshev.Chebyshev)


UNROUTED = """numpy.asarray(x) x.tolist() float(x[0]) numpy.array([x[0],x[1]]) ax.float32(x[0])
math.sin(x[0])""".split()


@pytest.mark.parametrize(
    "leave",
    [
        # With no source, these are not routed.
        *(eval(f"lambda x: {call}") for call in UNROUTED),
        pytest.param(memoryview, marks=pytest.mark.cpu_only),
        lambda x: numpy.from_dlpack(x, device="cpu"),
        pickle.dumps,
        lambda x: ax.random.default_rng(0).poisson(x),
        lambda x: ax.ma.cov(x),
        lambda x: numpy.frompyfunc(math.sin, 1, 1)(x),
        lambda x: ax.fromiter(x, float),
        lambda x: ax.polynomial.polynomial.polymul(x, x),
    ],
)
def test_leaving_with_a_derivative_is_refused(leave):
    with pytest.raises(TypeError, match="stop_gradient"):
        ax.grad(lambda x: (leave(x), x.sum())[1])(ax.ones(2))
    ax.grad(lambda x: (leave(ax.stop_gradient(x)), x.sum())[1])(ax.ones(2))


def test_looking_is_always_allowed():
    def f(x):
        assert (str(x), f"{x[0]:.1f}", int(x[1]), numpy.shape(x)) == ("[1.5 2.5]", "1.5", 2, (2,))
        assert float(ax.floor(x[0])) == 1 and (x > 2).tolist() == [False, True]
        assert ax.isscalar(x[0]) and not ax.isscalar(x)
        return x[x.argmax()] if x.sum() > 0 else x[0]

    close(ax.grad(f)(ax.array([1.5, 2.5])), [0, 1])


def test_stop_gradient_is_a_snapshot():
    def f(x):
        frozen = ax.stop_gradient({"x": x})["x"]
        x *= 3
        return ax.sum(frozen * x)

    close(ax.grad(f)(ax.array([1.0, 2.0])), [3, 6])
    close(
        ax.grad(lambda x: ax.vmap(lambda v: v * ax.stop_gradient(v))(x).sum())(ax.arange(3.0)),
        [0, 1, 2],
    )


@pytest.mark.cpu_only
def test_gradient_across_devices():
    def f(x):
        moved = x.to_device("pretend:0")[::-1]
        return (moved * moved * [1, 2]).to_device("cpu").sum()

    gradient = ax.grad(f)(ax.array([1.0, 2.0]))
    assert gradient.device == "cpu" and gradient.tolist() == [4, 4]


def test_thin_slice_needs_no_host(no_fallback):
    def f(a):
        b = a + a
        b[::-1, 0] = a[0]
        return (b @ a.T[::-1]).sum()

    start = numpy.array([[1.0, 2.0], [3.0, 5.0]])
    close(ax.grad(f)(ax.asarray(start, device="pretend:0")), differences(f, start), rtol=1e-6)


def test_the_first_nan_is_named():
    def forward(x):
        return ax.log(x - 2)

    def backward(x):
        return ax.sqrt(x - x)

    for derivative in (ax.grad, ax.jacfwd, ax.jacrev):
        derivative(forward)(1.0)
        with (
            ax.debug_nans(),
            pytest.raises(FloatingPointError, match=r"(?s)NaN in log.*ax.log\(x - 2"),
        ):
            derivative(forward)(1.0)
    with ax.debug_nans():
        close(ax.jacfwd(ax.sin)(ax.zeros(2)), numpy.eye(2))
        with pytest.raises(FloatingPointError, match=r"(?s)derivative of subtract.*ax.sqrt\(x - x"):
            ax.grad(backward)(1.0)


@pytest.mark.parametrize("x", [numpy.float64(2), numpy.float32(2), numpy.complex128(2)], ids=repr)
def test_isinstance_answers_as_for_the_scalar(x, quiet_fallback):
    kinds = [float, complex, int, numbers.Real, numbers.Complex, numpy.floating, numpy.float32]
    kinds += [numpy.generic, numpy.ndarray, ax.ndarray, abc.Iterable, abc.Sized, abc.Container]
    seen = []

    def f(x):
        has = [hasattr(x, name) for name in ("__len__", "__iter__", "__getitem__")]
        seen.append([isinstance(x, kind) for kind in kinds] + [numpy.isscalar(x), *has])
        return abs(x)

    f(x), ax.grad(f)(x), ax.jvp(f, (x,), (x,)), ax.vmap(f)(ax.full(2, x))
    ax.jit(lambda big: f(big.max()))(ax.full(1 << 17, x))
    f(ax.full(2, x, device="pretend:0")[0])
    assert seen[1:] == seen[:1] * 5


@each_function(
    "count",
    lambda np, x: np.arange(stop=x).sum() * x,
    lambda np, x: np.arange(start=x, stop=3 * x + 0.1).sum(),
    lambda np, x: np.arange(stop=4, step=x).sum(),
    lambda np, x: np.arange(x, 5, None, float).sum(),
)
def test_arange_binds_its_arguments_as_numpys_does(count):
    check_gradient(count, 1.5)


def test_arange_needs_a_stop():
    with pytest.raises(TypeError, match="requires stop"):
        ax.grad(lambda x: ax.arange(step=x).sum())(1.5)


TABLE = numpy.arange(12.0).reshape(3, 4) / 7 - 0.8


@each_function(
    "model",
    lambda np, w: np.apply_along_axis(lambda row: row @ w, 1, TABLE).sum(),
    lambda np, w: np.apply_along_axis(lambda c: np.outer(c, w) ** 2, 0, np.array(TABLE)).sum(),
    lambda np, w: numpy.apply_along_axis(lambda row: row @ w, 1, np.array(TABLE)).std(),
    lambda np, w: np.apply_over_axes(lambda a, axis: (a * w[0]).sum(axis), TABLE, [0, 1]).sum(),
    lambda np, w: np.piecewise(TABLE, [TABLE < 0], [lambda x: w[0] * x, lambda x: w[1] ** 2]).sum(),
    lambda np, w: np.vectorize(lambda x: w[0] * x if x > 0 else w[1] * w[2])(TABLE).sum(),
    lambda np, w: np.vectorize(lambda row: row @ w, signature="(n)->()")(TABLE).std(),
    lambda np, w: np.fromfunction(lambda i, j: w[0] * i + w[1] ** j, (2, 3)).sum(),
)
def test_a_callback_may_close_over_a_tracked_value(model):
    w = numpy.array([0.5, 1.5, -2.0, 3.0])
    check_gradient(model, w)
    close(
        ax.vmap(lambda w: model(ax, w))(ax.array([w, 2 * w])), [model(numpy, k * w) for k in (1, 2)]
    )


@each_function(
    "f",
    lambda np: np.vectorize(lambda n: "x" * n)([1, 3]),
    lambda np: np.vectorize(lambda n: [n] * n, otypes=[object])([1, 3]),
    lambda np: np.vectorize(lambda n: {"n": n})([1, 3]),
    lambda np: np.vectorize(len)(["a", "bcd"]),
    lambda np: np.vectorize(divmod)([5, 7], 2),
    lambda np: np.vectorize(abs, otypes="f")([]),
    lambda np: np.vectorize(abs)(-2),
    lambda np: np.vectorize(otypes=[float])(abs)([-2]),
    lambda np: np.apply_along_axis(lambda row: {"sum": row.sum()}, 1, TABLE),
    lambda np: np.apply_along_axis(lambda row: numpy.ma.masked_less(row, 0), 1, TABLE).sum(),
    lambda np: np.apply_along_axis("".join, 0, [["a", "b"], ["c", "d"]]),
    lambda np: np.piecewise(TABLE, [TABLE[:, 0] > 0], [abs]),
    lambda np: np.piecewise(TABLE[0], TABLE[0] < -0.5, [abs, 2]),
    lambda np: np.piecewise(2.0, [False, True], [1, lambda x: x + 1]),
    lambda np: np.piecewise([1, 2], [[True, False]], [0.5, abs]),
)
def test_other_callbacks_act_as_they_do_outside_a_transform(f):
    found = []
    ax.grad(lambda x: found.append(f(ax)) or x)(1.0)
    numpy.testing.assert_array_equal(numpy.asarray(found[0]), f(numpy), strict=True)


@pytest.mark.cpu_only
def test_a_callback_still_gets_numpys_own_rows():
    kinds = set()

    def f(x):
        ax.apply_along_axis(lambda row: kinds.add(type(row)) or 0, 1, TABLE)
        return x

    ax.grad(f)(1.0)
    assert kinds == {numpy.ndarray}


def seeded(np):
    np.random.seed(0)
    return np.random


@each_function(
    "draw",
    lambda np, x: np.random.default_rng(0).permutation(x),
    lambda np, x: np.random.default_rng(0).permutation(x[0]),
    lambda np, x: np.random.default_rng(0).permutation(x, axis=-1),
    lambda np, x: np.random.default_rng(0).permuted(x, axis=1),
    lambda np, x: np.random.default_rng(0).permuted(x.T),
    lambda np, x: np.random.default_rng(0).choice(x, 2, False, axis=1),
    lambda np, x: np.random.default_rng(0).choice(x[0], (2, 3), p=[0.1, 0.2, 0.3, 0.4]),
    lambda np, x: np.random.RandomState(0).permutation(x),
    lambda np, x: np.random.RandomState(0).choice(x[0]),
    lambda np, x: seeded(np).permutation(x) + seeded(np).choice(x[0], 4),
)
def test_random_rearrangements_follow_numpys_stream(draw):
    def model(np, x):
        drawn = np.ravel(draw(np, x))
        return drawn @ np.arange(1.0, drawn.size + 1)

    check_gradient(model, TABLE)
