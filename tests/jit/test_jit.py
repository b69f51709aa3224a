"""`jit` changes nothing but speed: Python, writes, errors and types are those of an eager call."""

import signal
import sys
import threading

import numpy
import pytest

import arrayx as ax
from arrayx._jit import execution
from checks import close, run_python, same

pytestmark = pytest.mark.usefixtures("tier")
N = 70_000  # large enough to be deferred in every tier


@pytest.mark.portable
def test_outer_variables_are_never_stale():
    penalty, calls = 2.0, []
    f = ax.jit(lambda x: calls.append(penalty) or penalty * x * x)
    for penalty in (2.0, 2.0, 5.0, 0.0):
        close(f(ax.array([1.0, 3.0])), [penalty, 9 * penalty])
    assert calls == [2, 2, 5, 0]


@pytest.mark.portable
def test_python_control_flow():
    @ax.jit(static_argnums=1)
    def f(x, repeats):
        for _ in range(repeats):
            x = x * 3.0
        while ax.max(x) > 10.0:
            x = x / 2.0
        return x if x[0] > 0 else -x

    close(f(ax.array([1.0, 2.0]), 1), [3, 6])
    close(f(ax.array([1.0, 2.0]), 2), [4.5, 9])
    close(f(ax.array([-1.0, 8.0]), repeats=1), [0.75, -6])


@pytest.mark.parametrize(
    "separately", [lambda x: x, ax.asarray, numpy.asarray], ids=["views", "wrapped", "numpy"]
)
def test_arguments_that_start_to_overlap(separately):
    def f(a, b):
        before = b * 1
        a += 10.0
        return a * b + before

    fused = ax.jit(f)
    for _ in range(3):
        close(fused(ax.zeros(N), ax.ones(N)), numpy.full(N, 11))
    ours, theirs = ax.arange(N + 1.0), numpy.arange(N + 1.0)
    memory = ours if separately not in (ax.asarray, numpy.asarray) else numpy.asarray(ours)
    close(fused(separately(memory[:-1]), separately(memory[1:])), f(theirs[:-1], theirs[1:]))
    close(ours, theirs)


WRITES = """x[0] = 5; x[[0, 1]] = 5; x.fill(5); x.sort(); x.flat[0] = 5; np.copyto(x, 5.0)
np.add.at(x, [0], 5); numpy.asarray(x)[0] = 5; numpy.put(x, 0, 5); np.cumsum(x, out=x)
memoryview(x)[0] = 5.0; np.random.default_rng(0).shuffle(x); np.modf(x / 2, x, x.copy())"""
READS = """y[0]; y.tolist()[0]; numpy.sum(y); numpy.asarray(y)[0]; memoryview(y)[0]; y.flat[0]
next(iter(y)); np.sort(y)[0]; float(y.sum()); repr(y); y.base; y.view("i8")[0]; y[[0]][0]; 4 in y
__import__("pickle").loads(__import__("pickle").dumps(y))[0]; (y + np.ma.ones(1))[0]; y.item(0)"""


@pytest.mark.parametrize("write", WRITES.replace("\n", "; ").split("; "))
def test_an_eager_write_comes_after_earlier_reads(write):
    def f(np, x):
        y = x * 2
        exec(write, globals(), {"np": np, "x": x})
        return y, x + 1

    start = numpy.arange(N, 0.0, -1)
    same(ax.jit(f)(ax, ax.array(start)), f(numpy, start.copy()))


@pytest.mark.parametrize("read", READS.replace("\n", "; ").split("; "))
def test_an_eager_read_sees_deferred_values(read):
    def f(np, x):
        return eval(read, globals(), {"np": np, "y": x * 2})

    assert ax.jit(f)(ax, ax.full(N, 2.0)) == f(numpy, numpy.full(N, 2.0))


def test_plain_numpy_operands_are_read_at_their_line():
    def f(x):
        total = x * 1
        for level in (1, 2):
            buffer[:], small[:] = level, level
            total = total + buffer + ax.asarray(buffer) + small
        return total

    buffer, small = numpy.zeros(N), numpy.zeros(1)
    close(ax.jit(f)(ax.zeros(N)), numpy.full(N, 9))


def test_results_have_the_types_of_an_eager_call():
    def f(x, zero_d):
        y = x * 2
        return {"a": y, "b": (y.sum(), (y > 0).all(), y.max() * zero_d, y.T, y.shape, len(y))}

    arguments = ax.ones((N, 2), "f"), ax.array(2.0)
    for got, want in zip(*[ax.tree.leaves(g(*arguments)) for g in (ax.jit(f), f)], strict=True):
        assert type(got) is type(want) and ax.result_type(got) == ax.result_type(want)
        close(got, want)
    result, plain = ax.jit(f)(*arguments), numpy.ones(3)
    assert result["b"][3].base is result["a"] and ax.jit(lambda x: x)(plain) is plain


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (ValueError, "y + y[1:]"),
        (ValueError, "y[:2] = y"),
        (ValueError, "ax.broadcast_to(y, (2, N))[...] = 0"),
        (ValueError, "y @ y[1:]"),
        (ValueError, "n ** -n"),
        (ValueError, "n[:] = float('nan')"),
        (TypeError, "y & y"),
        (TypeError, "n += y"),
        (OverflowError, "n + 1000"),
        (IndexError, "y[n.astype(int) * N]"),
        (ax.exceptions.AxisError, "y.sum(3)"),
        (FloatingPointError, "with ax.errstate(divide='raise'): y / 0"),
    ],
)
def test_errors_are_raised_at_their_line(error, line):
    def f(x):
        with pytest.raises(error):
            exec(line, globals(), {"y": x + 1, "n": (x + 1).astype("i1")})
        return x + 2

    close(ax.jit(f)(ax.zeros(N)), numpy.full(N, 2))


