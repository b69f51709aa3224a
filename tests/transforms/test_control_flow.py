"""What programs from JAX need: loops, `cond`, `linearize`, `custom_root` and `tree.ravel`."""

import functools
import math
from typing import NamedTuple

import numpy
import pytest

import arrayx as ax
from checks import close
from loop_checks import machine_code

slow = pytest.mark.slow
XS = numpy.linspace(0.0, 1.0, 6)


class State(NamedTuple):
    position: float
    speed: float


def scanned(k):
    last, ys = ax.scan(lambda c, x: (0.9 * c + math.sin(k * x), ax.where(x, c * x, 0)), 0.0, XS)
    return last + ys @ XS


def scanned_by_hand(k):
    c = total = 0.0
    for x in XS:
        c, total = 0.9 * c + math.sin(k * x), total + c * x * x
    return c + total


def scanned_trees(k):
    def step(carry, x):
        return {"u": carry["u"] * k + x["a"], "n": carry["n"] + 1}, (carry["u"], None)

    last, (us, _) = ax.scan(step, {"u": numpy.ones(2), "n": 0}, {"a": XS}, reverse=True)
    return last["n"] * (XS @ us).sum()


def scanned_trees_by_hand(k):
    u, total = 1.0, 0.0
    for x in XS[::-1]:
        u, total = u * k + x, total + 2 * x * u
    return 6 * total


def counted(k):
    def step(k, i, s, dt):
        return State(s.position + dt * s.speed, speed=s.speed - k * i * s.position)

    return ax.fori_loop(1, 5, functools.partial(step, k, dt=0.1), State(1.0, 0.0)).position


def counted_by_hand(k):
    position, speed = 1.0, 0.0
    for i in range(1, 5):
        position, speed = position + 0.1 * speed, speed - k * i * position
    return position


def halved(i, x):
    return x / 2


def shrunk(x, k):
    return ax.fori_loop(0, 2, halved, x * k)


def grown(x, k):
    return x + k


def waited(k):
    def step(s):
        return [s[0] + 1, ax.cond(s[1] > 1, shrunk, grown, s[1], k)]

    return ax.while_loop(lambda s: s[0] < 7, step, [0, 0.1])[1]


def waited_by_hand(k):
    x = 0.1
    for _ in range(7):
        x = x * k / 4 if x > 1 else x + k
    return x


def nested(k):
    def outer(c, row):
        weight = k * row[0]

        def inner(d, x):
            d = ax.cond(d > 1, lambda: d / 2, lambda: ax.cond(x > 0, lambda y: d + y, abs, x))
            return d + weight, d * x

        c, ys = ax.scan(inner, c, row, reverse=True)
        return ax.fori_loop(0, 2, lambda i, s: s * k + ys[i], c), ys

    last, ys = ax.scan(outer, 0.1, XS[[1, 2, 3, 0, 4, 5]].reshape(3, 2))
    return last + ys.ravel() @ XS


def nested_by_hand(k):
    c, total = 0.1, 0.0
    for n, (a, b) in enumerate(XS[[1, 2, 3, 0, 4, 5]].reshape(3, 2)):
        ys = []
        for x in b, a:
            c = c / 2 if c > 1 else c + x if x else 0
            c, ys = c + k * a, [c * x, *ys]
        c, total = (c * k + ys[0]) * k + ys[1], total + ys[0] * XS[2 * n] + ys[1] * XS[2 * n + 1]
    return c + total


LOOPS = [
    (scanned, scanned_by_hand),
    (scanned_trees, scanned_trees_by_hand),
    (counted, counted_by_hand),
    (waited, waited_by_hand),
    pytest.param(nested, nested_by_hand, marks=slow),
]


@pytest.mark.parametrize(("loop", "by_hand"), LOOPS)
def test_a_loop_means_what_pythons_does(loop, by_hand):
    close(loop(0.7), by_hand(0.7))
    for transform in ax.grad, ax.jacfwd, ax.hessian:
        close(transform(loop)(0.7), transform(by_hand)(0.7))
    close(ax.vmap(loop)(numpy.array([0.3, 0.7])), [by_hand(0.3), by_hand(0.7)])


