"""How much memory is kept, for how long, and how it is freed."""

import ctypes
import os
import sys
import tracemalloc
import weakref

import numpy
import pytest

import arrayx as ax
from arrayx_signatures.core._native import Level, active_levels
from checks import close, run_python


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


LINKS = [
    "np.asarray(numpy.asarray(x))",
    "np.asarray(numpy.asarray(x)[::-1])",
    "np.frombuffer(x)",
    "np.ndarray(3, buffer=x)",
    "np.asarray(memoryview(x))[:]",
]


def test_long_chains_of_wrappers_are_freed_without_a_crash():
    code = f"""
        import numpy, arrayx as np
        for link in {LINKS}:
            x, step = np.ones(3), eval("lambda x: " + link)
            for _ in range(100_000):
                x = step(x)
            assert x.sum() == 3
            del x
        print("done")
    """
    assert run_python(code) == "done"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_small_results_of_a_shrinking_loop_hold_little_memory():
    code = """
        import arrayx as np

        def resident_megabytes():
            return int(open("/proc/self/statm").read().split()[1]) // 256

        values = np.random.default_rng(0).random(2_000_000)
        before, survivors = resident_megabytes(), []
        for _ in range(20):
            x, limit = values * 1.0, 1.0
            while len(x) > 20_000:
                limit *= 0.95
                x = x[x < limit]
            survivors.append(x)  # 3 MB in all
        print(resident_megabytes() - before)
    """
    # AddressSanitizer holds on to freed memory.
    options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    assert int(run_python(code, env=os.environ | {"ASAN_OPTIONS": options})) < 100


def test_a_recycled_block_can_be_resized():
    x = ax.ones(20_000) + 1
    for size in (21_000, 33_000, 17_000):
        x.resize(size, refcheck=False)
    del x
    assert (ax.ones(18_400) + 1).sum() == 36_800  # it fills the block that the last size had


def test_neighbouring_results_are_staggered():
    code = """
        import itertools, arrayx as np

        x = np.ones(2**20)
        results = [x + k for k in range(4)]
        starts = [result.ctypes.data for result in results]
        print(sum(0 < (b - a) % 2**20 < 1024 for a, b in itertools.permutations(starts, 2)))
    """
    # glibc keeps such blocks on its heap once it has freed one.
    assert run_python(code, env=os.environ | {"MALLOC_MMAP_THRESHOLD_": str(2**25 - 1)}) == "0"


@pytest.mark.skipif(sys.platform != "linux", reason="it asks malloc")
def test_rounding_keeps_a_result_small_enough_for_the_heap():
    result = ax.ones(4_000_000) + 1
    usable = ctypes.CDLL(None).malloc_usable_size(ctypes.c_void_p(result.ctypes.data))
    assert result.nbytes <= usable < 2**25


def diffuse(u, k):
    for _ in range(20):
        u[1:-1] += k * (u[2:] - 2 * u[1:-1] + u[:-2])


def react(u, k):
    for _ in range(20):
        u -= 0.1 * k * u * u


def force(u, k):
    for step in range(20):
        u += ax.full(u.shape, 0.001 * step)
    u *= k


def advect(u, k):
    v = ax.zeros_like(u)
    for _ in range(20):
        v += k * (ax.roll(u, 1) - u)
        u += 0.1 * v


def grow_at_indices(u, k):
    indices = ax.arange(0, len(u), 2)
    for _ in range(20):
        u[indices] += 0.01 * k * u[indices] * u[indices + 1]


def diffuse_through_a_buffer(u, k):
    for _ in range(20):
        change = ax.zeros(u.shape)
        change[1:-1] = u[2:] - 2 * u[1:-1] + u[:-2]
        u += k * change


@pytest.mark.parametrize("is_exposed", [False, True])
@pytest.mark.parametrize(
    "steps", [diffuse, react, force, advect, grow_at_indices, diffuse_through_a_buffer]
)
def test_checkpoint_needs_no_more_memory_than_none_for_steps_in_place(steps, is_exposed):
    def loss(k, wrap):
        u = ax.asarray(numpy.zeros(10_000)) if is_exposed else ax.zeros(10_000)
        u[:] = ax.linspace(0, 1, 10_000) ** 2 * (1 + k)
        for _ in range(10):
            wrap(steps)(u, k)
        return (u * u).sum()

    slopes = []
    without = peak_bytes(lambda: slopes.append(ax.grad(loss)(0.2, lambda f: f)))
    allowed = without + 20 * 80_000 if steps is force else without / 2
    assert peak_bytes(lambda: slopes.append(ax.grad(loss)(0.2, ax.checkpoint))) < allowed
    difference = (loss(0.2 + 1e-6, lambda f: f) - loss(0.2 - 1e-6, lambda f: f)) / 2e-6
    close(slopes, [difference] * 2, rtol=1e-5)