def test_a_later_errstate_does_not_apply_to_earlier_lines():
    def f(x):
        with ax.errstate(all="ignore"):
            y = 1 / x
        with ax.errstate(all="raise"):
            return y[0]

    assert ax.jit(f)(ax.zeros(N)) == numpy.inf


def test_writes_stay_after_an_exception():
    def f(x, kept):
        x += 1
        kept.append(x * 2)
        raise KeyError

    x, kept = ax.zeros(N), []
    with pytest.raises(KeyError):
        ax.jit(f)(x, kept)
    assert (x[-1], kept[0][-1]) == (1, 2)


def test_ctrl_c_waits_for_a_plan_to_finish(monkeypatch):
    def interrupting(*args):
        signal.raise_signal(signal.SIGINT)
        return run_steps(*args)

    def f(x):
        x += 1
        return x * 2

    run_steps, x = execution.run_steps, ax.zeros(N)
    monkeypatch.setattr(execution, "run_steps", interrupting)
    with pytest.raises(KeyboardInterrupt):
        ax.jit(f)(x)
    assert (x == 1).all()


def test_a_result_that_could_not_be_computed_is_never_read(monkeypatch):
    def out_of_memory(*args):
        raise MemoryError

    x, kept = ax.ones(N), []
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(execution, "run_steps", out_of_memory)
        ax.jit(lambda x: kept.append(x * 2))(x)
    with pytest.raises(RuntimeError, match=r"no values.*MemoryError"):
        kept.pop().sum()
    assert ax.jit(ax.sum)(x) == N


def test_threads_share_inputs_and_deferred_values():
    weights, results = ax.arange(float(N)), {}

    def in_threads(work, count):
        threads = [threading.Thread(target=work, args=[k]) for k in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def outer(x):
        doubled = x * 2
        inner = ax.jit(lambda k: sum((doubled * k + weights).max() for _ in range(5)))
        in_threads(lambda k: results.update({k: inner(k)}), 4)
        return doubled + 1

    assert ax.jit(outer)(ax.ones(N))[0] == 3
    assert results == {k: 5 * (2 * k + N - 1) for k in range(4)}


def test_transforms_nest_with_it_in_any_order():
    def loss(w):
        return ax.sum(ax.tanh(x * w) ** 2)

    x, w = ax.linspace(0, 1, 2 * N).reshape(N, 2), ax.array([0.5, 2.0])
    t, plain = numpy.tanh(numpy.asarray(x * w)), numpy.array(x)
    second = (plain**2 * (1 - t**2) * (2 - 6 * t**2)).sum(0)
    for hessian in (
        ax.jit(ax.hessian(loss)),
        ax.jacfwd(ax.jit(ax.grad(loss))),
        ax.jacrev(ax.grad(ax.jit(ax.checkpoint(loss)))),
        ax.jit(ax.jacrev(ax.jit(ax.jacfwd(ax.jit(loss))))),
    ):
        close(hessian(w), numpy.diag(second))


def test_it_wraps_methods_and_refuses_nonsense(monkeypatch):
    class Model:
        @ax.jit
        def scaled(self, x):
            """Twice."""
            return 2 * x

    assert Model().scaled(3) == 6 and Model.scaled.__doc__ == "Twice."
    with pytest.raises(TypeError, match="jit needs a function"):
        ax.jit(3)
    with pytest.raises(TypeError, match="static_argnum'"):
        ax.jit(abs, static_argnum=0)
    monkeypatch.setenv("ARRAYX_JIT", "fast")
    with pytest.raises(ValueError, match=r"ARRAYX_JIT must be .* not 'fast'"):
        ax.jit(abs)(1)


def test_the_position_in_a_zero_dimensional_array_has_no_axes():
    assert ax.jit(ax.argmin)(ax.array(2.0), axis=0, keepdims=True).shape == ()


@pytest.mark.cpu_only
@pytest.mark.skipif(sys.platform == "win32", reason="it has no native handlers to lose")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_flush_leaves_native_signal_handlers_in_place(name):
    code = f"""
        import faulthandler, signal, sys
        import arrayx as ax

        signal.signal(signal.{name}, lambda *_: print("handled in Python"))
        faulthandler.register(signal.{name}, sys.stdout, chain=True)
        ax.jit(lambda x: x * 2)(ax.ones(100_000))
        signal.raise_signal(signal.{name})
    """
    shown = run_python(code)
    assert "most recent call first" in shown and "handled in Python" in shown
