"""Derivatives of integrals and ODEs where SciPy's own nodes would not do, and what is refused."""

import contextvars
import inspect
import math
import types
import weakref
from unittest import mock

import numpy
import pytest
import scipy.linalg
from scipy import integrate, interpolate

import arrayx as ax
from arrayx_grad.scipy_rules.integrate import probing
from arrayx_grad.scipy_rules.integrate.jacobians import Jacobians

slow = pytest.mark.slow
TIGHT = {"rtol": 1e-8, "atol": 1e-10}


def agree(got, want, rtol=1e-6):
    numpy.testing.assert_allclose(got, want, rtol)


def final(f, y0=(0.0,), end=3, **options):
    return integrate.solve_ivp(f, (0, end), y0, **TIGHT | options).y[0, -1]


def integral(f, a=0, b=3, **options):
    return integrate.quad(f, a, b, **options)[0]


def difference(f, p, step=1e-4):
    return (f(p * (1 + step)) - f(p * (1 - step))) / (2 * p * step)


WAVE = (1 - math.cos(150)) / 50


@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (lambda p: final(lambda t, y: [p * numpy.sin(50 * t)]), WAVE),
        (lambda p: integral(lambda x: p * numpy.sin(50 * x)), WAVE),
        (lambda p: final(lambda t, y: [y[1], -400 * y[0]], [p, 0]), math.cos(60)),
        (lambda p: integrate.odeint(lambda y, t: -20 * y, p, [0, 0.2])[1, 0], math.exp(-4)),
        (lambda p: final(lambda t, y: p * (t > 1.234) - y), 1 - math.exp(1.234 - 3)),
        (lambda p: integral(numpy.cos, 0, p), 1),
        (lambda p: integral(lambda x: numpy.cos(x + p), 0, p), 1),
        (lambda p: ax.grad(lambda q: final(lambda t, y: q * q * numpy.sin(50 * t)))(p), 2 * WAVE),
    ],
)
def test_a_derivative_gets_nodes_that_the_value_did_not_need(f, slope):
    agree(ax.grad(f)(0.0), slope)


def test_parameters_in_attributes_and_dictionaries_are_found():
    class Model:
        def slope(self, t, y):
            return self.parts.gains["wave"] * numpy.sin(50 * t)

    def f(p):
        model = Model()
        model.parts = types.SimpleNamespace(gains={"wave": p})
        value = final(model.slope)
        model.parts = None  # the backward pass must not call it again
        return value

    agree(ax.grad(f)(0.0), WAVE)


class Holder:
    pass


def hidden_in(kind, p):
    """A function that gives `p`, which it reaches in a way that is easy to miss."""
    if kind == "a context variable":
        variable = contextvars.ContextVar("p")
        variable.set(p)
        return variable.get
    if kind == "an array of objects":
        objects = numpy.array([Holder()])
        objects[0].p = p
        return lambda: objects[0].p
    if kind == "a weak reference":
        Holder.instance, reference = (held := Holder()), weakref.ref(held)
        held.p = p
        return lambda: reference().p
    model = {"data": [[k] for k in range(30_000)], "gains": [[[p]]]}
    return lambda: model["gains"][0][0][0]


@slow
@pytest.mark.parametrize(
    "kind", ["a context variable", "an array of objects", "a weak reference", "a large model"]
)
def test_hidden_parameters_are_found(kind):
    def f(p):
        gain = hidden_in(kind, p)
        return integral(lambda x: gain() * numpy.sin(50 * x))

    agree(ax.grad(f)(0.0), WAVE)


@slow
@pytest.mark.parametrize("solve", [integral, lambda f: final(lambda t, y: [f(t)])])
def test_a_parameter_that_cannot_be_found_is_refused(solve, monkeypatch):
    def f(p):
        name = "gain"
        monkeypatch.setattr(types, name, p, raising=False)
        return solve(lambda x: getattr(types, name) * numpy.sin(50 * x))

    with pytest.raises(RuntimeError, match="pass that in args"):
        ax.grad(f)(0.0)


@slow
def test_a_right_side_may_keep_a_log():
    log = []

    def f(p):
        return final(lambda t, y: log.append(p * y) or -p * y, [1.0], 1)

    for p in 1.0, 2.0:
        agree(ax.grad(f)(p), -math.exp(-p))


LEVELS = numpy.array([0.0, 1, 2, 4])


@slow
@pytest.mark.parametrize(
    "jump",
    [
        lambda x, p: int(x * p),
        lambda x, p: round(x * p),
        lambda x, p: math.floor(x * p),
        lambda x, p: numpy.round(x * p, 1),
        lambda x, p: (x * p).astype(int),
        lambda x, p: numpy.searchsorted(LEVELS * p, x),
        lambda x, p: numpy.digitize(x * p, LEVELS),
        lambda x, p: numpy.argmin(abs(LEVELS * p - x)),
        lambda x, p: x % p,
        lambda x, p: math.fmod(x, p),
        lambda x, p: math.copysign(1, x - p),
        lambda x, p: numpy.arctan2(x - p, -1),
        lambda x, p: (x - p) / abs(x - p),
        lambda x, p: interpolate.interp1d(LEVELS * p, LEVELS, "previous")(x),
        lambda x, p: interpolate.interp1d(LEVELS, LEVELS, "nearest")(x / p),
    ],
)
def test_a_jump_that_moves_is_refused(jump):
    with pytest.raises(RuntimeError, match="jumps at"):
        ax.grad(lambda p: integral(lambda x: jump(x, p), 0, 1.5, epsabs=1e-3))(1.1)


