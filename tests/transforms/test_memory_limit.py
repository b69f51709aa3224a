"""Gradients under `memory_limit`, against the same with no limit."""

import pickle
import re
import threading
import tracemalloc
import warnings

import numpy
import pytest
from hypothesis import given, settings

import arrayx as ax
from arrayx_grad import _tape, schedule
from arrayx_signatures.core._native import active_levels
from checks import close, outcome
from programs import TEMPLATES, programs
from smooth_programs import ALL, drawn_programs

SHAPE, STEPS = (96, 96), 150
START = numpy.random.default_rng(0).uniform(-1, 1, SHAPE)


def least_limit(run):
    with pytest.raises(MemoryError, match="memory_limit=1 is too small") as caught:
        run(1)
    return int(re.search(r"memory_limit=(\d+) would do", str(caught.value))[1])


def with_peak(run):
    tracemalloc.start()
    try:
        return run(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def around(u):
    return ax.roll(u, 1, 0) + ax.roll(u, -1, 0) + ax.roll(u, 1, 1) + ax.roll(u, -1, 1)


def in_place(u):
    for _ in range(STEPS):
        u[1:-1, 1:-1] += 0.1 * (u[2:, 1:-1] + u[1:-1, :-2] - ax.sin(u[1:-1, 1:-1]) * 3)
    return ax.sum(u**2)


def until_done(u):
    time = 0.0
    while time < 1:
        u, time = u + 0.01 * ax.tanh(u * u[::-1]), time + 1 / STEPS + 1e-9 * (u[0, 0] > 0)
    return ax.sum(u**2)


def swapped_buffers(u):
    u, new = u.copy(), ax.zeros(SHAPE)
    for _ in range(STEPS):
        new[1:-1] = ax.sin(u[2:]) * ax.cos(u[:-2]) + 0.3 * u[1:-1]
        u, new = new, u
    return ax.sum(u**2)


def new_buffers(u):
    for step in range(STEPS // 2):
        new = ax.empty_like(u)
        new[0], new[-1] = 0.0, step
        new[1:-1] = ax.sin(u[2:]) * ax.cos(ax.pad(u, 1)[:-4, 1:-1]) + ax.tanh(u[1:-1])
        u = new
    return ax.sum(u**2)


def fluid(smoke):
    rows, columns = ax.meshgrid(ax.arange(SHAPE[0]), ax.arange(SHAPE[1]), indexing="ij")

    def advect(field, vx, vy):
        x, y = rows - vx, columns - vy
        left, top = ax.floor(x).astype(int), ax.floor(y).astype(int)
        a, b = x - left, y - top
        left, top = ax.mod(left, SHAPE[0]), top % SHAPE[1]
        return (1 - a) * b * field[left, top] + a * field[(left + 1) % SHAPE[0], top]

    vx, vy = smoke * 2, smoke.T * 2
    for _ in range(STEPS // 10):
        vx, vy = advect(vx, vx, vy), advect(vy, vx, vy)
        pressure = ax.zeros(SHAPE)
        for _ in range(2):
            pressure = (vx - vy + around(pressure)) / 4
        vx -= 0.1 * pressure
        smoke = advect(smoke, vx, vy)
    return ax.sum(smoke**2)


def noise_masks_and_forcing(u):
    rng, legacy = ax.random.default_rng(1), ax.random.RandomState(2)
    ax.random.seed(3)
    for step in range(STEPS // 3):
        noise = rng.normal(0, 0.1, size=SHAPE) + legacy.rand(*SHAPE) * ax.random.randn(*SHAPE)
        noise *= 0.1
        u = ax.where(u > 0, ax.sin(u), u * ax.cos(u)) + noise * ax.sin(ax.full(SHAPE, step) ** 2)
    return ax.sum(u**2) + rng.random()


@ax.custom_vjp
def softened(x):
    return ax.sin(x)


softened.defvjp(lambda x: (ax.sin(x), ax.cos(x)), lambda slope, g: (g * slope,))


def custom_and_checkpoint(u):
    for _ in range(STEPS // 2):
        u = ax.checkpoint(lambda u: u + 0.1 * softened(u) * ax.tanh(u[::-1]))(u)
    return ax.sum(u**2)


@pytest.mark.parametrize(
    ("loss", "array"),
    [
        (in_place, ax.array),
        (in_place, numpy.array),
        (until_done, ax.array),
        (swapped_buffers, ax.array),
        (new_buffers, ax.array),
        (fluid, numpy.array),
        (noise_masks_and_forcing, ax.array),
        (custom_and_checkpoint, ax.array),
    ],
)
def test_the_limit_that_is_quoted_holds_and_gives_the_same_result(loss, array):
    def run(limit):
        argument = array(START)
        return *ax.value_and_grad(loss, memory_limit=limit)(argument), argument

    want, unlimited = with_peak(lambda: run(None))
    limit = least_limit(run)
    got, peak = with_peak(lambda: run(limit))
    assert peak <= limit < unlimited / 2
    for results in (got, run(2 * limit)):
        for ours, theirs in zip(results, want, strict=True):
            numpy.testing.assert_array_equal(ours, theirs)


@settings(max_examples=settings.default.max_examples // 8)
@given(drawn_programs)
def test_random_programs_in_the_least_memory(f):
    def repeated(*arrays):
        total = 0.0
        for _ in range(3):
            total = ax.sin(total + f(*arrays))
            for array in arrays:
                array *= 0.5
        return total

    def run(limit, array):
        arguments = tuple(map(array, f.point))
        value, gradients = ax.value_and_grad(repeated, ALL, memory_limit=limit)(*arguments)
        return value, *gradients, *arguments

    for array in (ax.array, numpy.array):
        limit = least_limit(lambda limit, array=array: run(limit, array))
        for enough in (limit, 10**9):
            for got, want in zip(run(enough, array), run(None, array), strict=True):
                close(got, want, rtol=1e-12, atol=1e-12)


@settings(max_examples=settings.default.max_examples // 15)
@given(programs([(40, 40), (40, 40), (40,)], ["float64", "float64", "int64", "bool"], TEMPLATES))
def test_random_programs_on_constants_that_are_replayed(program):
    arrays, statements = program

    def loss(x):
        for _ in range(3):
            scope = {name: ax.array(array) for name, array in arrays.items()}
            scope["v2"] = ax.sin(x) * scope["v2"]
            for statement in statements:
                outcome(exec, statement, {"np": ax}, scope)
                for value in scope.values():
                    if ax.shape(value) in ((40, 40), (40,)):
                        x = 0.5 * x + 0.1 * ax.sin(x * value)
        return ax.sum(x**2)

    def run(limit):
        return ax.grad(loss, memory_limit=limit)(START[:40, :40])

    want, limit = run(None), least_limit(run)
    for enough in (limit, 10**9):
        close(run(enough), want, rtol=1e-12, atol=1e-12)


def test_the_suggested_limit_is_the_same_for_every_run():
    def loss(x):
        for _ in range(3):
            x = ax.sin(x) + x[START[:40, :40] > -0.5].mean()
        return x.sum()

    def run(limit):
        return ax.grad(loss, memory_limit=limit)(START[:40, :40])

    assert len({least_limit(run) for _ in range(30)}) == 1


def test_a_tighter_limit_replays_more_and_python_runs_once(monkeypatch):
    runs, plans, make_plan = [], [], schedule.Costs._plan
    monkeypatch.setattr(
        schedule.Costs, "_plan", lambda *args: plans.append(make_plan(*args)) or plans[-1]
    )

    def run(limit):
        del runs[:], plans[:]
        return ax.grad(lambda u: runs.append(1) or in_place(u), memory_limit=limit)(START.copy())

    run(10**9)
    assert len(runs) == 1 and len(plans) > 5 and not any(plan.parts for plan in plans)
    run(least_limit(run))
    assert len(runs) == 1 and any(plan and plan.parts for plan in plans)


def test_a_run_that_fails_holds_little():
    def run(limit):
        return ax.grad(until_done, memory_limit=limit)(START)

    _, peak = with_peak(lambda: least_limit(run))
    assert peak < 10 * START.nbytes


def test_changes_that_the_tape_does_not_see():
    def loss(x, plain):
        state, scale = ax.asarray(plain), ax.ones(SHAPE) * 0.5
        for step in range(30):
            state[...] = ax.sin(state * x) + scale * state
            plain[step] = 0.25
            if step == 10:
                scale[0, :3] = 0.1
                ax.multiply(scale, 1.5, out=scale)
            if step == 20:
                scale = scale + 0.1
                numpy.asarray(scale)[5] = 0.0
        return ax.sum(state**2)

    def run(limit):
        return ax.grad(loss, memory_limit=limit)(START, numpy.ones(SHAPE))

    numpy.testing.assert_array_equal(run(least_limit(run)), run(None))


def test_another_threads_write_to_a_constant():
    def loss(x):
        scale = ax.ones(SHAPE)
        thread = threading.Thread(target=scale.fill, args=(3.0,))
        thread.start()
        thread.join()
        return ax.sum(x * scale)

    close(ax.grad(loss, memory_limit=1e8)(START), numpy.full(SHAPE, 3.0))


def test_a_layer_that_draws_is_not_run_again():
    def run(limit):
        ax.random.seed(0)
        gradient = ax.grad(lambda x: ax.sum(x * ax.nn.dropout(ax.ones(SHAPE))), memory_limit=limit)
        return gradient(START) + ax.random.rand()

    numpy.testing.assert_array_equal(run(1e8), run(None))


def chain(x):
    x = x.copy()
    for _ in range(40):
        x[1:] += 0.1 * ax.sin(x[:-1]) * x[1:]
    return x


@pytest.mark.parametrize(
    "transform",
    [
        lambda **limit: ax.jacrev(chain, **limit),
        lambda **limit: ax.hessian(lambda x: chain(x).sum(), **limit),
        lambda **limit: ax.vmap(lambda k: ax.grad(lambda x: chain(x * k).sum(), **limit)(START[0])),
        lambda **limit: ax.grad(lambda x: ax.grad(lambda x: chain(x).sum(), **limit)(x).sum()),
        lambda **limit: ax.grad(lambda x: ax.grad(lambda x: chain(x).sum())(x).sum(), **limit),
        lambda **limit: ax.grad(lambda x: ax.vmap(chain)(x[:, None] * x).sum(), **limit),
    ],
)
def test_with_other_transforms(transform):
    def run(limit):
        return transform(memory_limit=limit)(ax.array(START[0, :12]))

    close(run(least_limit(run)), run(None), rtol=1e-12)


@pytest.mark.parametrize("loss", [in_place, fluid])
def test_with_jit(loss, monkeypatch):
    monkeypatch.setenv("ARRAYX_JIT", "interpret")
    want = ax.grad(loss)(ax.array(START))
    close(ax.jit(ax.grad(loss, memory_limit=2e7))(ax.array(START)), want, rtol=1e-9)
    close(ax.grad(ax.jit(loss), memory_limit=2e7)(ax.array(START)), want, rtol=1e-9)


def test_a_pullback_serves_again_after_its_argument_is_overwritten():
    x, cotangent = ax.array(START[0]), START[1]
    (want,) = ax.vjp(chain, x)[1](cotangent)
    limit = least_limit(lambda limit: ax.vjp(chain, x, memory_limit=limit))
    pullbacks = [ax.vjp(chain, x, memory_limit=each)[1] for each in (limit, 1e9)]
    x[...] = 0
    for pullback in 2 * pullbacks:
        numpy.testing.assert_array_equal(pullback(cotangent)[0], want)


@pytest.mark.parametrize("transform", [ax.grad, ax.value_and_grad, ax.jacrev, ax.hessian])
def test_the_limit_is_pickled_and_checked(transform):
    with pytest.raises(MemoryError, match="memory_limit=1 "):
        pickle.loads(pickle.dumps(transform(ax.sin, memory_limit=1)))(1.0)
    for bad, error in [
        (0, ValueError),
        (numpy.nan, ValueError),
        ("1GB", TypeError),
        (True, TypeError),
    ]:
        with pytest.raises(error, match="memory_limit must be"):
            transform(ax.sin, memory_limit=bad)


def test_compiled_loops_are_declined():
    def loss(x):
        assert not _tape.takes_compiled_nodes(active_levels()[0])
        return x

    assert ax.grad(loss, memory_limit=1e6)(1.0) == 1


def test_a_write_that_raises_is_made_as_in_numpy():
    def loss(x):
        weights = ax.arange(3000.0)
        with pytest.raises(FloatingPointError), ax.errstate(all="raise"):
            weights /= ax.where(weights > 0, 2.0, 0)
        return x[1:] @ weights[1:]

    close(ax.grad(loss, memory_limit=1e8)(ax.ones(3000)), numpy.arange(3000) / 2)


@pytest.mark.filterwarnings("error")
def test_the_replay_does_not_give_a_warning_that_was_silenced():
    def loss(x):
        with warnings.catch_warnings(action="ignore"):
            real = (x * (1 + 1j)).astype(float)
        return ax.sin(real).sum()

    close(ax.grad(loss, memory_limit=1e8)(ax.ones(3000)), numpy.full(3000, numpy.cos(1)))
