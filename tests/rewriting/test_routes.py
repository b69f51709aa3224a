"""Calls that would drop a derivative: `math`, plain NumPy, SciPy, plots, logs and files."""

import cmath
import concurrent.futures
import functools
import io
import itertools
import json
import logging
import math
import operator
import pickle
import struct
import traceback
import typing
from collections import deque

import numpy
import pytest
import scipy.linalg as sl
import scipy.spatial
import scipy.special

import arrayx as ax
from checks import close, differentiates, each_function

DATA = numpy.array([0.3, -1.2, 0.8, 2.0])
SKEW = numpy.random.default_rng(0).normal(size=(4, 4))
STIFFNESS = 3 * numpy.eye(4) - numpy.eye(4, k=1) - numpy.eye(4, k=-1)


def total(result):
    """One real number that depends on all of a result, and on where each part is."""
    if isinstance(result, tuple | list):
        return sum((1 + i) * total(part) for i, part in enumerate(result))
    flat = numpy.ravel(result) * (1 + 0.5j)
    return numpy.sum(numpy.real(flat) * numpy.cos(numpy.arange(flat.size)))


@pytest.mark.parametrize(
    "name",
    """acos asin asinh atan atanh cbrt cos cosh degrees erf erfc exp exp2 expm1 fabs frexp gamma
    lgamma log log10 log1p log2 modf radians sin sinh sqrt tan tanh hypot""".split(),
)
def test_math_of_one_number(name):
    differentiates(lambda x: total(getattr(math, name)(x)))


@pytest.mark.parametrize("name", "atan2 copysign fmod hypot log pow remainder".split())
def test_math_of_two_numbers(name):
    differentiates(lambda x: getattr(math, name)(5 * x, 0.9) + getattr(math, name)(2, 3 * x))


@pytest.mark.parametrize(
    "name",
    "acos acosh asin asinh atan atanh cos cosh exp log log10 phase polar sin sqrt tanh".split(),
)
def test_cmath(name):
    differentiates(lambda x: total(getattr(cmath, name)(complex(x, -2 * x))))


def time_steps(turn):
    x = heading = 0.0
    for _ in range(5):
        heading += 0.1 * turn
        x += math.cos(heading)
    return x


def scalar_for_scalar(x):
    result = ax.exp(-ax.atleast_1d(x))
    return result.item() if result.size == 1 else result


NUMBERS = [
    time_steps,
    scalar_for_scalar,
    lambda x: math.acosh(1 + x) * math.ldexp(x, 3) * math.nextafter(1.0, x),
    lambda x: math.fsum(x * x * each for each in DATA) + math.fsum([1e100, x, -1e100]),
    lambda x: math.dist((x, 1), [2, x * x]) + math.hypot(x, 2, -x) + math.prod([x, x]),
    lambda x: x * (math.floor(ax.asarray(3 * x)) + math.isnan(x) + math.isclose(x, 1)),
    lambda x: float(x) ** 2 + float(ax.asarray(x)),
    lambda x: total([complex(x), complex(imag=x), cmath.rect(x, 2 * x), cmath.sqrt(-x)]),
    lambda x: total([(x * SKEW).item(5), (x * SKEW).item(1, -1), (x * SKEW).item((2, 0))]),
    lambda x: total((x * SKEW).tolist()) + (x * SKEW)[0, 0].tolist(),
    lambda x: sum(map(math.sin, map(float, x * DATA))),
    lambda x: functools.reduce(math.hypot, x * DATA) + functools.partial(math.pow, 2)(x),
    lambda x: sum(itertools.starmap(math.atan2, [(x, 1), (2, x)])),
    lambda x: total([cmath.sqrt(complex(-x, -0.0)), complex(1j * x, 2j), complex(2, x)]),
    lambda x: min([x, 2 * x], key=math.cos) + sorted([x, -x], key=time_steps)[0],
    lambda x: operator.mod(5 * x, 2),
    lambda x: total(ax.vectorize(math.sin)(x * DATA)),
    lambda x: total(ax.apply_along_axis(math.fsum, 0, x * SKEW)),
    lambda x: total(ax.piecewise(x * DATA[:1], [DATA[:1] > 0], [scalar_for_scalar])),
    lambda x: total(ax.tree.map(math.exp, [x, -x])),
]

