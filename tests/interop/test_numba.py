"""Numba compiles code that is written with arrayx, and runs it on arrayx's memory."""

import collections
import subprocess
import sys
import types

import numpy
import pytest

import arrayx as ax
from arrayx import sqrt
from arrayx._numba import numpys
from arrayx.linalg import norm
from arrayx_signatures.core._native import EXPOSED, sharing_of
from checks import close

numba = pytest.importorskip("numba")
pytestmark = pytest.mark.filterwarnings("ignore:(?s).*reflected list")

Pair = collections.namedtuple("Pair", "first second")
TABLE = ax.arange(3.0)
PAIR = Pair(ax.ones(2), (ax.full(2, 5.0),))
helpers = types.ModuleType("helpers")
helpers.np, helpers.TABLE, helpers.cos = ax, TABLE, ax.cos


@numba.njit
def double(x):
    for index in range(len(x)):
        x[index] *= 2
    return x


@numba.njit
def first(values):
    return values[0]


def test_writes_reach_the_array_and_its_memory_is_exposed():
    x = ax.arange(6.0)
    result = double(x[::2])
    assert x.tolist() == [0, 1, 4, 3, 8, 5]
    assert sharing_of(x) == EXPOSED and numpy.shares_memory(result, x)


def test_both_kinds_of_array_share_compiled_code_and_nothing_leaks():
    double(numpy.ones(2))
    before, x = list(double.signatures), ax.ones(2)
    view = numpy.asarray(x)
    counts = sys.getrefcount(x), sys.getrefcount(view)
    for _ in range(10):
        double(x)
    assert double.signatures == before and x.tolist() == [1024, 1024]
    assert (sys.getrefcount(x), sys.getrefcount(view)) == counts


def test_a_result_keeps_the_memory_alive():
    kept = double(ax.ones(100_000))
    for _ in range(3):
        ax.full(100_000, 7.0)
    assert (kept == 2).all()


def test_dates_records_and_read_only_arrays():
    assert first(ax.array(["2020-01-02"], "M8[D]")) == numpy.datetime64("2020-01-02")
    assert first(ax.array([(1, 2.5)], "i4,f8"))["f1"] == 2.5
    with pytest.raises(numba.TypingError, match="readonly"):
        double(ax.broadcast_to(ax.ones(1), 3))


def test_arrays_in_containers():
    x = ax.arange(3.0)
    for container in ((x, 1), Pair(x, x), [x], numba.typed.List([x])):
        assert numpy.shares_memory(first(container), x)


def test_a_field_of_a_jitclass():
    @numba.experimental.jitclass([("counts", numba.float64[:])])
    class Tally:
        def __init__(self, counts):
            self.counts = counts

        def add(self):
            self.counts += ax.ones(2)

    x, y = ax.zeros(2), ax.ones(2)
    tally = Tally(x)
    tally.add()
    tally.counts = y
    tally.add()
    assert (x.tolist(), y.tolist()) == ([1, 1], [2, 2])


def test_globals_closures_and_attributes_of_modules():
    local, exp = ax.array([10.0]), ax.exp

    @numba.njit
    def constants():
        own = TABLE[2] + PAIR.second[0][1] + local[0] + exp(0.0) + sqrt(4.0) + ax.pi
        return own, helpers.TABLE[1] + helpers.np.floor(1.5) + helpers.cos(0.0)

    assert constants() == (20 + numpy.pi, 3)


def test_functions_of_the_namespace():
    def compute(np, a):
        out = np.zeros(2, dtype=np.float64)
        for index in np.ndindex(2):
            out[index] = np.sum(a[index])
        return np.linalg.inv(a)[0, 0] + out[1]

    inner = numba.njit(compute)
    a = [[2.0, 1.0], [1.0, 3.0]]
    got = numba.njit(lambda a: inner(ax, a) + norm(a[0]))(ax.array(a))
    close(got, compute(numpy, numpy.array(a)) + 5**0.5)


@pytest.mark.parametrize("suffix", ["", ".linalg", ".fft", ".random", ".lib.stride_tricks"])
def test_every_function_is_shown_as_numpys_own(suffix):
    ours, theirs = (pytest.importorskip(root + suffix) for root in ("arrayx", "numpy"))
    assert numpys(ours) is theirs
    names = [name for name in ours.__all__ if callable(getattr(theirs, name))]
    assert [n for n in names if numpys(getattr(ours, n)) is not getattr(theirs, n)] == []


def test_a_transformed_function_is_not_taken_for_the_original():
    slope = ax.grad(ax.sin)
    with pytest.raises(numba.TypingError):
        numba.njit(lambda x: slope(x))(1.0)


