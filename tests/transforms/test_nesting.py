"""Nested transforms, threads, and the cost of long computations."""

import concurrent.futures
import gc
import itertools
import threading
import tracemalloc
import weakref

import numpy
import pytest

import arrayx as ax
from checks import close

pytestmark = [pytest.mark.portable, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


# Nesting, threads, long computations and memory


def test_inner_derivative_closes_over_the_outer_variable():
    """Nested derivatives keep their variables apart, even when both are the same array."""

    def reverse(f, x):
        return ax.grad(f)(x)

    def forward(f, x):
        return ax.jvp(f, (x,), (ax.ones_like(x),))[1]

    # The inner derivative is 3 x**4, so the outer one is 12 x**3.
    for outer, inner in itertools.product((reverse, forward), repeat=2):
        got = outer(lambda x, inner=inner: inner(lambda y: x * x * y**3, x), ax.array(0.5))
        close(got, 1.5)


def test_nested_gradient_while_another_thread_differentiates():
    """A gradient that starts and ends in another thread does not disturb this one."""
    other_started, main_started, other_finished = (threading.Event() for _ in range(3))

    def waiting_square(x):
        other_started.set()
        main_started.wait(2)
        return x * x

    def other():
        try:
            return ax.grad(waiting_square)(ax.array(3.0))
        finally:
            other_finished.set()

    def outer(x):
        main_started.set()
        other_finished.wait(2)
        return x * ax.grad(lambda y: x * y * y)(ax.array(5.0))

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(other)
        other_started.wait(2)
        got = ax.grad(outer)(ax.array(2.0))
    close(future.result(), 6.0)
    close(got, 40.0)


def test_long_chain_of_operations():
    """The length of a computation is not limited by Python's recursion limit."""

    def f(x):
        for _ in range(4000):
            x = x * 1.0001 + 0.001
        return x

    close(ax.grad(f)(ax.array(0.3)), 1.0001**4000)


def test_memory_is_released_without_the_cycle_collector():
    """Arguments and intermediate arrays are freed as soon as a transformed call returns."""
    size = 20000
    gradient = ax.grad(lambda x: ax.sum(ax.tanh(x * x) * x))
    for f in (
        gradient,
        ax.jit(gradient),
        ax.vmap(gradient),
        lambda x: ax.jvp(gradient, (x,), (x,)),
    ):
        for _ in range(3):
            f(ax.ones(size))
        ax.synchronize()
        gc.collect()
        gc.disable()
        tracemalloc.start()
        try:
            for k in range(20):
                x = ax.full(size, 0.1 * k)
                argument = weakref.ref(x)
                f(x)
                del x
                assert argument() is None
            ax.synchronize()  # a simulator's queue holds memory too
            still_held = tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()
            gc.enable()
        assert still_held < 10 * size * 8


# Further cases


def forward_slope(f):
    return lambda x: ax.jvp(f, (x,), (ax.ones_like(x),))[1]


def reverse_slope(f):
    return ax.grad(lambda x: f(x).sum())


def mapped_slope(f):
    return ax.vmap(lambda x: reverse_slope(f)(x[None])[0])


@pytest.mark.parametrize(
    "modes", list(itertools.product((forward_slope, reverse_slope, mapped_slope), repeat=3))
)
@pytest.mark.parametrize("wrap", [lambda f: f, ax.checkpoint])
def test_every_nesting_to_depth_three_with_writes(modes, wrap):
    def f(x):
        buffer = ax.ones((2, len(x)))
        buffer[0] = x
        for _ in range(2):
            buffer[1] *= buffer[0]
            buffer[0] *= x
        return buffer[::-1].prod(0)  # x**6

    f = wrap(f)
    for mode in modes:
        f = mode(f)
    close(f(ax.array([0.5, -2.0])), [15.0, -960.0])


def test_work_handed_to_other_threads_is_differentiated():
    def f(x):
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            return sum(pool.map(lambda k: ax.sum(x**k), range(1, 4)))

    close(ax.grad(f)(ax.array([2.0])), [17.0])


def peak_bytes(action):
    action()
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_is_linear_in_element_writes(chosen_device):
    def recurrence(p, length):
        path = ax.zeros((length, 2))
        for t in range(1, length):
            path[t] = p * ax.sin(path[t - 1]) + path[t - 1, 0] + 1
        return path.sum()

    lengths = (200, 2000) if chosen_device == "cpu" else (40, 400)  # a simulator is slow
    short, long = (peak_bytes(lambda n=n: ax.grad(recurrence)(0.1, n)) for n in lengths)
    assert long < 12 * short


def test_an_unchanged_foreign_constant_is_copied_once():
    matrix = numpy.eye(200)

    def f(x):
        for _ in range(50):
            x = matrix @ x
        return x.sum()

    assert peak_bytes(lambda: ax.grad(f)(ax.ones(200))) < 3 * matrix.nbytes


@pytest.mark.cpu_only
def test_checkpoint_lowers_the_peak():
    def block(x):
        for _ in range(10):
            x = ax.sin(x)
        return x

    def gradient(step):
        def f(x):
            for _ in range(10):
                x = step(x)
            return x.sum()

        return ax.grad(f)(ax.ones(10_000))

    close(gradient(ax.checkpoint(block)), gradient(block))
    assert peak_bytes(lambda: gradient(ax.checkpoint(block))) < 0.3 * peak_bytes(
        lambda: gradient(block)
    )


def test_checkpoint_runs_python_once():
    rng, calls, state = ax.random.default_rng(0), [], ax.ones(3)

    @ax.checkpoint
    def noisy(x):
        calls.append(rng.normal(size=3))
        state[...] *= 2
        return ax.sin(x * calls[0]) * state

    close(ax.grad(lambda x: noisy(x).sum())(ax.ones(3)), 2 * calls[0] * ax.cos(calls[0]))
    assert len(calls) == 1 and state.tolist() == [2, 2, 2]