PLAIN_NUMPY = [
    lambda x: numpy.array([[x, 1], [2, x * x]]),
    lambda x: numpy.asarray(x * DATA, dtype=float) ** 2,
    lambda x: numpy.ascontiguousarray((x * SKEW).T),
    lambda x: (numpy.sum([x, x * x]), numpy.mean((x, 2.0)), numpy.linalg.norm([x, 1])),
    lambda x: (numpy.sin([x, 2]), numpy.add.reduce([x, x]), scipy.special.erf([x, 2 * x])),
    lambda x: (numpy.full(3, x), numpy.linspace(0, x, 4), numpy.diag([x, 1])),
    lambda x: (numpy.float64(x), numpy.complex128(x), numpy.double([x, 2]), numpy.int64(x + 2)),
    lambda x: (STIFFNESS.dot(x * DATA), numpy.ndarray.dot(STIFFNESS, x * DATA), DATA.clip(0, x)),
    lambda x: (numpy.r_[x, DATA, 0:x:3j], numpy.c_[DATA, x * DATA], numpy.mgrid[0:x:3j]),
    lambda x: numpy.poly1d([x, 2, x * x])(3.0),
    lambda x: numpy.vectorize(math.sin)(x * DATA),
    lambda x: numpy.apply_along_axis(math.fsum, 0, x * SKEW),
    lambda x: (numpy.polynomial.Chebyshev(DATA)(x), numpy.polynomial.Polynomial([x, x * x])(2.0)),
    lambda x: (numpy.polyval([x, 1], 2.0), numpy.interp(0.3, [0, 1], [x, 2]), numpy.emath.sqrt(-x)),
]


def lopsided(x):
    """Positive definite by either triangle, which differ."""
    return STIFFNESS + 0.3 * x * SKEW


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_of_tracked_values_multiplies_as_a_matrix():
    differentiates(lambda x: (numpy.matrix([[1, x], [x, 3]]) * numpy.asmatrix(x * SKEW[:2])).sum())
    differentiates(lambda x: (numpy.matrix(x * DATA).T * numpy.matrix(DATA))[0, 1])


def through_scipy(x):
    return [sl.cho_solve(sl.cho_factor(lopsided(x), lower), x * DATA) for lower in (0, 1)]


@pytest.mark.filterwarnings("ignore:complex.. argument:DeprecationWarning")
@each_function("f", *NUMBERS, *PLAIN_NUMPY)
def test_a_routed_call_keeps_the_derivative(f):
    differentiates(lambda x: total(f(x)))


@pytest.mark.parametrize("f", [NUMBERS[0], PLAIN_NUMPY[0], through_scipy])
def test_every_transform_routes(f):
    def g(x):
        return total(f(x))

    h, points = 1e-4, numpy.array([0.7, 0.2])
    slopes = [(g(x + h) - g(x - h)) / (2 * h) for x in points]
    curvature = (g(0.7 + h) - 2 * g(0.7) + g(0.7 - h)) / h**2
    close(ax.vmap(ax.grad(g))(points), slopes, 1e-6)
    close(ax.grad(lambda xs: ax.vmap(g)(xs).sum())(points), slopes, 1e-6)
    close(ax.vjp(g, 0.7)[1](1.0)[0], slopes[0], 1e-6)
    close(ax.jacfwd(ax.jit(ax.checkpoint(g)))(0.7), slopes[0], 1e-6)
    close(ax.hessian(g)(0.7), curvature, 1e-4, 1e-5)


def test_eigenvectors_have_scipys_signs():
    for x in numpy.linspace(0, 1, 8):
        close(ax.vjp(lambda x: sl.eigh(lopsided(x))[1], x)[0], sl.eigh(lopsided(x))[1])


@pytest.mark.parametrize("driver", [None, "ev", "evd"])
def test_repeated_eigenvalues_have_scipys_basis(driver):
    ring = numpy.roll(numpy.eye(6), 1, 0) + numpy.roll(numpy.eye(6), -1, 0)
    vectors = ax.vjp(lambda x: sl.eigh(x * ring, driver=driver)[1], 0.7)[0]
    close(vectors, sl.eigh(0.7 * ring, driver=driver)[1])


