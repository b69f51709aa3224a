"""The tape's compact nodes for small arrays, against its general ones, which a checkpoint uses."""

import sys
import tracemalloc

import numpy
import pytest

import arrayx as ax
from arrayx_grad._linearization import Linearization
from checks import close

RNG = numpy.random.default_rng(0)
SHAPES = [(), (1,), (3,), (2, 1), (2, 3), (4, 1, 3), (2, 1, 2, 3)]
TOLERANCES = {"float64": 1e-12, "float32": 2e-5}


def drawn(shape, dtype="float64"):
    return numpy.asarray(RNG.uniform(0.2, 0.9, shape), dtype)


def check(f, *point, is_compact=True):
    """One cotangent is pulled in C, and a batch of them through general nodes made on the way."""
    tolerance = TOLERANCES[point[0].dtype.name]
    value, want = ax.vjp(ax.checkpoint(f), *[x.copy("K") for x in point])
    run = Linearization(lambda args: f(*args), tuple(x.copy("K") for x in point), "vjp")
    assert run.tape.is_compact == is_compact
    numpy.testing.assert_array_equal(run.value, value)
    cotangents = drawn((2, *value.shape), value.dtype)
    batches = ax.vmap(lambda g: run.pull([g]))(cotangents)
    for index, g in enumerate(cotangents):
        for got, batch, expected in zip(run.pull([ax.array(g)]), batches, want(g), strict=True):
            assert got.dtype == expected.dtype
            close(got, expected, rtol=tolerance, atol=tolerance)
            close(batch[index], expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", "sin cos exp log sqrt square tanh arctan abs negative".split())
def test_functions_of_one_operand(name, dtype):
    for shape in SHAPES:
        check(getattr(ax, name), drawn(shape, dtype))


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", "add subtract multiply divide power maximum arctan2".split())
def test_broadcasts_and_numbers(name, dtype):
    op = getattr(ax, name)
    for first in SHAPES:
        check(lambda x: op(op(x, 2), 0.5) + op(1.5, x) * op(x, x), drawn(first, dtype))
        for second in SHAPES[::2]:
            check(op, drawn(first, dtype), drawn(second, dtype))


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_products_sums_and_inverses(dtype):
    for rows, inner, columns in [(3, 4, 5), (1, 4, 1), (3, 1, 5), (1, 1, 1), (32, 32, 32)]:
        for left in [(inner,), (rows, inner)]:
            for right in [(inner,), (inner, columns)]:
                check(ax.matmul, drawn(left, dtype), drawn(right, dtype))
                check(
                    lambda a, b: a.T @ b[::-1].T,
                    drawn(left[::-1], dtype),
                    drawn(right[::-1], dtype),
                )
    for axis in [None, 0, -1, (0, 2), ()]:
        for keepdims in (False, True):
            check(lambda x: x.sum(axis, keepdims=keepdims), drawn((2, 1, 4, 3), dtype))  # noqa: B023
    check(ax.linalg.inv, drawn((4, 4), dtype) + 2 * numpy.eye(4, dtype=dtype))


def views_and_writes(x):
    windows = ax.lib.stride_tricks.sliding_window_view(x[0, :6], 3)
    x[1, 1:5] += windows.sum(1) * x[2, 3]
    x[2, ::-1][:4] = x[2, -5:-1] * ax.broadcast_to(x[0, :1], 4)
    x[0, 0], x[1, :2] = 0.5, x[2, 2]
    return ax.stack([x[1, :4], ax.ones(4), x[2, -4:]]) * x[:3, :4]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(3, 6), (40, 50)])
def test_views_and_writes_in_small_and_large_blocks(shape, order):
    check(views_and_writes, numpy.array(drawn(shape), order=order))


def test_compact_and_general_nodes_share_adjoints():
    def f(x, large):
        y = ax.sin(x) * ax.where(x > 0.5, x, x.astype("float32")) + large[:3]
        y[[0, 0]] = ax.cos(y[1:]) * (x * 1j).imag[1:]
        return y * y.max() * (large * y[0]).sum()

    check(f, drawn(3), drawn(5000), is_compact=False)


def test_a_constant_that_changes_between_uses():
    def f(x):
        weights, total = numpy.ones(40), 0.0
        for step in range(4):
            total = total + x * weights
            weights[step] += step % 2
        return total

    check(f, drawn(40))


def test_no_formula_runs_in_python_and_a_node_is_small():
    def chain(x):
        for _ in range(2000):
            x = ax.sin(x) * 0.9
        return x

    gradient, calls = ax.grad(chain), []
    gradient(1.0)
    tracemalloc.start()
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        gradient(1.0)
        assert tracemalloc.get_traced_memory()[1] < 300 * 4000
    finally:
        sys.setprofile(None)
        tracemalloc.stop()
    assert len(calls) < 10