@pytest.mark.parametrize(
    ("loop", "by_hand"), [LOOPS[0], *[pytest.param(*x, marks=slow) for x in LOOPS[1:-1]], LOOPS[-1]]
)
def test_a_loop_is_compiled(loop, by_hand):
    with machine_code():
        close(ax.jit(loop)(0.7), by_hand(0.7))
    with machine_code():
        close(ax.jit(ax.grad(loop))(0.7), ax.grad(by_hand)(0.7))


@slow
def test_a_body_that_cannot_be_compiled_does_not_hold_back_the_next():
    with pytest.raises(AssertionError, match="in Python"), machine_code():
        ax.jit(lambda: ax.fori_loop(0, 5, lambda i, x: x + len(repr(i)), 0))()
    with machine_code():
        assert ax.jit(lambda: ax.fori_loop(0, 5, lambda i, x: x + i, 0))() == 10


@slow
def test_compiled_code_checks_the_carry_too():
    def f():
        return ax.fori_loop(0, 5, lambda i, x: x[: 9 if i < 3 else 1] + 1, numpy.ones(2))

    with machine_code(None), pytest.raises(TypeError, match=r"\(2,\) became \(1,\)"):
        ax.jit(f)()


@slow
def test_python_takes_over_with_closures_that_are_as_its_own():
    def step(i, s):
        def early():
            return i + scale

        s = s + ax.cond(i == 1, lambda: len(repr(s)) + early(), early)
        if i == 2:
            s += len(repr(i)) * early()
        if i == 4:

            def late():
                return s

            s = s + 1
            s = late()
        return s

    scale, expected = 2, 0
    for i in range(6):
        expected = step(i, expected)
    with machine_code(exits=True):
        assert ax.jit(lambda: ax.fori_loop(0, 6, step, 0))() == expected


def test_a_flag_can_be_inverted():
    def count():
        return ax.while_loop(lambda s: ~s[0], lambda s: (s[1] > 2, [1, 2, 3, 4][s[1]]), (False, 0))

    assert count() == (True, 4)


def test_lengths_and_dtypes():
    last, ys = ax.scan(lambda c, _: (c + 0.5, c), 0, length=3)
    assert last == 1.5 and ys.tolist() == [0, 0.5, 1]
    last, ys = ax.scan(lambda c, x: (c + 1, x[:2] > 0), 7, numpy.ones((0, 3)))
    assert (last, ys.shape, ys.dtype) == (7, (0, 2), bool)
    assert ax.scan(lambda c, x: (c + x, c + x), 0.0, XS.astype("f4"))[1].dtype == "f4"
    assert ax.fori_loop(3, 3, halved, 1.0) == 1
    assert ax.cond(False, math.sin, math.cos, operand=0.0) == 1