def test_only_the_callback_is_routed_and_not_callable_data():
    class Scaling(typing.NamedTuple):
        factor: float

        def __call__(self, x):
            return self.factor * x

    def loss(model):
        return model(1.0) + ax.tree.map(ax.stop_gradient, model)(5.0) + sum(map(float, model))

    assert ax.grad(loss)(Scaling(2.0)).factor == 2


def test_a_wrapper_does_not_get_the_route_of_the_name_that_it_borrows():
    close(ax.grad(lambda x: ax.grad(math.sin)(x))(0.7), -math.sin(0.7))


def test_a_custom_rule_is_routed_for_the_outer_transform():
    sine = ax.custom_jvp(math.sin)
    sine.defjvps(lambda tangent, output, x: tangent * math.cos(x))
    close(ax.grad(ax.grad(sine))(0.7), -math.sin(0.7))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: math.sqrt(-x),
        lambda x: math.log(0 * x),
        lambda x: math.exp(2000 * x),
        lambda x: math.pow(-x, 0.5),
        lambda x: math.sin(x * DATA),
        lambda x: math.ldexp(2, x),
        lambda x: cmath.log(0 * x),
        lambda x: (x * DATA).item(),
        lambda x: (x * DATA).item(9),
        lambda x: sl.cholesky(-x * STIFFNESS),
        lambda x: sl.solve(-x * STIFFNESS, DATA, assume_a="pos"),
        lambda x: scipy.spatial.distance.cdist(x * SKEW, SKEW[:, :1], "sqeuclidean"),
        lambda x: sl.inv(x * numpy.nan * STIFFNESS),
    ],
)
def test_errors_are_those_of_the_original(call):
    with pytest.raises(Exception) as expected:
        call(0.7)
    with pytest.raises(expected.type) as got:
        ax.grad(call)(0.7)
    assert "derivative" not in str(got.value)


def test_calls_with_no_derivative_keep_their_types():
    def f(x):
        plain = numpy.array([1.0]), math.cos(2), STIFFNESS.dot(DATA), numpy.r_[1, 2], sl.inv(SKEW)
        seen.extend(map(type, plain))
        return x

    seen = []
    ax.grad(f)(0.7)
    assert seen == [numpy.ndarray, float, numpy.ndarray, numpy.ndarray, numpy.ndarray]
    assert ax.vmap(lambda x: type(math.cos(x)) is float)(DATA).all()


def test_plots_get_the_values():
    figure = pytest.importorskip("matplotlib.figure")
    drawn = []

    def simulate(k):
        axes = figure.Figure().add_subplot()
        drawn.append((axes.imshow(k * STIFFNESS), *axes.plot(deque([k, 2 * k]), linewidth=k)))
        return ax.sum((k * STIFFNESS) ** 2)

    close(ax.grad(simulate)(0.7), 1.4 * numpy.sum(STIFFNESS**2))
    close(drawn[0][0].get_array(), 0.7 * STIFFNESS)
    close(drawn[0][1].get_ydata(), [0.7, 1.4])


def test_logs_and_formats_get_the_values(caplog):
    def f(x):
        logging.getLogger("model").warning("%.2f %s", x, x * DATA[:1])
        text = "%(x).1f"
        text %= {"x": x}
        texts.extend(["%.3e and %g" % (x, 2 * x), b"%f" % x, text])  # noqa: UP031
        return x * x

    texts = []
    close(ax.grad(f)(0.7), 1.4)
    assert texts == ["7.000e-01 and 1.4", b"0.700000", "0.7"]
    (record,) = caplog.records
    assert (record.getMessage(), record.funcName) == ("0.70 [0.21]", "f")
    assert record.lineno == f.__code__.co_firstlineno + 1


def test_a_progress_bar_shows_values_and_passes_items_on():
    tqdm = pytest.importorskip("tqdm").tqdm
    shown = io.StringIO()

    def f(x):
        result = 0.0
        for item in (bar := tqdm(x * DATA, file=shown)):
            result += item * item
            bar.set_postfix(loss=result)
        return result

    differentiates(f)
    assert "loss=3.02" in shown.getvalue()


