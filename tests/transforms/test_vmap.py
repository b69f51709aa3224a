"""`vmap` gives what a loop gives."""

from unittest import mock

import numpy
import pytest

import arrayx as ax
from arrayx_grad.rules import batching
from arrayx_signatures.core.rows import Family
from checks import close

pytestmark = [pytest.mark.portable, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


# vmap


def test_vmap_with_a_branch_per_example():
    """vmap gives what a loop over the examples gives, even if they take different branches."""

    def huber(r):
        if abs(r) <= 1.0:
            return 0.5 * r * r
        return abs(r) - 0.5

    residuals = ax.array([-3.0, 0.5, 2.0, -0.2])
    close(ax.vmap(huber)(residuals), [2.5, 0.125, 1.5, 0.02])
    close(ax.vmap(ax.grad(huber))(residuals), [-1.0, 0.5, 1.0, -0.2])


def test_vmap_with_a_buffer_allocated_inside():
    """Under vmap each example gets its own copy of an array the function allocates."""

    def skew(xp, w):
        m = xp.zeros((3, 3))
        m[0, 1], m[0, 2], m[1, 2] = -w[2], w[1], -w[0]
        return m - m.T

    batch = numpy.arange(12.0).reshape(4, 3)
    close(ax.vmap(lambda w: skew(ax, w))(ax.array(batch)), [skew(numpy, w) for w in batch])


# When it loops, and when it does not

BATCH = numpy.array([[1.0, -2.0, 3.0], [-4.0, 5.0, 6.0]])


def fill_masked(x):
    y = x * 2
    y[x < 0] = x.sum()
    y[x.argmax()] = 0
    return y


def through_a_chosen_row(x):
    table = ax.outer(x, x)
    table[x.argmin()][0] = 9
    return table


@pytest.mark.parametrize(
    ("f", "loops"),
    [
        (lambda x: ax.linalg.norm(ax.sort(x)[1:]), False),
        (fill_masked, False),
        (lambda x: ax.arange(3.0), False),
        (lambda x: (str(x), repr(x[0]), x)[2], False),
        (lambda x: ax.asarray(BATCH.T)[x.argmax()], False),
        (lambda x: x[x > 0].sum(), False),
        (lambda x: x[x > 2].sum(), True),
        (lambda x: x * float(x[0]), True),
        (lambda x: numpy.asarray(x) + 1, True),
        (lambda x: BATCH.T[x.argmax()], True),
        (lambda x: x[: x.argmin() + 1].sum(), True),
        (through_a_chosen_row, True),
    ],
)
def test_number_of_runs(f, loops):
    runs = []
    got = ax.vmap(lambda x: runs.append(1) or f(x))(BATCH)
    close(got, [numpy.asarray(f(ax.array(row))) for row in BATCH])
    assert len(runs) == (3 if loops else 1)


def test_writes_to_mapped_arguments_happen_once():
    for finish in (lambda x: x.sum(), lambda x: float(x.sum())):

        def f(x, finish=finish):
            x += 1
            return finish(x)

        batch = BATCH.copy()
        close(ax.vmap(f, in_axes=1)(batch), (BATCH + 1).sum(0))
        close(batch, BATCH + 1)


def test_writes_to_outer_arrays_are_those_of_a_loop():
    total, count = ax.zeros(3), ax.zeros(1)

    def f(x, calls):
        calls += 1
        total[...] += x
        return total

    close(ax.vmap(f, (0, None))(BATCH, count), BATCH.cumsum(0))
    assert count == 2


def test_overlapping_examples_are_written_in_turn():
    def f(before, after):
        after += before
        return after

    x = ax.ones((4, 1))
    ax.vmap(f)(x[:-1], x[1:])
    close(x.ravel(), [1, 2, 3, 4])


def test_each_example_gets_its_own_random_draws():
    rng = ax.random.default_rng(0)
    close(
        ax.vmap(lambda x: x + rng.random(3))(BATCH),
        BATCH + numpy.random.default_rng(0).random((2, 3)),
    )


def test_swallowing_the_signal_changes_nothing():
    def f(x):
        try:
            return x if x[0] > 0 else -x
        except BaseException:
            return 0 * x

    close(ax.vmap(f)(BATCH), BATCH * [[1], [-1]])


def test_axes():
    def f(pair, scale, *, shift):
        return {"out": pair["x"] * scale + pair["y"] + shift, "scale": scale}

    mapped = ax.vmap(f, ({"x": 1, "y": None}, None), {"out": -1, "scale": None})
    got = mapped({"x": BATCH, "y": 1.0}, 2.0, shift=ax.arange(3))
    close(got["out"], 2 * BATCH + 1 + numpy.arange(3))
    assert got["scale"] == 2.0
    close(ax.vmap(lambda: ax.ones(2), axis_size=3)(), numpy.ones((3, 2)))
    close(
        ax.vmap(ax.vmap(ax.subtract, (None, 0)), (0, None))(BATCH[0], BATCH[1]),
        numpy.subtract.outer(*BATCH),
    )
    assert ax.vmap(lambda x: x[1:], out_axes=1)(BATCH[:0]).shape == (2, 0)
    assert ax.vmap(len)(ax.array(["ab", "c"])).tolist() == [2, 1]


def test_bad_axes():
    for error, complaint, call in [
        (ValueError, r"differ: \[2, 3\]", lambda: ax.vmap(ax.add)(BATCH, BATCH.T)),
        (ValueError, "nothing is mapped", lambda: ax.vmap(ax.sin, None)(BATCH)),
        (ValueError, "axis 2", lambda: ax.vmap(ax.sin, 2)(BATCH)),
        (ValueError, "axis 0", lambda: ax.vmap(ax.sin)(1.0)),
        (ValueError, "2 entries", lambda: ax.vmap(ax.sin, (0, 0))(BATCH)),
        (ValueError, "out_axes is None", lambda: ax.vmap(ax.sin, out_axes=None)(BATCH)),
        (ValueError, "different shapes", lambda: ax.vmap(lambda x: x[x > 2])(BATCH)),
        (TypeError, "integers and None", lambda: ax.vmap(ax.sin, "rows")(BATCH)),
    ]:
        with pytest.raises(error, match=complaint):
            call()


def test_an_escaped_example_is_reported():
    kept = []
    ax.vmap(lambda x: kept.append(x) or x)(BATCH)
    for use in (ax.sin, numpy.asarray, lambda x: x[0], lambda x: x.fill(0)):
        with pytest.raises(RuntimeError, match="escaped from vmap"):
            use(kept[0])


def test_an_error_is_caught_only_for_its_own_examples():
    def factor(m):
        try:
            return ax.linalg.cholesky(m)
        except ax.linalg.LinAlgError:
            return m * 0

    def marked(index):
        marks = ax.zeros(2)
        try:
            marks[index] = 1
        except IndexError:
            marks -= 1
        return marks

    close(ax.vmap(factor)(ax.array([ax.eye(2), -ax.eye(2)])), [ax.eye(2), ax.zeros((2, 2))])
    close(ax.vmap(marked)(ax.array([1, 5])), [[0, 1], [-1, -1]])


@pytest.mark.cpu_only
def test_writes_to_unmapped_numpy_arrays_are_those_of_a_loop():
    def through_a_container(x, state):
        state["count"] += 1
        return x + state["count"][0]

    count = numpy.zeros(1)
    close(ax.vmap(through_a_container, (0, None))(ax.zeros(3), {"count": count}), [1, 2, 3])
    close(ax.vmap(lambda x: x + ax.add(count, 1, out=count)[0])(ax.zeros(3)), [4, 5, 6])


def test_the_first_nan_in_a_batch_is_named():
    with ax.debug_nans():
        with pytest.raises(FloatingPointError, match="NaN in log"):
            ax.vmap(ax.log)(BATCH)
        with pytest.raises(FloatingPointError, match="example 1"):
            ax.vmap(lambda x: ax.log(float(x[0])))(BATCH)
        with pytest.raises(FloatingPointError, match="derivative of subtract"):
            ax.vmap(ax.grad(lambda x: ax.sqrt(x - x)))(BATCH[0])
        close(ax.vmap(ax.grad(lambda x: x**2.0))(BATCH[0]), 2 * BATCH[0])


@pytest.mark.cpu_only
def test_text_and_fields_hold_each_example():
    def through_a_field(x):
        records = ax.zeros(3, [("p", float), ("q", int)])
        records["p"] = x
        return records["p"] + records["q"]

    close(ax.vmap(through_a_field)(BATCH), BATCH)
    close(ax.vmap(lambda x: x.astype(str).astype(float))(BATCH / 3), BATCH / 3)


def test_no_examples():
    none = ax.zeros((0, 2, 2))
    assert ax.vmap(ax.linalg.inv)(none).shape == (0, 2, 2)
    assert ax.vmap(lambda m: ax.linalg.cholesky(-m))(none).shape == (0, 2, 2)
    assert ax.vmap(lambda m: ax.linalg.inv(m) if m[0, 0] > 0 else m, 0, -1)(none).shape == (2, 2, 0)
    assert ax.vmap(lambda k: ax.ones(1)[int(k)])(ax.zeros(0, int)).shape == (0,)
    assert ax.vmap(ax.grad(ax.linalg.det))(none).shape == (0, 2, 2)
    assert ax.grad(lambda x: ax.vmap(ax.linalg.inv)(x).sum())(none).shape == (0, 2, 2)
    assert ax.vmap(ax.vmap(ax.linalg.inv))(ax.zeros((3, 0, 2, 2))).shape == (3, 0, 2, 2)
    assert ax.vmap(ax.linalg.inv)(ax.zeros((0, 2, 2), device="pretend:0")).device == "pretend:0"


def test_no_examples_write_nothing():
    total = ax.zeros(2)

    def accumulate(row):
        total[...] += row
        return total

    assert ax.vmap(accumulate)(ax.zeros((0, 2))).shape == (0, 2) and not total.any()


def test_a_broken_rule_is_not_hidden_by_the_loop(monkeypatch):
    monkeypatch.setitem(batching._BY_FAMILY, Family.REDUCTION, mock.Mock(side_effect=NameError))
    with pytest.raises(NameError):
        ax.vmap(ax.sum)(ax.ones((2, 3)))


def test_interp_keeps_minus_infinity():
    grid, log_density = [0.0, 1.0, 2.0], [-numpy.inf, -1.0, -2.0]
    got = ax.vmap(lambda x: ax.interp(x, grid, log_density))(ax.array([0.5]))
    assert got.tolist() == [numpy.interp(0.5, grid, log_density)] == [-numpy.inf]
