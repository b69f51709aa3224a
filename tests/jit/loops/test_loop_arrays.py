"""NumPy's functions and random draws compile, or are called from compiled code."""

import random

import numpy

import arrayx as ax
import arrayx as np
from loop_checks import compiles, leaves

NOISE = numpy.sin(numpy.arange(1.0, 5000) ** 2)


def waves(*shape):
    return np.array(numpy.resize(NOISE, shape))


@compiles
def test_slices_of_varying_length():
    a = waves(6, 6) + 6 * np.eye(6)
    for k in range(6):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
        left = a[k, :k] @ a[:k, k]
    return a, left


@compiles
def test_masks_and_index_arrays():
    a, where, out = waves(9), np.array([0, 3, 3, -1]), []
    for i in range(3):
        a[a < 0] += 0.3
        a[where] += i
        out.append(a[a > 0.5].sum() + a[where[i:]])
    return a, out


@compiles
def test_reductions():
    a, out = waves(3, 4), []
    for i in range(3):
        out.append((a[i].sum(), a.max(axis=0), np.argmin(a[i]), a.mean(1, keepdims=True)))
        out.append((np.linalg.norm(a[i]), (a[i] > 0).any(), a[i].std(), np.cumsum(a[i])))
    return out


@compiles
def test_where_clip_and_pointwise_functions():
    a = waves(7)
    for i in range(3):
        a = np.where(a > 0, np.sqrt(np.abs(a)), np.tanh(a)) + np.clip(a, -0.2, i) ** 2
        np.multiply(a, np.exp(-a), out=a)
    return a


@compiles
def test_creation():
    a, out = waves(3), []
    for i in range(1, 4):
        out.append((np.zeros(i), np.full((2, i), i), np.ones_like(a), np.arange(i), np.eye(i)))
        out.append((np.array([[i, 2.0], [a[0], 1]]), np.linspace(0, 1, i), a.astype(np.float32)))
    return out


@compiles
def test_stacking_reshaping_and_roll():
    a, out = waves(2, 3), []
    for i in range(3):
        out.append((np.concatenate([a[0], a[1, i:]]), np.stack([a[0], a[1]], 1), a.T.ravel()))
        out.append((np.vstack((a, a[0])), a.reshape(3, -1)[:, None], np.roll(a, i - 4, axis=1)))
    return out


@compiles
def test_a_kalman_filter():
    f, h, x, p = waves(4, 4) / 2, waves(2, 4), np.zeros(4), np.eye(4)
    for z in waves(5, 2):
        x, p = f @ x, f @ p @ f.T + np.eye(4)
        gain = p @ h.T @ np.linalg.inv(h @ p @ h.T + np.eye(2))
        x, p = x + gain.dot(z - h @ x), p - gain @ h @ p
    return x, p


@compiles
def test_a_small_solve_that_needs_pivots():
    a, x = np.array([[0.0, 2, 1], [1, 0, 3], [4, 1, 0]]), np.ones(3)
    for _ in range(3):
        x = np.linalg.solve(a, x) + np.cross(x, a[0])
    return x


@compiles
def test_products_of_the_size_for_blas():
    a, b, v = waves(70, 70) / 8, waves(70, 50), waves(140)
    for _ in range(3):
        b = a.T @ b
        b[:, :3] = a @ b[::-1, 3:6]
        v[::2] = a @ v[::2] + v[1::2] @ a
    return b, v


@compiles
def test_rows_that_are_called():
    a, out = waves(8), []
    for i in range(3):
        m = np.outer(a[:3], a[:3]) + np.eye(3) * a[3:6]
        values, vectors = np.linalg.eigh(m)
        a = np.sort(a)[::-1] + np.fft.ifft(np.fft.fft(a) * i).real / 4
        out.append((values, np.abs(vectors), np.argsort(a), np.searchsorted(a, 0)))
    return out


@compiles
def test_rows_whose_results_vary_in_length():
    a, out = np.array([3, 1, 3, 2, 0, 1]), []
    for i in range(1, 7):
        out.append(np.sort(a[:i]))
    return out


@compiles
def test_diag_and_median():
    a = waves(3)
    for _ in range(3):
        a = np.diag(np.outer(a, a) + np.diag(a)) + np.median(a)
    return a


@leaves
def test_a_row_whose_result_changes_its_dtype():
    out = []
    for i in range(-2, 3):
        out.append(np.sort(np.roots(np.array([1.0, 0.0, i - 0.5]))))
    return out


@compiles
def test_draws_of_a_generator():
    rng, out = np.random.default_rng(1), []
    for i in range(1, 30):
        out.append((rng.random(), rng.uniform(-1, i), rng.normal(), rng.normal(i, 2)))
        out.append((rng.standard_normal(), rng.integers(i), rng.integers(-i, 1 << 40)))
        out.append((rng.exponential(2.0), rng.poisson(i), rng.binomial(i, 0.5), rng.choice(i)))
    return out, rng.bit_generator.state


@compiles
def test_draws_of_a_random_state():
    rng, out = np.random.RandomState(1), []
    for i in range(1, 30):
        out.append((rng.rand(), rng.random_sample(), rng.uniform(), rng.randn(), rng.normal(i, 2)))
        out.append((rng.randint(i), rng.randint(-i, 1 << 40), rng.exponential(), rng.poisson(i)))
    return out, rng.randn()


@compiles
def test_draws_of_the_global_functions():
    np.random.seed(1)
    out = []
    for i in range(1, 30):
        out.append((np.random.rand(), np.random.random(), np.random.uniform(0, i)))
        out.append((np.random.randn(), np.random.randint(0, i), np.random.normal(scale=i)))
    return out, np.random.randn()


@compiles
def test_draws_of_pythons_random():
    random.seed(1)
    own, out = random.Random(2), []
    for i in range(1, 30):
        out.append((random.random(), random.uniform(0, i), random.gauss(0, 1), own.random()))
        out.append((random.randint(0, i), random.randrange(i), own.expovariate(2.0)))
    return out, random.random(), own.random()


@compiles
def test_draws_of_arrays_and_draws_that_are_not_used():
    rng, x = np.random.default_rng(1), np.zeros(5)
    np.random.seed(2)
    for i in range(1, 5):
        rng.random()
        x += rng.normal(size=5) * np.random.randn(5) + rng.integers(0, 9, 5)
        x[:i] -= rng.random(i)
    return x, rng.random(), np.random.rand()


def test_compiling_a_layer_that_draws_leaves_the_stream_alone(compiling):
    def dropped(x):
        total = 0.0
        for _ in range(5):
            total += ax.nn.dropout(x, 0.5).sum()
        return total

    x = numpy.arange(9.0)
    want = (2 * x * (numpy.random.RandomState(0).random((5, 9)) >= 0.5)).sum()
    ax.random.seed(0)
    assert ax.jit(dropped)(ax.array(x)) == want


@compiles
def test_triangles_and_running_sums():
    out = []
    for k in range(-4, 5):
        a = waves(3, 5) * 100
        out.append((np.tril(a, k), np.triu(a.T > 0, k=k), np.triu(a * 1j), np.tril(a[:0])))
        out.append((a.cumsum(0), np.cumsum(a.T * 1j, axis=1), np.cumsum(a[0, :k] > 0)))
        out.append((np.cumsum(a.astype(np.int8), -1), a[1].astype(np.float32).cumsum()))
    return out