def test_an_overload_of_a_function_that_numba_lacks():
    program = """
import numba, arrayx as np
numba.extending.overload(np.polyval)(lambda p, x: lambda p, x: p[0] * x + p[1])
print(numba.njit("f8(f8[:])")(lambda p: np.polyval(p, 2.0))(np.ones(2)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "3.0\n"


def test_random_numbers():
    @numba.njit
    def draw(rng):
        ax.random.seed(3)
        return ax.random.random(), rng.random()

    rng, reference = ax.random.default_rng(5), numpy.random.default_rng(5)
    assert draw(rng) == (numpy.random.RandomState(3).random(), reference.random())
    assert rng.random() == reference.random()


def test_an_explicit_signature():
    last = numba.njit("float64(float64[::1])")(lambda x: x[-1])
    assert last(ax.arange(3.0)) == 2
    with pytest.raises(TypeError, match="No matching definition"):
        last(ax.arange(3))
    with pytest.raises(TypeError, match="Numba would drop the derivative"):
        ax.grad(last)(ax.ones(2))


def test_parallel_passes_recognise_the_functions():
    total = numba.njit(parallel=True)(lambda x: ax.sum(x))
    assert total(ax.arange(100.0)) == 4950
    (compiled,) = total.overloads.values()
    assert compiled.metadata["parfors"]


def test_vectorize_and_guvectorize():
    def running(x, out):
        out[0] = x[0]
        for index in range(1, len(x)):
            out[index] = ax.maximum(out[index - 1], x[index])

    x, out = ax.array([4.0, 1.0, 9.0]), ax.zeros(3)
    root = numba.vectorize(lambda x: ax.sqrt(x))
    fixed = numba.guvectorize(["f8[:], f8[:]"], "(n)->(n)")(running)
    numba.guvectorize("(n)->(n)")(running)(x, out)
    assert root(x).tolist() == [2, 1, 3]
    assert fixed(x).tolist() == out.tolist() == [4, 4, 9]
    for function in (root, fixed):
        with pytest.raises((TypeError, NotImplementedError), match="derivative"):
            ax.grad(lambda x, function=function: function(x).sum())(x)


def test_object_mode_still_sees_arrayx():
    @numba.njit
    def slope(x):
        with numba.objmode(result="float64"):
            result = float(ax.grad(ax.sin)(x))
        return result

    assert slope(0.0) == 1


@pytest.mark.parametrize(
    "use",
    [
        first,
        lambda x: first((x,)),
        lambda x: first([x]),
        lambda x: first((x[0],)),
        lambda x: numba.njit(lambda: x[0])(),
    ],
)
def test_a_derivative_or_a_device_is_refused(use):
    use(ax.ones(2))  # code that is already compiled must refuse too
    with pytest.raises(TypeError, match=r"^Numba would drop the derivative .*custom_vjp"):
        ax.grad(lambda x: ax.sum(use(x)))(ax.ones(2))
    with pytest.raises(TypeError, match="Numba needs an array on the CPU, and this one is on pret"):
        use(ax.ones(2, device="pretend"))


def test_vmap_gives_it_one_example_at_a_time():
    assert ax.vmap(first)(ax.arange(4.0).reshape(2, 2)).tolist() == [0, 2]


def test_a_compiled_step_with_a_rule_of_its_own():
    twice = ax.custom_vjp(lambda x: double(x.copy()))
    twice.defvjp(lambda x: (twice(x), None), lambda _, g: (double(g.copy()),))
    close(ax.grad(lambda x: (twice(x) * x).sum())(ax.arange(3.0)), [0, 4, 8])


def test_grad_and_jit_are_not_misled_by_a_write():
    def scaled(x):
        weights = ax.ones(2)
        y = (x * weights).sum()
        double(weights)
        return y

    @ax.jit
    def around(x):
        y = x + 1
        before = y * 1
        double(y)
        return before + y

    close(ax.grad(scaled)(ax.ones(2)), [1, 1])
    close(around(ax.ones(300_000)), numpy.full(300_000, 6))


CACHED = """
import sys
import numba
import numpy as np

@numba.njit(cache=True)
def root(x):
    return np.sqrt(x[0])

if "plain" in sys.argv:
    assert root(np.array([4.0])) == 2 and "arrayx" not in sys.modules
    import arrayx as np
x = np.array([9.0])
print(type(x).__module__, root(x), sum(root.stats.cache_hits.values()))
"""


def test_code_that_was_compiled_or_cached_without_arrayx(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-W", "error", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    (tmp_path / "script.py").write_text(CACHED)
    assert run("script.py", "plain") == ["arrayx", "3.0", "0"]
    assert run("-m", "arrayx", "run", "script.py") == ["arrayx", "3.0", "1"]