@pytest.mark.parametrize("adds", [False, True])
def test_a_checkpoint_sees_numpy_write_a_boundary_between_steps(adds):
    def loss(k, wrap):
        memory = numpy.linspace(0, 1, 8)
        u = ax.asarray(memory)

        def steps():
            for step in range(6):
                u[1:-1] += k * u[2:] * u[:-2]
                memory[0] = step
                if adds:
                    u[:] += k * ax.array([0, 1, 1, 1, 1, 1, 1, 0.0])

        wrap(steps)()
        return (u[1:] ** 2).sum()

    close(ax.grad(loss)(0.1, ax.checkpoint), ax.grad(loss)(0.1, lambda f: f), rtol=1e-12)


def test_a_checkpoint_keeps_the_constants_beside_what_it_joins():
    def f(x):
        joined = ax.concatenate([ax.full(2, 3.0), x, x])
        listed = ax.array([x[0], 5.0, x[1]])
        return (joined * joined[::-1]).sum() + listed.prod()

    x = ax.array([1.0, 2.0])
    assert ax.grad(ax.checkpoint(f))(x).tolist() == [6 + 4 + 10, 6 + 2 + 5]


def test_checkpoints_that_each_write_one_row_do_not_copy_the_whole():
    def loss(k):
        rows = ax.ones((200, 1000)) * k

        @ax.checkpoint
        def step(i):
            rows[i] = ax.sin(rows[i - 1])
            rows[i] *= rows[i - 1]

        for i in range(1, 200):
            step(i)
        return rows.sum()

    assert peak_bytes(lambda: ax.grad(loss)(0.9)) < 8 * 200 * 1000 * 8


def recurrent(weights):
    state = ax.ones(len(weights))
    for _ in range(100):
        state = ax.tanh(weights @ state)
    return state.sum()


@pytest.mark.parametrize(
    "nested",
    [
        lambda w: ax.jvp(ax.grad(recurrent), (w,), (w,)),
        lambda w: ax.grad(lambda w: ax.value_and_grad(recurrent)(w)[0])(w),
        lambda w: ax.vmap(ax.grad(recurrent))(w[None]),
    ],
)
def test_nested_transforms_need_no_more_memory_for_a_numpy_argument(nested):
    weights = numpy.full((200, 200), 0.005)
    private = ax.array(weights)
    assert peak_bytes(lambda: nested(weights)) < 3 * peak_bytes(lambda: nested(private))


@pytest.mark.parametrize("change", ["derivative", "bytes"])
def test_a_shared_snapshot_is_not_used_after_a_write(change):
    """The inner function is `v * (sum(w) + sum(w, after the write))`."""
    memory = numpy.ones(1000)

    def inner(v, w):
        first = (v * w).sum()
        if change == "derivative":
            w[:] = 3 * w - 2  # the same values
        else:
            memory[:] = 5
        return first + (v * w).sum()

    value, slope = ax.jvp(lambda w: ax.grad(inner)(1.0, w), (memory,), (numpy.ones(1000),))
    assert (value, slope) == ((2000, 4000) if change == "derivative" else (6000, 2000))


@pytest.mark.parametrize("returned", [lambda u: u, lambda u: u[::-1]])
@pytest.mark.parametrize(
    "step", [lambda f, u: ax.jvp(f, (u,), (ax.ones(3),))[0], lambda f, u: ax.vjp(f, u)[0]]
)
def test_stepping_in_place_does_not_keep_every_earlier_state(step, returned):
    def decay(u):
        u *= 0.99
        return returned(u)

    u, states = ax.ones(3), []
    for _ in range(200):
        u = step(decay, u)
        states.append(weakref.ref(u))
    close(u, [0.99**200] * 3)
    assert sum(state() is not None for state in states) < 5


@pytest.mark.parametrize(("shape", "key"), [(1_000_000, [3]), ((1000, 1000), ([3, 3], [-1, 2]))])
def test_maximum_at_on_few_elements_allocates_little_under_grad(shape, key):
    def f(x):
        u = x * 1
        peaks.append(peak_bytes(lambda: ax.maximum.at(u, key, x.flat[0] + 1)))
        return u.sum()

    peaks, x = [], ax.ones(shape)
    assert ax.grad(f)(x).flat[0] == 1 + x.ndim
    assert peaks[0] < x.nbytes / 10


def test_levels_may_end_in_any_order():
    """As those of two greenlets do."""
    first, second, third = (Level().__enter__() for _ in range(3))
    second.__exit__(None, None, None)
    assert active_levels() == [third, first]
    first.__exit__(None, None, None)
    del first, second
    assert active_levels() == [third]
    assert ax.grad(ax.sin)(0.0) == 1
    third.__exit__(None, None, None)
    assert active_levels() == []
