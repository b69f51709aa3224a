"""Compiled loops carry derivatives. Finite differences of plain NumPy say what those should be."""

import math

import numpy
import pytest

import arrayx as ax
import arrayx as np
from checks import close, differences
from loop_checks import counting, in_numpy, machine_code

X = numpy.random.default_rng(0).normal(size=16)
DIRECTION = numpy.cos(X)


def check(function, exits=False):
    want = differences(lambda x: in_numpy(function, x), X)
    for gradient in ax.jit(ax.grad(function)), ax.grad(ax.jit(function)):
        with machine_code(exits), counting() as change:
            close(gradient(ax.array(X)), want, 1e-5, 1e-7)
        assert change["pulls"]
    with machine_code(exits), counting() as change:
        value, tangent = ax.jvp(ax.jit(function), (ax.array(X),), (ax.array(DIRECTION),))
    assert change["pushes"]
    close(value, in_numpy(function, X.copy()))
    close(tangent, want @ DIRECTION, 1e-5, 1e-7)


def differentiates(function):
    """Makes a test: both modes are right, and the function's loops never leave."""
    return lambda: check(function)


def differentiates_with_exits(function):
    return lambda: check(function, exits=True)


@differentiates
def test_a_nonlinear_stencil_that_overlaps_itself(x):
    u = x * 1
    for _ in range(20):
        u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2]) - 0.01 * u[1:-1] ** 3
    return np.sum(u**2)


@differentiates
def test_a_while_with_jumps(x):
    total, n = x[0], 0
    while True:
        total, n = total * 1.3 + math.sin(x[n % 5]) + 2, n + 1
        if n == 3:
            continue
        total += np.tanh(x).max()
        if abs(total) > 50:
            break
    return total


def relax(u, i):
    u[i] = (u[i - 1] * u[i + 1] + u[i]) / 2


@differentiates
def test_a_helper_that_writes_to_a_view_with_gaps(x):
    u = np.tanh(x)
    backwards = u[::-2]
    for _ in range(3):
        for i in range(1, len(backwards) - 1):
            relax(backwards, i)
    return u @ np.arange(16)


@differentiates
def test_a_factorisation_in_place(x):
    a = x.reshape(4, 4) @ x.reshape(4, 4).T + np.eye(4)
    for i in range(4):
        for j in range(i):
            a[i, j] = (a[i, j] - a[i, :j] @ a[j, :j]) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - a[i, :i] @ a[i, :i])
    return np.sum(np.tril(a) ** 3)


@differentiates
def test_triangles_and_running_sums(x):
    a = x.reshape(4, 4)
    for k in range(-1, 2):
        a = np.tanh(np.triu(a.T, k) + np.tril(a * a) + a.cumsum(0) - np.cumsum(a[k]))
    return np.cumsum(a, axis=-1).ravel() @ x


@differentiates
def test_index_arrays_that_repeat(x):
    u, picks = x * 1, np.array([3, 0, 3, 7, 7, 7])
    for i in range(4):
        u[picks] = np.sin(u[picks + i]) * u[picks]
    return u @ u


@differentiates
def test_matrices_and_complex_numbers(x):
    a, v = x.reshape(4, 4) + 3 * np.eye(4), x[:4] * 1
    for _ in range(4):
        v = np.linalg.solve(a, v) + a @ v / 10
        a = a + a @ a.T / 100
        v = abs((v + 1j * v[::-1]) ** 2 / (1 + 2j)) + np.where(v > 0, v, v / 10)
        v /= np.linalg.norm(v)
    return v.sum() + a.min(axis=0).sum()


@differentiates
def test_lists_of_numbers_and_of_arrays(x):
    sums, states, y = [], [], x * 1
    for i in range(6):
        y = np.sin(y) * x + np.exp(-y * y)
        sums.append(y.sum())
        states.append(y)
        if i > 1:
            sums[0] = sums[i - 1] * sums[0] / 10
    return np.sum(np.array(sums) ** 2) + np.sum(np.stack(states) ** 3)


@differentiates
def test_an_array_that_gains_its_derivative_in_the_loop(x):
    out = np.ones(16)
    for i in range(1, 16):
        out[i] = out[i - 1] * np.cos(x[i])
    return out.sum()


def test_an_array_that_gains_its_derivative_through_a_view():
    def through(x):
        a, total = np.ones(4), 0.0
        view = str(a) and a[::-1]  # the loop is then entered with both
        for i in range(4):
            total += a[2] * x[i]
            view[i] = x[i + 4] ** 3
        return total

    check(through, exits=None)