def test_an_update_in_place_spares_the_arguments():
    def step(carry, x):
        x *= 2
        carry += x
        return carry, carry

    start, xs = numpy.zeros(1), XS[:, None].copy()
    close(ax.scan(step, start, xs)[1][:, 0], 2 * XS.cumsum())
    assert start == 0 and xs[-1] == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ax.scan(lambda c, x: ((c, c), x), 0.0, XS), TypeError, "carry of scan.*structure"),
        (lambda: ax.scan(lambda c, x: (c, XS[x > XS]), 0.0, XS), TypeError, "output.*shapes"),
        (lambda: ax.scan(lambda c, x: c, XS[:2], XS), TypeError, "pair"),
        (lambda: ax.scan(grown, 0.0, XS, length=2), ValueError, r"\[2, 6\]"),
        (lambda: ax.scan(grown, 0.0), ValueError, "one length"),
        (lambda: ax.scan(grown, 0.0, [1.0, 2.0]), ValueError, "first axis"),
        (lambda: ax.fori_loop(0, 2, lambda i, x: x + XS, 0.0), TypeError, "fori_loop.*shapes"),
        (lambda: ax.while_loop(bool, list, (1,)), TypeError, "while_loop.*structure"),
        (lambda: ax.tree.ravel(XS)[1](XS[1:]), ValueError, r"shape \(6,\)"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_linearize_runs_the_function_once():
    calls = []

    def f(x, p):
        calls.append(1)
        return {"y": ax.exp(1j * x) * p["k"]}, "aux"

    value, push, aux = ax.linearize(f, XS, {"k": 2.0}, has_aux=True)
    wave = numpy.exp(1j * XS)
    close(value["y"], 2 * wave)
    close(push(XS, {"k": 3.0})["y"], (2j * XS + 3) * wave)
    close(ax.vmap(lambda t: push(t, {"k": 0.0})["y"])(numpy.eye(6)), numpy.diag(2j * wave))
    assert (aux, calls) == ("aux", [1])
    close(ax.grad(lambda x: ax.linearize(math.sin, x)[1](2.0))(1.0), -2 * math.sin(1))


def test_ravel():
    tree = {"b": numpy.ones((2, 1), "f4"), "a": (3, 0.5)}
    flat, unravel = ax.tree.ravel(tree)
    again = unravel(2 * flat)
    assert flat.tolist() == [3, 0.5, 1, 1] and again["a"] == (6, 1)
    assert (again["a"][0].dtype, again["b"].dtype, again["b"].shape) == (int, "f4", (2, 1))
    close(ax.grad(lambda x: unravel(x)["b"].sum())(flat), [0, 0, 1, 1])
    assert ax.tree.ravel(None)[0].shape == (0,)


def bisection(f, _):
    low, high = 0.0, 3.1
    for _ in range(55):
        middle = (low + high) / 2
        low, high = (middle, high) if f(middle) < 0 else (low, middle)
    return low


def scalar_root(f, solve=bisection):
    return ax.custom_root(f, 0.0, solve, lambda g, y: y / g(1.0))


def conjugate_gradients(g, y):
    x, r, p = 0 * y, y, y
    while r @ r > 1e-20:
        step = r @ r / (p @ g(p))
        x, r, old = x + step * p, r - step * g(p), r
        p = r + r @ r / (old @ old) * p
    return x


def test_custom_root():
    def root(k):
        return scalar_root(lambda x: math.pow(x, 3) - k)

    ks = numpy.array([1.0, 8.0])
    close([root(8.0), ax.jacfwd(root)(8.0), ax.hessian(root)(8.0)], [2, 1 / 12, -1 / 144])
    close(ax.vmap(ax.grad(root))(ks), [1 / 3, 1 / 12])
    close(ax.grad(lambda ks: ax.vmap(root)(ks).sum())(ks), [1 / 3, 1 / 12])
    assert ax.grad(lambda k: bisection(lambda x: x**3 - k, 0))(8.0) == 0


@slow
@pytest.mark.parametrize("method", ["dense", "iterative", "closed over"])
def test_custom_root_of_a_tree_with_aux(method):
    def matrix(k):
        return ax.array([[2 + k, 1], [1, 3 * k]])

    def root(k):
        def tangent_solve(g, y):
            def times(x):
                return g({"x": x})["x"]

            if method == "iterative":
                return {"x": conjugate_gradients(times, y["x"])}
            jacobian = ax.jacfwd(times)(y["x"]) if method == "dense" else matrix(k)
            return {"x": ax.linalg.solve(jacobian, y["x"])}

        found, aux = ax.custom_root(
            lambda tree: {"x": matrix(k) @ tree["x"] - 1},
            {"x": numpy.zeros(2)},
            lambda f, guess: ({"x": ax.linalg.inv(matrix(k)).sum(1)}, k),
            tangent_solve,
            has_aux=True,
        )
        return found["x"] + aux

    for transform in ax.jacfwd, ax.jacrev, ax.hessian:
        close(transform(root)(1.0), transform(lambda k: ax.linalg.inv(matrix(k)).sum(1))(1.0), 1e-8)


def test_custom_root_refuses_what_has_no_derivative():
    with pytest.raises(RuntimeError, match="custom_root did not converge"):
        ax.grad(lambda k: scalar_root(lambda x: x - k))(5.0)
    with pytest.raises(numpy.linalg.LinAlgError, match="singular"):
        ax.grad(lambda k: scalar_root(lambda x: x**3 - k, lambda f, x: x))(0.0)
    with pytest.raises(numpy.linalg.LinAlgError, match="singular"):
        ax.grad(lambda k: scalar_root(lambda x: (x - k) ** 2, lambda f, x: 1.001))(1.0)
