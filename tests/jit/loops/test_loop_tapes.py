"""A compiled loop is one node on the tape: what it keeps, and how it gets on with the rest."""

import contextlib
import signal
import tracemalloc
import types

import numpy
import pytest

import arrayx as ax
import arrayx as np
from checks import close, differences
from loop_checks import counting, in_numpy, machine_code, soon_after_compiling

X = numpy.array([0.3, -0.7, 1.1, 0.5])


def recurrence(x):
    y = x * 1
    for i in range(1, len(x)):
        y[i] = np.sin(y[i - 1]) * x[i]
    return y


def total(x):
    return np.sum(recurrence(x) ** 2)


def slopes(x):
    return differences(lambda v: in_numpy(total, v), x, 1e-4)


JACOBIAN = numpy.array(
    [differences(lambda v, k=k: in_numpy(recurrence, v)[k], X) for k in range(4)]
)


@pytest.fixture
def pullback():
    with machine_code():
        return ax.vjp(ax.jit(recurrence), ax.array(X))[1]


def test_a_pullback_may_be_called_again(pullback):
    with counting() as change:
        for row, cotangent in zip(JACOBIAN, ax.eye(4), strict=True):
            close(pullback(cotangent)[0], row, 1e-6)
    assert change["pulls"] == 4


def test_a_pullback_may_be_mapped_or_differentiated(pullback):
    def pulled(cotangent):
        return pullback(cotangent)[0]

    close(ax.vmap(pulled)(ax.eye(4)), JACOBIAN, 1e-6)
    close(ax.jvp(pulled, (ax.ones(4),), (ax.array(X),))[1], X @ JACOBIAN, 1e-6)
    close(ax.grad(lambda cotangent: pulled(cotangent) @ X)(ax.ones(4)), JACOBIAN @ X, 1e-6)


def test_a_differentiated_pullback_keeps_zeros_against_infinite_slopes():
    def roots(x):
        y = x * 1
        for i in range(3):
            y[i] = np.sqrt(y[i])
        return y

    with machine_code():
        _, pullback = ax.vjp(ax.jit(roots), ax.array([0.0, 1, 4]))
    (value,), (tangent,) = ax.jvp(pullback, (ax.array([0.0, 1, 1]),), (ax.array([0.0, 1, 0]),))
    assert (value.tolist(), tangent.tolist()) == ([0, 0.5, 0.25], [0, 0.5, 0])


def test_a_loop_that_is_finished_in_python_may_write_to_an_attribute_named_data():
    def noting(x, box):
        total = 0.0
        for i in range(70):
            total = total + x[0]
            if i == 50:
                print(end="")  # which machine code leaves to Python
                box.data[0] = 1
        return total

    box = types.SimpleNamespace(data=np.zeros(1))
    with machine_code(exits=True):
        assert ax.jit(ax.grad(noting))(ax.ones(1), box).tolist() == [70]
    assert box.data[0] == 1


def test_a_write_after_the_loop_leaves_what_it_reads_again():
    def overwriting(x):
        y, weights = x * 1, np.arange(4.0)
        for _ in range(50):
            for i in range(4):
                y[i] += weights[i] * x[i] / 50
        weights[:] = 100
        return y.sum()

    with machine_code():
        close(ax.jit(ax.grad(overwriting))(ax.array(X)), 1 + numpy.arange(4))


@pytest.mark.parametrize("jacobian", [ax.jacrev, ax.jacfwd])
def test_jacobians(jacobian, compiling):
    close(jacobian(ax.jit(recurrence))(ax.array(X)), JACOBIAN, 1e-6)


def test_second_derivatives_and_batches(compiling):
    compiled = ax.jit(total)
    with machine_code():
        ax.grad(compiled)(ax.array(X))
    hessian = [(slopes(X + h) - slopes(X - h)) / 2e-4 for h in 1e-4 * numpy.eye(4)]
    for second in ax.hessian(compiled), ax.jit(ax.jacrev(ax.grad(total))):
        close(second(ax.array(X)), hessian, 1e-5, 1e-6)
    for batched in ax.vmap(ax.grad(compiled)), ax.grad(lambda xs: ax.vmap(compiled)(xs).sum()):
        close(batched(ax.array([X, 2 * X])), [slopes(X), slopes(2 * X)], 1e-6)