def test_files_get_the_values(tmp_path):
    def f(x):
        numpy.save(tmp_path / "a.npy", x * DATA)
        ax.savez(tmp_path / "b.npz", u=x * DATA)
        numpy.savetxt(tmp_path / "c.txt", [x, 2 * x])
        (x * DATA).tofile(tmp_path / "d")
        with open(tmp_path / "e", "wb") as binary, open(tmp_path / "f", "w") as text:
            pickle.dump({"u": x * DATA}, binary)
            json.dump({"u": (x * DATA).tolist()}, text)
        return x * x

    close(ax.grad(f)(0.7), 1.4)
    with numpy.load(tmp_path / "b.npz") as archive:
        close(archive["u"], 0.7 * DATA)
    close(numpy.load(tmp_path / "a.npy"), 0.7 * DATA)
    close(numpy.loadtxt(tmp_path / "c.txt"), [0.7, 1.4])
    close(numpy.fromfile(tmp_path / "d"), 0.7 * DATA)
    close(pickle.loads((tmp_path / "e").read_bytes())["u"], 0.7 * DATA)
    close(json.loads((tmp_path / "f").read_text())["u"], 0.7 * DATA)


def test_a_thread_pool_runs_twins():
    def f(x):
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            return pool.submit(time_steps, x).result() + sum(pool.map(math.sin, x * DATA))

    differentiates(f)


def fill_a_plain_buffer(x):
    numpy.zeros(2)[0] = x


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda x: sl.schur(x * STIFFNESS), r"in scipy\.linalg\.schur "),
        (lambda x: sl.qr(x * SKEW, mode="raw"), r"scipy\.linalg\.qr with mode"),
        (lambda x: scipy.spatial.KDTree(x * SKEW), r"in scipy\.spatial\.KDTree "),
        (lambda x: scipy.spatial.cKDTree(x * SKEW), r"scipy\.spatial\.cKDTree "),
        (lambda x: numpy.random.default_rng(0).poisson(x), "numpy.random's poisson"),
        (lambda x: numpy.ma.cov(x * SKEW), r"in numpy\.ma\."),
        (lambda x: struct.pack("2d", *(x * DATA[:2])), None),
        (lambda x: numpy.zeros(2).fill(x), "stop_gradient"),
        (lambda x: numpy.copyto(numpy.zeros(4), x * DATA), None),
        (lambda x: STIFFNESS.dot(x * DATA, numpy.zeros(4)), None),
        (lambda x: numpy.sin([x], out=numpy.zeros(1)), None),
        (fill_a_plain_buffer, r'arrayx\.install\("tests"\)|arrayx run --include'),
    ],
)
def test_anything_else_is_refused(call, named):
    with pytest.raises((TypeError, struct.error), match=named) as caught:
        ax.grad(call)(0.7)
    if named:
        assert f"test_routes.py, line {list(call.__code__.co_lines())[-1][2]})" in str(caught.value)


@pytest.mark.parametrize(
    "run",
    [
        lambda f: ax.grad(f)(0.7),
        lambda f: ax.hessian(ax.jit(f))(0.7),
        lambda f: ax.jvp(f, (0.7,), (1.0,)),
        lambda f: ax.vmap(f)(DATA),
    ],
)
def test_a_traceback_has_none_of_arrayxs_frames(run, monkeypatch):
    def files():
        with pytest.raises(ValueError) as caught:
            run(lambda x: ax.concatenate([x * SKEW, DATA]))
        return {frame.filename for frame in traceback.extract_tb(caught.value.__traceback__)}

    assert files() == {__file__}
    monkeypatch.setenv("ARRAYX_TRACEBACK", "full")
    assert len(files()) > 2


def test_another_package_can_add_routes():
    def opaque(x):
        return struct.unpack("d", struct.pack("d", x))[0] ** 2

    def show(x):
        shown.append(struct.pack("d", x))

    def f(x):
        show(x)
        return opaque(x) + opaque(3.0) + sl.qr_multiply(SKEW, x * SKEW)[0].sum()

    shown = []
    ax.add_route(opaque, lambda x: math.pow(x, 2))
    ax.add_route(show)
    ax.add_route("scipy.linalg.qr_multiply", lambda a, c: (c @ sl.qr(a)[0], sl.qr(a)[1]))
    differentiates(f)
    assert struct.pack("d", 0.7) in shown
    with pytest.raises(TypeError, match="add_route needs a function"):
        ax.add_route(3)
