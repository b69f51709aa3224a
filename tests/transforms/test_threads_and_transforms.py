"""A transformed function whose own threads write separate parts of one array."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

import arrayx as ax

ROWS, LENGTH = 4, 400_000  # long enough for each write to let the other threads run


def in_threads(prepare, write):
    together = threading.Barrier(ROWS)

    def work(row):
        value = prepare(row)
        together.wait(10)
        write(row, value)

    with ThreadPoolExecutor(ROWS) as pool:
        list(pool.map(work, range(ROWS)))


def doubled(x):
    out = ax.zeros(x.shape)
    in_threads(lambda row: x[row] * 2, out.__setitem__)
    return out


def overwritten_after_use(x):
    factor = ax.full(x.shape, 2.0)
    product = x * factor
    in_threads(lambda row: 0.0, factor.__setitem__)
    return product


def doubled_in_place(x):
    out = x + 0
    in_threads(lambda row: out[row] * 2, out.__setitem__)
    return out


@pytest.mark.parametrize("function", [doubled, overwritten_after_use, doubled_in_place])
@pytest.mark.parametrize(
    "transformed",
    [
        lambda f, x: ax.grad(lambda x: f(x).sum())(x),
        lambda f, x: ax.jvp(f, (x,), (x,))[1],
        lambda f, x: ax.vmap(f)(x[None])[0],
        lambda f, x: ax.jit(f)(x),
    ],
    ids=["grad", "jvp", "vmap", "jit"],
)
def test_no_row_is_lost(function, transformed):
    x = ax.ones((ROWS, LENGTH))
    for _ in range(8):  # it is a race
        assert transformed(function, x).mean(1).tolist() == [2] * ROWS


@pytest.mark.parametrize("ones", [ax.ones, lambda shape: ax.asarray(numpy.ones(shape))])
def test_a_checkpoint_replays_each_threads_writes(ones):
    def powers(x):
        out = ones(x.shape)

        def multiply(row, factor):
            for _ in range(4):
                out[row] = out[row] * factor

        in_threads(x.__getitem__, multiply)
        return out.sum()

    x = ax.full((ROWS, LENGTH), 2.0)
    for _ in range(8):
        assert ax.grad(ax.checkpoint(powers))(x).mean(1).tolist() == [4 * 2**3] * ROWS
