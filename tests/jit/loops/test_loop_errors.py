"""Errors and warnings in compiled loops are Python's and NumPy's, at the same lines."""

import math
import traceback
import warnings

import pytest

import arrayx as ax
import arrayx as np
from loop_checks import alike, in_numpy, is_right, leaves, machine_code


def element(a, i):
    a[0] += 1
    return a[2 * i]


def add_twice(a, i):
    for _ in range(2):
        a[1] += element(a, i)


def index_in_a_helper(a):
    for i in range(9):
        add_twice(a, i)


def index_in_a_long_statement(a):
    for i in range(9):
        a[0], a[1] = (
            a[0] + 1,
            a[-i],
        )


def index_in_a_comprehension(a):
    for i in range(9):
        a[0] += sum([a[k] for k in range(i)])


def index_array(a):
    where = np.arange(2)
    for i in range(9):
        a[where + i] = -i


def second_target(a):
    for i in range(9):
        a[0] = a[i] = a[0] + 1


def condition(a):
    i = 0
    while a[i] < 99:
        a[i], i = -1, i + 1


def division(a):
    for i in range(3, -3, -1):
        a[i] = 6 / i


def domain(a):
    for i in range(5):
        a[i] = math.sqrt(2 - i)


def shapes(a):
    for i in range(5):
        a[:3] += a[i : i + 3]


def empty_maximum(a):
    for i in range(9):
        a[0] += a[i:].max()


def too_big_for_the_dtype(a):
    small = np.zeros(1, np.int8)
    for i in range(5):
        small[0] = 50 * i
        a[i] = small[0]


def singular(a):
    for i in range(5):
        a[:2] = np.linalg.solve(np.array([[1.0, 2.0], [1.0, i]]), a[:2])


def in_a_called_row(a):
    for i in range(5):
        a[i] = np.linalg.cholesky(np.eye(2) * (2 - i))[0, 0]


def raised(a):
    for i in range(5):
        a[i] = -1
        if i == 3:
            raise KeyError(i, "why") from None


def stop_iteration(a):
    for i in range(5):
        a[i] = -1
        if i == 3:
            raise StopIteration(i)


def unbound(a):
    for i in range(5):
        a[i] = -1
        if i > 3:
            late = 1.0
        if i > 1:
            a[i] = late


def unused_result(a):
    for i in range(9):
        _ = a[i]


def strict_zip(a):
    for i, x in zip(range(3), a, strict=True):
        a[i] = -x


def inner(a, i):
    return a[i]


def helper_called_inner(a):
    for i in range(9):
        a[0] += inner(a, i)


def scalar_overflow(a):
    for _ in range(9):
        a[1] *= 1e100


def array_overflow(a):
    for _ in range(9):
        a[:2] = a[:2] * 1e100


def warning_as_an_error(a):
    n = np.int64(1)
    for i in range(99):
        a[0], n = i, n * 3


def failure(function):
    a = np.arange(5.0)
    with pytest.raises(Exception) as caught:
        function(a)
    frames = traceback.extract_tb(caught.tb)
    ours = [(x.name, x.lineno) for x in frames if x.filename == __file__]
    others = [x.filename for x in frames if "loops" in x.filename and x.filename != __file__]
    return caught.type, str(caught.value), repr(caught.value.__context__), ours, others, a


@pytest.mark.parametrize(
    "function",
    [
        *(index_in_a_helper, index_in_a_long_statement, index_in_a_comprehension, index_array),
        *(second_target, condition, division, domain, shapes, empty_maximum, singular, raised),
        *(too_big_for_the_dtype, in_a_called_row, stop_iteration, unbound, strict_zip),
        *(helper_called_inner, unused_result, warning_as_an_error),
    ],
)
def test_the_error_its_traceback_and_earlier_writes(function):
    want = in_numpy(failure, function)
    with machine_code(None):
        alike(failure(ax.jit(function)), want)


@pytest.mark.parametrize("function", [scalar_overflow, array_overflow])
def test_errstate_raises_in_a_loop_that_has_been_compiled(function):
    with machine_code(None):
        with np.errstate(over="ignore"):
            ax.jit(function)(np.ones(5))
        with np.errstate(over="raise"):
            alike(failure(ax.jit(function)), in_numpy(failure, function))


@pytest.mark.parametrize("function", [index_in_a_helper, in_a_called_row])
def test_a_traceback_underlines_the_right_text_or_none(function):
    def columns(function):
        with pytest.raises(Exception) as caught:
            function(np.arange(5.0))
        return [x.colno for x in traceback.extract_tb(caught.tb) if x.filename == __file__]

    with machine_code(True):
        pairs = list(zip(columns(ax.jit(function)), in_numpy(columns, function), strict=True))
    assert [(got, want) for got, want in pairs if got not in (want, None)] == []


@leaves
def test_handlers_see_the_variables():
    a, total, seen = np.arange(4.0), 0, []
    try:
        try:
            for i in range(9):
                half = i / 2
                total += a[i]
        finally:
            seen.append((i, half, total))
    except IndexError as error:
        seen.append(str(error))
    return seen


@leaves
def test_a_loop_can_fail_again_and_again():
    a, seen, left = np.arange(4.0), [], [5, 3, 6]
    while left:
        try:
            for i in range(left.pop()):
                a[i] += 1
            else:
                seen.append("through")
        except IndexError:
            seen.append(i)
    return a, seen


@leaves
def test_an_error_keeps_the_one_being_handled():
    try:
        try:
            raise KeyError("first")
        except KeyError:
            for i in range(3, -1, -1):
                x = 1 // i
    except ZeroDivisionError as error:
        return repr(error.__context__), x


@is_right
def test_an_error_from_the_iterator():
    def items():
        yield from (1, 2, 3)
        raise OSError("gone")

    total = 0
    try:
        for x in items():
            total += x
    except OSError:
        return total


@leaves
def test_a_draw_before_an_error_is_made_once():
    rng, a = np.random.default_rng(0), np.zeros(3)
    try:
        for i in range(5):
            a[0] += rng.random() * a[i]
    except IndexError:
        return rng.random()


def overflows(a):
    n = np.int32(1 << 28)
    for i in range(4):
        a[i] = n
        n = n * 2


def divides(a):
    whole = np.arange(3)
    for i in range(3):
        a[3] = 7 // whole[i]
        a[4] = 1 / a[i]


def warned(function):
    a = np.arange(5.0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function(a)
    return [(x.category, str(x.message), x.filename, x.lineno) for x in caught], a


@pytest.mark.parametrize("function", [overflows, divides])
def test_warnings_have_their_lines(function):
    want = in_numpy(warned, function)
    assert want[0]
    with machine_code(True):
        alike(warned(ax.jit(function)), want)


def test_ignored_overflow_stays_compiled():
    def run(function):
        with np.errstate(over="ignore"):
            return warned(function)

    want = in_numpy(run, overflows)
    with machine_code():
        alike(run(ax.jit(overflows)), want)