@differentiates_with_exits
def test_a_library_call_in_an_inner_loop(x):
    y = x * 1
    for i in range(6):
        for j in range(4):
            y[j] = y[j] * y[j + 1] / 2 + 0.3
            if j == 2 and i % 2:
                y = np.convolve(y, x[:3], "same") / 3
        y *= np.cos(y)
    return y @ y


@differentiates_with_exits
def test_an_error_that_is_caught_outside_the_loop(x):
    y, total = x * 1, 0
    try:
        for i in range(40):
            total += y[i] ** 2
            y[i] = total / 100
    except IndexError:
        total *= 2
    return total + y.sum()


class Window:
    def __init__(self, x):
        self.x, self.total = x, 0.0

    def __iter__(self):
        for i in range(len(self.x) - 1):
            yield np.sin(self.x[i]) * self.x[i + 1]


def test_an_iterator_that_computes_and_an_attribute_that_adds_up():
    def added(x):
        window = Window(x)
        for item in window:
            window.total = window.total / 2 + item**2
        return window.total

    check(added, exits=None)


@pytest.mark.parametrize(
    ("step", "x", "want"),
    [
        (lambda x: np.maximum(x, 1.0).sum(), [1.0, 2.0, 0.0], [0.5, 1, 0]),
        (lambda x: x.max(), [3.0, 1.0, 3.0], [0.5, 0, 0.5]),
        (lambda x: abs(x).sum(), [0.0, -2.0, 2.0], [0, -1, 1]),
        (lambda x: np.where(x > 0, np.sqrt(x), 0).sum(), [0.0, 4.0, 0.25], [0, 0.25, 1]),
        (lambda x: np.sqrt(x).sum(), [0.0, 4.0, 0.25], [numpy.inf, 0.25, 1]),
    ],
)
@pytest.mark.parametrize("steps", [3, 5000])  # a long run first tries products that ignore zeros
def test_ties_and_infinite_slopes_are_as_they_are_in_python(step, x, want, steps):
    def repeated(x):
        total = 0.0
        for _ in range(steps):
            total = total / 2 + step(x * 1) / 2
        return total / (1 - 0.5**steps)

    with numpy.errstate(divide="ignore"):
        close(ax.grad(step)(ax.array(x)), want)
        with machine_code(), counting() as change:
            close(ax.jit(ax.grad(repeated))(ax.array(x)), want)
    assert change["pulls"] == 1


def test_single_precision_stays_single():
    def squares(x):
        y = x * 1
        for _ in range(3):
            y[:] = y * y
        return y.sum()

    x = numpy.float32([0.5, -1.0, 1.25])
    with machine_code():
        gradient = ax.jit(ax.grad(squares))(ax.array(x))
    assert gradient.dtype == numpy.float32
    close(gradient, 8 * x**7, 1e-6)


def test_an_element_is_read_before_a_branch_overwrites_it():
    def swapping(x):
        a, b = np.tile(x, 2)[:19], np.cos(np.arange(19.0))
        w = b * a
        for _ in range(2):
            for i in range(len(a)):
                if b[i - 1] > w[i]:
                    b[i - 1], w[i] = w[i] * 0.75, b[i - 1]
                else:
                    w[i] *= b[i - 1]
        return w @ np.arange(19)

    check(swapping)


def growing(x):
    states = [x * 1]
    for _ in range(30):
        states.append(states[-1] + np.sin(states[-1]) * x / 10)
        states[-1][0] *= 0.9
    return np.sum(np.array(states) ** 2)


def test_a_list_that_grows_from_its_last_item():
    check(growing, exits=None)


@differentiates
def test_library_calls_that_give_integers_or_truths(x):
    y = x * 1
    for _ in range(100):
        before, y = y, np.cos(y) * x / 10
        y[np.argsort(y)[3]] *= 1.5
        if np.allclose(y, before, atol=1e-3):
            break
    return y @ x


@pytest.mark.parametrize(("rate", "kind"), [(1.0, float), (70.0, numpy.float64)])
def test_a_number_is_tracked_only_if_its_path_gave_it_a_derivative(rate, kind):
    seen = []

    def decay(k):
        u, t = 1.0, 0.0
        for _ in range(20):
            dt = min(0.01, 0.5 / abs(k * u))
            u, t = u - dt * k * u, t + dt
        seen.append(t.__class__)
        return u + t

    want = (decay(rate * (1 + 1e-6)) - decay(rate * (1 - 1e-6))) / (2e-6 * rate)
    with machine_code(None):
        close(ax.jit(ax.grad(decay))(rate), want, 1e-5)
        close(ax.jvp(ax.jit(decay), (rate,), (1.0,))[1], want, 1e-5)
    assert seen[2:] == [kind, kind]
