"""Under `jit`, NumPy's functions and scalars keep their options, errors and types."""

import copy
import pickle
import signal

import numpy
import pytest
import scipy.special

import arrayx as ax
from arrayx._jit import execution
from checks import close, outcome

pytestmark = pytest.mark.usefixtures("tier")
N = 70_000  # large enough to be deferred in every tier
START = numpy.arange(N, dtype=float).reshape(-1, 7) % 200

CALLS = """np.array([(x * k).sum() for k in range(40)]); np.array([x, x + 1, x + 2], complex)
np.array([x[0, 0] + 300, 1], "i1"); np.array([x, x + 1], "f4"); np.array([x.max(), x.min()], str)
x.T.reshape(-1, order=None); x.T.ravel("k"); x.T.flatten(None); np.asarray(x.T, order="Z")
x.astype(None); np.astype(u, None); x.astype("i1", casting="same_value"); np.zeros_like(u, str)
np.clip(u, -1, 300); np.clip(u, 3, 1000); np.clip(u > 3, 0, u); (u > 3).clip(max=2)
np.clip(u, 1000, x); np.where(u > 3, None, x); np.full_like(u, np.nan); x.std(dtype=int)
u.var(mean=3); x.sum(dtype=object); x.sum([0]); x.sum(where=x); x.max(initial=x)
np.concatenate([u, 1], axis=None); np.concatenate([u, u], dtype=str)
x.reshape(100, 100, 7).T.argmax(0).ravel("K"); i.__setitem__(..., np.array(1000)) or i"""

USES = """s.item(); s.tolist(); s.tobytes(); round(s / 3, 2); s.astype(int); s.view("i8"); s.sum()
s.clip(0, 1); s.copy(); repr(s); copy.deepcopy(s); pickle.loads(pickle.dumps(s))
i.__setitem__(0, s); i.__setitem__(..., s.astype(int)); i.__setitem__(0, s * np.nan); i.fill(s)
i.__setitem__(0, s / s) or int(i[0, 1])"""


def evaluate(np, start, line, flushes=False):
    x = start + 1
    scope = {"np": np, "x": x, "u": x.astype("u1"), "i": x.astype("i1"), "s": x.sum()}
    if flushes:
        float(scope["s"])
    return eval(line, {"copy": copy, "pickle": pickle, **scope})


@pytest.mark.parametrize("line", CALLS.replace("\n", "; ").split("; "))
def test_unusual_calls_give_what_numpy_gives(line):
    want = numpy.asarray(outcome(evaluate, numpy, START, line)[0])
    got = numpy.asarray(outcome(ax.jit(evaluate), ax, ax.array(START), line)[0])
    assert got.dtype == want.dtype and numpy.array_equal(got, want)


@pytest.mark.parametrize("flushes", [False, True])
@pytest.mark.parametrize("line", USES.replace("\n", "; ").split("; "))
def test_a_deferred_scalar_acts_as_numpys(line, flushes):
    want = outcome(evaluate, numpy, START, line)[0]
    got = outcome(ax.jit(evaluate), ax, ax.array(START), line, flushes)[0]
    assert (type(got), got) == (type(want), want) and want not in (NameError, SyntaxError)


def test_a_scalar_that_outlives_the_call_has_its_methods():
    history = []
    ax.jit(lambda x: history.append((x / 4).mean()))(ax.ones(N))
    assert (history[0].item(), round(history[0], 1)) == (0.25, 0.2)


def test_a_returned_container_is_the_functions_own():
    def f(x, state):
        state["loss"] = (x * 2).sum()
        state["again"] = state, [state["loss"]], (state["loss"],)
        return state

    state = {}
    assert ax.jit(f)(ax.ones(N), state) is state is state["again"][0]
    for loss in (state["loss"], state["again"][1][0], state["again"][2][0]):
        assert type(loss) is numpy.float64 and loss == 2 * N


def test_scipys_errstate_applies_to_its_own_lines():
    def f(x):
        quiet = ax.special.gammaln(x * 0)
        with scipy.special.errstate(all="raise"):
            assert quiet[0] == numpy.inf
            with pytest.raises(scipy.special.SpecialFunctionError):
                ax.special.gammaln(x * 0)

    ax.jit(f)(ax.ones(N))


def test_float32_sums_over_many_short_rows_stay_accurate():
    x, weights = ax.full((8, 30_000, 16), 0.1, "f4"), ax.ones(16, "f4")
    got = ax.jit(lambda x: (x * weights).sum((1, 2)))(x)
    assert got.dtype == "f4" and abs(got / 48_000 - 1).max() < 1e-6


@pytest.mark.parametrize("name", ["SIGTERM", "SIGPROF"])
def test_a_signal_handler_reads_finished_values_or_is_refused(monkeypatch, name):
    def interrupting(*args):
        signal.raise_signal(number)
        return run_steps(*args)

    def f(x):
        x += 1
        return x * 2

    number, run_steps, x, seen = getattr(signal, name), execution.run_steps, ax.zeros(N), set()
    monkeypatch.setattr(execution, "run_steps", interrupting)
    read = ax.jit(lambda: int((x + 1).sum()))

    def handler(*details):
        monkeypatch.undo()
        seen.add(outcome(read)[0])

    before = signal.signal(number, handler)
    try:
        close(ax.jit(f)(x), numpy.full(N, 2))
    finally:
        signal.signal(number, before)
    assert seen == {2 * N if name == "SIGTERM" else RuntimeError}
