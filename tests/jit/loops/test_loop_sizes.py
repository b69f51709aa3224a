"""Arrays large enough for vector loops, fusion and threads."""

import contextlib

import numpy
import pytest

import arrayx as ax
import arrayx as np
from loop_checks import agrees, alike, compiles, in_numpy, machine_code


def noise(*shape):
    return np.asarray(numpy.random.default_rng(0).uniform(-1, 1, shape))


def neighbours(n):
    u, v, w = noise(n), noise(n) ** 2, np.zeros(n)
    for _ in range(2):
        v[1:-1] += 0.1 * (u[2:] - u[:-2])
        u[1:-1] += 0.1 * (v[2:] - v[:-2])  # needs all of the statement before
        w[:] = u * v
        u -= w / w.max()
        v[:] = w[::-1]
    return u, v, w


def overlaps(n):
    a = noise(n)
    for _ in range(2):
        a[1:] += a[:-1]
        a[:-3] = a[3:] * 0.5
        a[:] = a[::-1] - a[0]
    return a


def masks_and_roll(n):
    a, total = noise(n), 0
    for i in range(2):
        a = np.roll(a, 1) - np.roll(a, -i - 2) / 2
        low = a < -0.5
        a[low] = -a[low]
        total += low.sum()
    return a, total, a[low]


@pytest.mark.parametrize("function", [neighbours, overlaps, masks_and_roll])
@pytest.mark.parametrize("n", [101, 300_000])
def test_statements_keep_their_order(function, n, threads):
    threads(3)
    agrees(function, n)


@compiles
def test_a_stencil_in_two_dimensions():
    u = noise(130, 67)
    for _ in range(3):
        u[1:-1, 1:-1] = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4
        u[0], u[:, -1] = u[1], u[:, -2]
        u -= u.mean(axis=0)
    return u


@compiles
def test_a_periodic_stencil_in_three_dimensions():
    u = noise(17, 9, 33).astype(np.float32)
    for _ in range(2):
        u = u + 0.1 * (np.roll(u, 1, 0) + np.roll(u, -1, 1) + np.roll(u, (1, 2), (1, 2)) - 3 * u)
    return u


@compiles
def test_complex_iteration_with_masks():
    c = noise(40, 50) + 1j * noise(50, 40).T
    z, count = np.zeros_like(c), np.zeros(c.shape, int)
    for i in range(8):
        inside = np.abs(z) < 2
        z[inside] = z[inside] ** 2 + c[inside]
        count[inside] = i
    return z, count


@compiles
def test_a_long_float32_sum_is_accurate():
    a = np.full(300_000, 0.1, np.float32)
    for i in range(2):
        total, mean = (a * (i + 1)).sum(), a.mean()
    return total, mean


def test_huge_angles():
    def f():
        a = noise(1000)
        a[[5, 500, 999]] = 1e22, -3e9, 1e300
        for i in range(2):
            waves = np.sin(a) + np.cos(a)
            a += np.sin(a * (i + 1))
        return waves, a[:5], a[6:500]

    agrees(f, exits=None)


@compiles
def test_extremes_with_nans():
    a, out = noise(1003), []
    for i in (1002, 500, 0):
        a[i] = np.nan
        out.append((a.max(), a.argmin(), np.minimum(a, 0).sum(), (a > 0).sum()))
    return out


def rows(out, a, where):
    for i in range(len(out)):
        for j in range(out.shape[1]):
            x = a[where[i], j]
            for _ in range(40):
                x = x * x * 0.5 - 0.3
            out[i, j] += x
    return i, j


def run_rows(function, bad=None):
    out, where = np.ones((200, 200)), np.arange(200)[::-1].copy()
    if bad is not None:
        where[bad] = 999
    with contextlib.suppress(IndexError):
        return function(out, noise(200, 200), where), out
    return None, out


def test_a_shared_outer_loop_that_raises_leaves_later_rows_unwritten(threads):
    threads(4)
    with machine_code(True):
        _, out = run_rows(ax.jit(rows), 3)
    assert (out[3:] == 1).all()
    alike(out, in_numpy(lambda: rows_by_arrays(3)))


def rows_by_arrays(stop):
    x, out = noise(200, 200)[::-1], np.ones((200, 200))
    for _ in range(40):
        x = x * x * 0.5 - 0.3
    out[:stop] += x[:stop]
    return out


def test_a_shared_outer_loop_with_no_variable_read_afterwards(threads):
    def f(out, a, where):
        for i in range(len(out)):
            for j in range(out.shape[1]):
                x = a[where[i], j]
                for _ in range(40):
                    x = x * x * 0.5 - 0.3
                out[i, j] += x

    threads(4)
    for bad in (None, 120):
        with machine_code(bad is not None):
            alike(run_rows(ax.jit(f), bad)[1], in_numpy(rows_by_arrays, bad))


def test_rows_that_depend_on_each_other_are_not_shared(threads):
    def f():
        a, bins = noise(400, 600), np.arange(400) % 3
        sums = np.zeros((3, 600))
        for i in range(1, 400):
            a[i] = np.sin(a[i - 1]) + a[i] / 2
        for i in range(400):
            sums[bins[i]] += np.exp(a[i])
        return a, sums

    threads(4)
    agrees(f)


def test_any_number_of_threads_gives_the_same_bits(threads):
    def f(a):
        norms = np.zeros(len(a))
        for _ in range(2):
            for i in range(len(a)):
                norms[i] = np.exp(a[i]).sum()
            a = np.tanh(a) / (a * a).sum() + a.sum(axis=0)
        return a, norms

    results = set()
    # A third call would compile the whole function, which may round in its own way.
    for count in (1, 1, 1, 2, 3, 7):
        threads(count)
        with machine_code():
            bits = b"".join(x.tobytes() for x in ax.jit(f)(noise(301, 503)))
        results = {bits} if count == 1 else results | {bits}
    assert len(results) == 1