@slow
def test_a_step_function_that_leaves_no_jump_is_allowed():
    def triangle(x, p):
        return abs(x / p % 1 - 0.5)

    agree(ax.grad(lambda p: integral(lambda x: triangle(x, p), 0, 1.25))(1.0), 0.34375 - 0.3125)
    friction = ax.grad(lambda p: final(lambda t, y: 2 - p * numpy.sign(y)))
    agree(friction(1.0), -3)


def test_math_does_not_make_a_right_side_run_for_each_node():
    calls = []

    def slope(t, y, p):
        calls.append(t)
        return [-p * math.sqrt(y[0])]

    final(slope, [1.0], 1, args=(1.0,))
    plain_calls = len(calls)
    agree(ax.grad(lambda p: final(slope, [1.0], 1, args=(p,)))(1.0), -0.5)
    assert len(calls) < 2 * plain_calls + 10


def test_math_raises_for_any_example_of_a_batch():
    with pytest.raises(ValueError, match=r"math domain error|expected a"):
        ax.vmap(ax.grad(lambda x: math.sqrt(x)))(numpy.array([1.0, -1.0]))


def robertson(k, **options):
    def slope(t, y):
        forward, back = k * y[0] - 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
        return [-forward, forward - back, back]

    return final(slope, [1, 0, 0], 1e3, **options)


def van_der_pol(mu, **options):
    return final(lambda t, y: [y[1], mu * (1 - y[0] ** 2) * y[1] - y[0]], [2, 0], 1000, **options)


@slow
@pytest.mark.parametrize("method", ["Radau", "BDF", "LSODA"])
@pytest.mark.parametrize(("f", "p"), [(robertson, 0.04), (van_der_pol, 1000.0)])
def test_stiff_problems(f, p, method):
    want = difference(lambda p: f(p, method="LSODA", rtol=1e-11, atol=1e-14), p)
    agree(ax.grad(f)(p, method=method, rtol=1e-5), want, 1e-4)