def test_checkpoints(compiling):
    close(ax.jit(ax.grad(ax.checkpoint(total)))(ax.array(X)), slopes(X), 1e-6)


def test_a_custom_derivative_in_a_loop_is_used(compiling):
    @ax.custom_vjp
    def doubled(x):
        return x * 2

    doubled.defvjp(lambda x: (x * 2, None), lambda _, g: (g * 3,))

    def repeated(x):
        for _ in range(4):
            x = doubled(x) + 1
        return x.sum()

    close(ax.jit(ax.grad(repeated))(ax.array(X)), numpy.full(4, 81.0))


def bytes_kept(function, x):
    compiled = ax.jit(function)
    with machine_code(), counting() as change:
        ax.grad(compiled)(x)
        tracemalloc.start()
        with contextlib.ExitStack() as stack:
            stack.callback(tracemalloc.stop)
            _, pullback = ax.vjp(compiled, x)
            kept = tracemalloc.get_traced_memory()[0]
        pullback(1.0)
    assert change["pulls"] == 2
    return kept


def diffusion(power):
    def diffuse(x):
        u = x * 1
        for _ in range(500):
            u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] ** power + u[:-2])
        return u.sum()

    return diffuse


def test_a_linear_stencil_keeps_nothing_and_a_nonlinear_one_an_array_a_step():
    x = ax.linspace(0, 1, 2000)
    assert bytes_kept(diffusion(1), x) < 10 * x.nbytes
    assert 400 * x.nbytes < bytes_kept(diffusion(3), x) < 900 * x.nbytes


def test_a_factorisation_keeps_no_more_than_a_few_copies_of_its_matrix():
    def cholesky(x):
        a = x * 1
        for i in range(len(a)):
            for j in range(i):
                a[i, j] = (a[i, j] - a[i, :j] @ a[j, :j]) / a[j, j]
            a[i, i] = np.sqrt(a[i, i] - a[i, :i] @ a[i, :i])
        return a.sum()

    x = ax.eye(200) + 0.5
    assert bytes_kept(cholesky, x) < 8 * x.nbytes


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def until_interrupted(x):
    sums = np.zeros(2)
    try:
        for _ in range(20_000_000_000):
            sums[:] = sums[0] + x[0], sums[1] + 3 * x[0]
    except KeyboardInterrupt:
        return sums


@pytest.mark.parametrize("mode", ["vjp", "jvp"])
def test_ctrl_c_leaves_the_derivative_of_the_steps_that_were_taken(mode):
    compiled, x = ax.jit(until_interrupted), ax.ones(1)
    with machine_code(None), soon_after_compiling(ctrl_c):
        sums, rest = ax.jvp(compiled, (x,), (x,)) if mode == "jvp" else ax.vjp(compiled, x)
    assert sums[0] > 1000
    if mode == "jvp":
        assert rest.tolist() == sums.tolist()
    else:
        assert rest(ax.ones(2))[0].tolist() == [sums.sum()]


def test_ctrl_c_stops_a_backward_pass_which_may_then_be_run_again():
    def halving(x):
        y = x[0]
        for _ in range(1):  # an outermost loop would be cut into many short runs
            for _ in range(50_000_000):
                y = y / 2 + x[1]
        return y

    with machine_code():
        _, pullback = ax.vjp(ax.jit(halving), ax.ones(2))
    with counting() as whole:
        close(pullback(1.0)[0], [0, 2])
    old = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with counting() as change, pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
            pullback(1.0)
    finally:
        signal.signal(signal.SIGVTALRM, old)
    assert change["pulls"] < whole["pulls"]
    close(pullback(1.0)[0], [0, 2])
