"""Derivatives through assignment, views and shared memory."""

import math

import numpy
import pytest

import arrayx as ax
from checks import check_gradient, close, differences

pytestmark = [pytest.mark.portable, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


# Assignment inside a differentiated function


def test_block_written_into_a_zeros_buffer():
    """Allocating an array and filling it in pieces works under grad."""

    def model(xp, k):
        stiffness = xp.zeros((3, 3))
        stiffness[:2, :2] = k
        stiffness[1:, 1:] += 2.0 * k
        load = xp.array([1.0, -2.0, 0.5])
        return xp.sum((stiffness @ load) ** 2)

    check_gradient(model, [[1.5, -0.4], [0.3, 2.0]])


def test_recurrence_reads_and_writes_one_array():
    """A time-stepping loop may read earlier entries of the array it is filling."""

    def model(xp, p):
        path = xp.empty(7)
        path[0] = p[0]
        for t in range(1, 7):
            path[t] = p[1] * xp.sin(path[t - 1]) + p[2] * path[t - 1] ** 2
        return xp.sum(path * path)

    check_gradient(model, [0.6, 1.1, -0.3])


def test_overwriting_a_result_the_derivative_needs():
    """Changing a result in place leaves the derivatives of its earlier uses intact."""

    def model(xp, x):
        y = xp.exp(x)
        before = xp.sum(y * y)
        y[::2] = 0.25
        y *= x
        return before + xp.sum(y)

    check_gradient(model, [0.2, -0.7, 0.9, 0.4])


def test_constant_buffer_refilled_after_use():
    """The gradient uses what a constant array held when it was read, not what it holds later."""

    def model(xp, x):
        weights = xp.zeros(3)
        total = 0.0
        for level in (1.0, 10.0, 100.0):
            weights[:] = level
            total = total + xp.sum(weights * x)
        return total

    close(ax.grad(lambda x: model(ax, x))(ax.array([0.5, 1.5, -2.0])), [111.0] * 3)


# Views and overlapping memory


def test_slice_and_base_see_each_others_writes():
    """A slice shares memory with its base in both directions, with or without grad."""

    def model(xp, x):
        base = x * 1.0
        tail = base[2:]
        tail *= x[0]
        base[3] = x[1] ** 2
        return xp.sum(base * xp.arange(1.0, 6.0)) + xp.sum(tail**2)

    x = numpy.array([1.5, -0.5, 2.0, 0.7, 1.1])
    close(model(ax, ax.array(x)), model(numpy, x))
    check_gradient(model, x)


def test_in_place_update_from_own_transpose():
    """An in-place operation reads all of its operand before it writes, as NumPy does."""
    start = numpy.arange(90000.0).reshape(300, 300)
    big = ax.array(start)
    alias = big
    big -= big.T
    close(alias, start - start.T)

    def model(xp, m):
        a = m * 1.0
        a *= a.T
        return xp.sum(a * xp.arange(9.0).reshape(3, 3))

    check_gradient(model, numpy.cos(numpy.arange(9.0)).reshape(3, 3))


def test_negative_step_slice_is_a_writable_view():
    """A backwards slice can be read, written and differentiated."""

    def model(xp, x):
        a = x**2
        backwards = a[::-2]
        backwards += x[:3]
        return xp.sum(a * x[::-1])

    check_gradient(model, [0.3, 1.2, -0.6, 2.0, 0.9, -1.4])


# Arguments, outer arrays and foreign memory


@pytest.mark.parametrize("make", [ax.array, numpy.array])
@pytest.mark.parametrize("key", [numpy.s_[:, 1], numpy.s_[::-1, ::2], numpy.s_[...]])
def test_writes_to_an_argument_happen_once_and_stay(make, key):
    def f(a):
        a[1:] *= a[:-1]
        return (a.T[::-1] ** 2).sum()

    start = numpy.arange(1.0, 13.0).reshape(3, 4) / 5
    base, want = make(start), start.copy()
    gradient = ax.grad(f)(base[key])
    f(want[key])
    close(base, want)
    close(gradient, differences(f, start[key].copy()), rtol=1e-5)
    assert float(base[0, 0]) == want[0, 0]


def test_outer_buffer_is_ordinary_afterwards():
    buffer = ax.zeros(3)
    tail = buffer[1:]

    def f(x):
        buffer[:] = x * x
        return tail.sum()

    for _ in range(2):
        close(ax.grad(f)(ax.array([1.0, 2.0, 3.0])), [0, 4, 6])
        assert buffer.tolist() == [1, 4, 9]


def test_other_references_to_an_argument_are_constants():
    x = ax.array([1.0, 2.0])
    close(ax.grad(lambda a: ax.sum(a * x))(x), x)
    close(ax.grad(lambda a, b: ax.sum(a * b**2), (0, 1))(x, x), [[1, 4], [2, 8]])
    close(ax.grad(lambda a: ax.sum(a[0] * a[1] ** 2))(ax.broadcast_to(x, (2, 2))), [[1, 4], [2, 8]])


@pytest.mark.parametrize("make", [ax.array, pytest.param(numpy.array, marks=pytest.mark.cpu_only)])
def test_write_through_another_reference(make):
    def after_the_last_use(a, b):
        total = ax.sum(a * a)
        b[0] = 9.0
        return total

    def before_a_use(a, b):
        b[0] = 9.0
        return ax.sum(a * a)

    x = make([1.0, 2.0])
    close(ax.grad(after_the_last_use)(x, x), [2, 4])
    for argnums in (0, (0, 1)):
        with pytest.raises(ValueError, match="another reference"):
            ax.grad(before_a_use, argnums)(x, x)


@pytest.mark.parametrize("size", [3, 5000])
@pytest.mark.parametrize("exported", ["never", "before", "during", "foreign"])
@pytest.mark.cpu_only
def test_constants_changed_behind_the_librarys_back(size, exported):
    weights = numpy.ones(size) if exported == "foreign" else ax.ones(size)
    alias = numpy.asarray(weights) if exported == "before" else weights

    def f(x):
        total = 0.0
        for level in (2.0, 2.0, 5.0):
            total = total + ax.sum(weights * x)
            (numpy.asarray(weights) if exported == "during" else alias)[:] = level
        return total

    close(ax.grad(f)(ax.ones(size)), numpy.full(size, 5.0))


@pytest.mark.parametrize("make", [ax.array, numpy.array])
def test_pullback_outlives_changes_to_everything(make):
    x, index, weights = make([0.5, 1.0]), make([1, 1]), make([2.0, 3.0])
    out, pull = ax.vjp(lambda a: ax.exp(ax.sin(a)[index] * weights), x)
    want = numpy.array(pull(ax.ones(2))[0])
    close(want, [0, math.cos(1) * sum(w * math.exp(w * math.sin(1)) for w in (2, 3))])
    for array in (x, index, weights, out):
        array[...] = 0
    close(pull(ax.ones(2))[0], want)


def test_real_and_imaginary_views_are_writable():
    def model(xp, x):
        z = xp.zeros(3, complex)
        z.real, z.imag[1:] = x, x[:2] ** 2
        z *= z
        return xp.sum(z.view(float) * xp.arange(6))

    check_gradient(model, [0.3, -1.2, 0.8])


@pytest.mark.cpu_only
def test_memory_that_cannot_hold_a_derivative_is_refused():
    for write in (
        lambda x: numpy.zeros(2).__setitem__(..., x),
        lambda x: numpy.add(x, 1, out=numpy.zeros(2)),
        lambda x: numpy.zeros(2).__setitem__(0, x[0]),
        lambda x: x.astype(object),
        lambda x: x.astype(str),
        lambda x: x / [1, math.factorial(25)],
        lambda x: x[0] * numpy.array(2.0, object),
        lambda x: x * numpy.timedelta64(1, "s"),
        lambda x: ax.zeros(2, [("p", float), ("q", float)]).__setitem__("p", x),
        lambda x: (x * 1).view(int).__setitem__(0, 1),
        lambda x: (x * 1).view("f").sum(),
    ):
        with pytest.raises(TypeError, match=r"derivative"):
            ax.grad(lambda x, write=write: (write(x), x.sum())[1])(ax.ones(2))
    with pytest.raises(ValueError, match="outside"):
        ax.grad(lambda x: ax.lib.stride_tricks.as_strided(x, (3,)).sum())(ax.ones(4)[:2])


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("transform", [ax.grad, ax.jacfwd, ax.hessian, ax.vmap])
def test_after_an_exception_arrays_hold_what_was_written(error, transform):
    def f(a):
        a *= 2
        raise error

    x = ax.ones((2, 2))
    with pytest.raises(error):
        transform(f)(x)
    assert x.tolist() == [[2, 2], [2, 2]]
    close(ax.grad(lambda a: (a * a).sum())(x), 2 * x)


@pytest.mark.parametrize(
    "overwrite",
    [
        ax.median,
        ax.nanmedian,
        numpy.median,
        lambda a, **options: ax.quantile(a, 0.5, **options),
        lambda a, **options: ax.nanpercentile(a, 50, **options),
    ],
)
def test_overwrite_input_is_a_write(overwrite):
    def f(x):
        weights = ax.array([3.0, 1.0, 2.0])
        total = ax.sum(x * weights)
        overwrite(weights, overwrite_input=True)
        return total

    close(ax.grad(f)(ax.ones(3)), [3, 1, 2])


@pytest.mark.cpu_only
def test_numpy_buffers_among_the_arguments_are_one_memory():
    def f(x, first, second):
        first[:] = x
        return second.sum()

    buffer = numpy.zeros(3)
    close(ax.grad(f)(ax.ones(3), buffer, buffer), [1, 1, 1])
    close(ax.grad(f)(ax.ones(3), buffer[::-1], second=buffer[1:]), [1, 1, 0])


@pytest.mark.cpu_only
def test_numpy_buffers_in_containers_accept_tracked_writes():
    def f(x, state):
        state["pair"][0][:] = x
        state["log"].append("called")
        return state["log"][0].sum()

    buffer = numpy.zeros(2)
    pair, log = (buffer, None), [buffer]
    state = {"pair": pair, "log": log}
    state["itself"] = state
    close(ax.grad(f)(ax.ones(2), state), [1, 1])
    assert state["pair"] is pair and log[0] is buffer and log[1] == "called"
    close(buffer, [1, 1])


def test_at_refuses_a_read_only_argument():
    for size in (1, 3):
        with pytest.raises(ValueError, match="read-only"):
            ax.grad(lambda x: (ax.add.at(x, [0], 1.0), x.sum())[1])(ax.broadcast_to(0.7, size))


@pytest.mark.parametrize(
    "make",
    [
        lambda xp, m: xp.take(m, [0, 1], 1),
        lambda xp, m: xp.pad(m, 1, "edge"),
        lambda xp, m: xp.sort(m.T),
        lambda xp, m: xp.concatenate([m.T, m.T]),
        lambda xp, m: xp.einsum("ij,kj->ki", m, m[:2]),
    ],
)
def test_a_write_through_reshape_lands_where_it_does_in_numpy(make):
    def model(xp, m):
        result = make(xp, m)
        result.reshape(-1)[0] = 100
        return result.sum()

    check_gradient(model, numpy.sin(numpy.arange(12.0)).reshape(3, 4))


def test_an_assignment_that_overlaps_its_source_reads_it_first():
    """With one axis and unequal strides NumPy does not, and its value would not fit the slope."""

    def spread(x):
        y = x * 1
        y[::2] = y[:4]
        return y[4]

    x = ax.arange(8.0)
    value, gradient = ax.value_and_grad(spread)(x)
    assert (value, gradient.tolist()) == (2, [0, 0, 1, 0, 0, 0, 0, 0])
    assert ax.jvp(spread, (x,), (10 * x,)) == (2, 20)