def coupling(kind, n):
    if kind == "dense":
        return numpy.random.default_rng(0).normal(size=(n, n)) / n
    matrix = numpy.eye(n, k=1) + 0.99 * numpy.eye(n, k=-1) - 2 * numpy.eye(n)
    if kind == "fields":  # positions, velocities and a third field that has a stencil of its own
        one, ring = numpy.eye(n // 3), numpy.roll(numpy.eye(n // 3), 1, 0)
        return numpy.block(
            [[ring.T, one, 0 * one], [ring - one, 0 * one, 0 * one], [one, 0 * one, -one]]
        )
    if kind == "graph":
        return (numpy.random.default_rng(0).random((n, n)) < 3 / n) - numpy.eye(n)
    matrix[5, n - 9] = kind == "irregular"
    return 300 * matrix


@slow
@pytest.mark.parametrize("transform", [ax.grad, ax.jacfwd])
@pytest.mark.parametrize(
    ("kind", "n"),
    [
        ("banded", 60),
        ("irregular", 60),
        ("fields", 150),
        ("graph", 150),
        ("dense", 60),
        ("dense", 210),
    ],
)
def test_large_states(kind, n, transform):
    matrix, y0 = coupling(kind, n), numpy.linspace(1, 2, n)

    def f(p):
        found = integrate.solve_ivp(lambda t, y: p * matrix @ y, (0, 1), y0, "LSODA", **TIGHT)
        return y0 @ found.y[:, -1]

    agree(transform(f)(1.0), y0 @ matrix @ scipy.linalg.expm(matrix) @ y0)


@slow
def test_right_sides_as_programs_write_them():
    def swing(p, **options):
        def slope(t, y):
            out = numpy.zeros_like(y)
            out[0] = y[1] if y[1] > 0 else 0.5 * y[1]
            out[1] = -p * math.sin(y[0]) + (0.3 if t < 0.4 else 0)
            return out

        return final(slope, [1, 0.2], 1, **options)

    agree(ax.grad(swing)(1.3), difference(lambda p: swing(p, rtol=1e-13, atol=1e-14), 1.3))


def test_a_right_side_may_take_gradients():
    def f(k):
        return final(lambda t, y: -ax.grad(lambda x: k * (x**2).sum() / 2)(y), [1.0], 1)

    agree(ax.grad(f)(0.7), -math.exp(-0.7))


DECAYS = [
    lambda p: final(lambda t, y: -p * y, [1.0], 1),
    lambda p: integrate.odeint(lambda y, t: -p * y, 1.0, [0, 1])[1, 0],
    lambda p: integral(lambda x: numpy.exp(-x - p), 0, numpy.inf),
]


@slow
@pytest.mark.parametrize("f", DECAYS)
def test_transforms(f):
    rates = numpy.array([1.0, 2.0])
    agree(ax.vmap(ax.grad(f))(rates), -numpy.exp(-rates))
    agree(ax.grad(lambda ps: ax.vmap(f)(ps).sum())(rates), -numpy.exp(-rates))
    agree(ax.jit(ax.grad(f))(1.0), -math.exp(-1))
    agree(ax.grad(ax.hessian(f))(1.0), -math.exp(-1))


@slow
def test_second_derivatives_by_times_and_of_events():
    def f(a):
        return integrate.solve_ivp(lambda t, y: -a * t * y, (a, 2 * a), [a], **TIGHT).y[0, -1]

    def landing(g):
        fall = integrate.solve_ivp(
            lambda t, y: [y[1], -g], (0, 9), [1, 0], events=lambda t, y: y[0]
        )
        return fall.t_events[0][0]

    agree(ax.hessian(f)(0.7), ax.hessian(lambda a: a * ax.exp(-1.5 * a**3))(0.7))
    agree(ax.hessian(landing)(2.0), 0.75 * 2**0.5 * 2**-2.5)


@slow
def test_singular_integrands():
    agree(ax.grad(lambda p: integral(lambda x: (1 - x) ** p, 0, 1))(-0.7), -1 / 0.09)
    agree(ax.grad(lambda r: integral(lambda x: numpy.sqrt(r * r - x * x), -r, r))(1.0), math.pi)


def test_the_error_estimate_is_a_constant():
    assert ax.grad(lambda p: integrate.quad(lambda x: p * x, 0, p)[1])(1.0) == 0


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda p: final(lambda t, y: p * y * y, [1.0], rtol=1e-3), "solve_ivp did not converge"),
        (lambda p: integral(lambda x: p / x), "quad did not converge"),
        (lambda p: integral(lambda x: x if x < p else 0), "quad .* jumps at 1,"),
        (lambda p: final(lambda t, y: [float(t < p)]), "solve_ivp .* jumps at 1,"),
        pytest.param(
            lambda p: final(lambda t, y: numpy.where(y < 0.5, p, 3), rtol=1e-3),
            "jumps at 0.[45]",
            marks=slow,
        ),
        pytest.param(
            lambda p: integrate.odeint(lambda y, t: float(t < p), 0, [0, 3])[1, 0],
            "odeint .* jumps at 1,",
            marks=slow,
        ),
        pytest.param(
            ax.grad(lambda p: integral(lambda x: abs(x - p))), "its slope jumps", marks=slow
        ),
    ],
)
def test_what_has_no_derivative_raises(f, message):
    with pytest.raises(RuntimeError, match=message):
        ax.grad(f)(1.0)


def test_a_failure_of_odeint_raises_only_with_a_derivative():
    def f(p, rate):
        return p * integrate.odeint(lambda y, t: rate(p) * y, 1.0, [0, 9], mxstep=2)[0, 0]

    with pytest.warns(integrate.ODEintWarning):
        assert ax.grad(f)(2.0, lambda p: 1.0) == 1
        with pytest.raises(RuntimeError, match="odeint did not converge"):
            ax.grad(f)(2.0, lambda p: p)


def test_other_refusals():
    with pytest.raises(TypeError, match="quad with weight='cauchy'"):
        ax.grad(lambda p: integral(lambda x: p, weight="cauchy", wvar=1))(1.0)
    with pytest.raises(TypeError, match="simpson with a repeated point"):
        ax.grad(lambda y: integrate.simpson(y, x=[0, 0, 1]))(numpy.ones(3))

    def solved(p, **options):
        return integrate.solve_ivp(lambda t, y: p * y, (0, 1), [0.0], **options)

    with pytest.raises(ValueError, match="outside its span"):
        ax.grad(lambda p: solved(p, dense_output=True).sol(2)[0])(1.0)
    with pytest.raises(numpy.linalg.LinAlgError, match="the event at t = 0"):
        ax.grad(lambda p: solved(p, events=lambda t, y: y[0]).t[-1])(1.0)


def test_the_jacobian_of_several_fields_is_not_found_row_by_row():
    matrix = coupling("fields", 300)
    jacobians = Jacobians(lambda times, states: states @ matrix.T, 300)
    pullback, seeds = jacobians._pullback, []
    jacobians._pullback = lambda *at: lambda seed: seeds.append(seed) or pullback(*at)(seed)
    (found,) = jacobians(numpy.zeros(6), numpy.ones((6, 300)))
    agree(found[:300, :300].toarray(), matrix)
    assert len(seeds) < 150


def test_the_search_for_parameters_stays_out_of_libraries():
    with mock.patch.object(probing, "_parts", side_effect=probing._parts) as searched:
        probing.Probe(inspect.signature(numpy.linspace), lambda x: inspect.getdoc(x))
    assert searched.call_count < 100
