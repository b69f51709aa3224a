"""Writes that arrayx cannot see, by each route that there is, under each transform.

NumPy runs the same program, and is the oracle.
"""

import pickle

import numpy
import pytest
import scipy.special

import arrayx as ax
from checks import run_python

N = 70_000  # enough for jit to defer


class Keeper:
    """Keeps what an operator hands it, as a lazy array or a quantity does."""

    __array_ufunc__ = None

    def __rmul__(self, other):
        return numpy.asarray(other) if isinstance(other, ax.ndarray) else other


def boxed(np, x):
    return np.array([x, x[:1]], dtype=object)


def stored_in_a_box(np, x):
    box = np.empty(2, object)
    box[:] = [x, x[:1]]
    return box


def out_of_band(x):
    buffers = []
    return pickle.loads(pickle.dumps(x, 5, buffer_callback=buffers.append), buffers=buffers)


def each_element(elements):
    for element in elements:
        element["value"] = 7


def as_structured(x):
    return x.view([("value", float, x.shape)])


# Each fills `x` with sevens, or with other numbers than it had.
WRITES = {
    "structured element": lambda np, x: each_element(as_structured(x)),
    "flat structured element": lambda np, x: each_element(as_structured(x).flat),
    "taken structured element": lambda np, x: each_element([as_structured(x)[(0,)]]),
    "field of an item": lambda np, x: as_structured(x).item()[0].fill(7),
    "object array": lambda np, x: boxed(np, x)[0].fill(7),
    "assignment to an object array": lambda np, x: stored_in_a_box(np, x)[0].fill(7),
    "buffer": lambda np, x: np.ndarray(x.shape, buffer=x).fill(7),
    "second positional output": lambda np, x: np.modf(np.full(x.shape, 7.5), None, x),
    "positional output of conj": lambda np, x: np.full(x.shape, 7.0).conj(x),
    "positional output of numpy.cumsum": lambda np, x: numpy.cumsum(np.ones(x.shape), 0, None, x),
    "positional output of SciPy's ufunc": lambda np, x: scipy.special.cbrt(np.ones(x.shape), x),
    "result of numpy's out": lambda np, x: numpy.clip(x, 0, 9, out=x).fill(7),
    "view from numpy.meshgrid": lambda np, x: numpy.meshgrid(x, [0], copy=False)[0].fill(7),
    "result of numpy.diff with n=0": lambda np, x: numpy.diff(x, 0).fill(7),
    "matrix view": lambda np, x: x.view(numpy.matrix).fill(7),
    "operand of an operator": lambda np, x: (x * Keeper()).fill(7),
    "out-of-band pickle": lambda np, x: out_of_band(x).fill(7),
}
each_route = pytest.mark.parametrize("route", WRITES)


def product_then_write(np, w, route, size):
    x = np.full(size, 3.0)
    result = w * x
    WRITES[route](np, x)
    return result, x


@each_route
def test_grad_uses_the_values_from_before_the_write(route):
    result, x = product_then_write(numpy, 1.0, route, 2)
    assert result.tolist() == [3, 3] != x.tolist()
    gradient = ax.grad(lambda w: product_then_write(ax, w, route, 2)[0].sum())(ax.ones(2))
    assert gradient.tolist() == [3, 3]


@each_route
def test_jit_reads_before_the_write_and_shows_it(route):
    want = product_then_write(numpy, numpy.ones(N), route, N)
    got = ax.jit(product_then_write)(ax, ax.ones(N), route, N)
    assert all(map(numpy.array_equal, got, want))


@each_route
def test_vmap_sees_the_write_in_each_example(route):
    outer = ax.zeros(2)

    def f(w):
        outer[:] = outer + 1
        return product_then_write(ax, w, route, 2)[0] * outer

    assert ax.vmap(f)(ax.ones((2, 2))).tolist() == [[3, 3], [6, 6]]


def test_grad_of_a_simulation_that_steps_structured_elements():
    def total(w):
        particles = ax.zeros(2, [("x", float), ("v", float)])
        particles["x"], result = 3, 0.0
        for _ in range(2):
            result = result + (w * particles["x"]).sum()
            for particle in particles:
                particle["x"] += 1
        return result

    assert ax.grad(total)(ax.ones(2)).tolist() == [3 + 4, 3 + 4]


def test_vmap_loops_when_a_structured_element_of_an_outer_array_is_written():
    counters = ax.zeros(1, [("calls", float)])

    def f(x):
        counters[0]["calls"] += 1
        return x * counters["calls"][0]

    assert ax.vmap(f)(ax.ones(3)).tolist() == [1, 2, 3]


@pytest.mark.parametrize("np", [numpy, ax])
def test_jit_and_an_object_array_from_before_the_call(np):
    def f(weights, layers):
        weights += 1
        doubled, before = (layers * 2)[0], weights + 0
        layers[0][:] = 100
        return doubled[0], before[0], (weights + 0)[0]

    weights = np.zeros(N)
    jit = getattr(np, "jit", lambda f: f)
    assert jit(f)(weights, np.array([weights, np.zeros(3)], dtype=object)) == (2, 1, 100)


def test_jit_writes_to_a_buffer_that_only_a_temporary_wraps():
    buffer = bytearray(8 * N)

    @ax.jit
    def f():
        a = ax.ndarray((N,), float, buffer)
        a += 1

    f()
    assert numpy.frombuffer(buffer).sum() == N


@pytest.mark.parametrize(
    "opened",
    [
        "block = mmap.mmap(-1, 800_000); x = np.ndarray(100_000, buffer=block)",
        "block = mmap.mmap(-1, 800_000); x = numpy.ndarray(100_000, buffer=block)[::-1]",
        "block = mmap.mmap(-1, 800_000); x = np.from_dlpack(numpy.ndarray(100_000, buffer=block))",
        "m = numpy.memmap(tempfile.TemporaryFile(), float, shape=100_000); block = m._mmap"
        "; x = np.asarray(m)",
    ],
)
def test_jit_lets_a_function_close_memory_that_it_has_read(opened):
    code = f"""
        import mmap, tempfile, numpy, arrayx as np
        {opened}

        def consume(x):
            y = x + 2
            block.close()
            return y

        print(np.jit(consume)(x).sum())
    """
    assert run_python(code) == "200000.0"


def test_an_array_that_went_to_numpy_comes_back_as_itself():
    x = ax.ones(3)
    assert ax.asarray(numpy.asarray(x)) is x
    assert not ax.asarray(memoryview(x)).flags.owndata


def test_an_array_and_its_export_stay_apart_in_a_list_of_arguments():
    x = ax.ones(3)
    given = [x, numpy.asarray(x)]
    assert ax.jit(lambda arrays: arrays[0])(given) is x
    assert list(map(type, given)) == [ax.ndarray, numpy.ndarray]
