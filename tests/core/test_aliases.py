"""No row or method reaches an operand's memory unless the memory model accounts for it.

Each is called on private arrays, with whatever arguments it accepts from a fixed list. Afterwards
an operand must either be exposed, or be out of reach of anything but arrayx's own views. A write to
it must have been announced, which a pullback that saved it shows.
"""

import contextlib
import gc
import io
import itertools
import mmap
import operator
import pickle
import sys
import types
import warnings

import numpy
import pytest

import arrayx as ax
from arrayx_signatures.core._native import (
    EXPOSED,
    FOREIGN,
    PRIVATE,
    Level,
    is_arrayx,
    layout_of,
    owner_of,
    sharing_of,
)
from row_calls import CALLS

STRUCTURED = numpy.dtype([("x", float), ("pair", float, 2)])
OPERANDS = {
    "vector": lambda: ax.array([1.0, 2.0, 0.5]),
    "matrix": lambda: ax.array([[2.0, 1.0], [0.5, 3.0]]),
    "structured": lambda: ax.ones(2, STRUCTURED),
}
# `x` is the operand, and `y` is a second array like it.
ARGUMENTS = [
    lambda x, y: (x,),
    lambda x, y: (x, 0),
    lambda x, y: (x, y),
    lambda x, y: (y, x),
    lambda x, y: (x, [0]),
    lambda x, y: (x, x.shape),
    lambda x, y: (x, object),
    lambda x, y: (x, numpy.matrix),
    lambda x, y: ([x],),
    lambda x, y: ([x, y[:1]], object),
    lambda x, y: (x.flat,),
    lambda x, y: (y, None, x),
    lambda x, y: (y, y, x),
    lambda x, y: (y, 0, None, x),
    lambda x, y: (y, 0, 1, x),
]
OPTIONS = [{}, {"copy": False}, {"overwrite_input": True}]
FLAGS = type(numpy.empty(0).flags)  # only the garbage collector can get the array from these
NOT_A_CONTAINER = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, FLAGS)


class Writes(Level):
    """Notes which memory is announced as about to be written."""

    def __init__(self):
        self.owners = []

    def before_old_write(self, array):
        self.owners.append(owner_of(array))
        return False


def reachable(value, seen, depth=0):
    """Every array, buffer and structured element that can be reached from a value."""
    if id(value) in seen or depth > 4 or isinstance(value, NOT_A_CONTAINER):
        return
    seen[id(value)] = value
    if is_arrayx(value):
        yield value
        inside = layout_of(value).ravel() if value.dtype == object else ()
    elif issubclass(type(value), numpy.ndarray):
        yield value
        inside = value.ravel() if value.dtype == object else ()
    elif isinstance(value, numpy.void | numpy.flatiter):
        inside = [value.base]
    else:
        inside = gc.get_referents(value)
    for item in inside:
        yield from reachable(item, seen, depth + 1)


def problem_with(call, x):
    """What a call on `x` does that is not accounted for, or None."""
    layout = layout_of(x)
    values, references = layout.tobytes(), sys.getrefcount(layout)
    result, has_failed = None, True
    with Writes() as writes, contextlib.suppress(Exception):
        result, has_failed = call(x), False
    if sharing_of(x) != PRIVATE:
        return None
    if layout.tobytes() != values and not any(owner is x for owner in writes.owners):
        return "writes unannounced"
    for found in reachable(result, {}):
        is_our_view = is_arrayx(found) and owner_of(found) is x
        theirs = layout_of(found) if is_arrayx(found) else found
        if not is_our_view and numpy.may_share_memory(theirs, layout):
            return f"gives an alias, of type {type(found).__name__}"
    if has_failed:
        return None  # NumPy leaks a reference on some errors
    result = found = theirs = None
    writes.owners.clear()
    if sys.getrefcount(layout) > references:
        gc.collect()
    return "keeps a reference" if sys.getrefcount(layout) > references else None


def problems_with(function):
    found = []
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        for (kind, make), (index, arguments) in itertools.product(
            OPERANDS.items(), enumerate(ARGUMENTS)
        ):
            for options in OPTIONS if index < 5 else [{}]:

                def call(x, make=make, arguments=arguments, options=options):
                    return function(*arguments(x, make()), **options)

                if problem := problem_with(call, make()):
                    found.append(f"{problem} for {kind}, arguments {index}, {options}")
    return found


def method(name):
    return lambda first, *args, **options: getattr(first, name)(*args, **options)


def attribute(name):
    return lambda first: getattr(first, name)


# A row of arrayx's own has only a body, which calls these.
ROWS = {name: op for name, op in ax.ops.items() if op.row.public and op.reference is not None}
ROUTES = {
    **{f"arrayx.{name}": op for name, op in ROWS.items() if not name.startswith("ufunc.")},
    **{
        f"numpy.{name}": op.reference
        for name, op in ROWS.items()
        if hasattr(op.reference, "_implementation")
    },
    **{
        f"add.{name}": getattr(ax.add, name)
        for name in "reduce accumulate reduceat outer at".split()
    },
    **{
        f"x.{name}": (method if callable(getattr(ax.ndarray, name)) else attribute)(name)
        for name in vars(ax.ndarray)
        # The first two expose the memory and then replace it, which the test could not follow.
        if name not in ("resize", "__setstate__", "__init__", "__new__", "__releasebuffer__")
    },
    "iteration": list,
    "flat iteration": lambda x: list(x.flat),
    "flat element": lambda x, key: x.flat[key],
    "element": operator.getitem,
    "memoryview": memoryview,
    "ndarray": lambda x: ax.ndarray(x.shape, x.dtype, x),
    "nditer": lambda x: list(ax.nditer(x)),
    "pickle": lambda x: (pickle.dumps(x, 5, buffer_callback=(kept := []).append), kept),
}


@pytest.mark.parametrize("group", range(8))
def test_no_row_or_method_gives_an_alias_that_is_not_accounted_for(group, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {
        name: problems[:2]
        for name, function in sorted(ROUTES.items())[group::8]
        if not takes_a_file(function)
        if (problems := problems_with(function))
    }
    assert not found, "\n".join(map(str, found.items()))


def takes_a_file(function):
    """A small integer would be taken for one of this process's open files."""
    name = getattr(function, "__name__", "")
    return name in ("fromfile", "load", "loadtxt", "genfromtxt", "fromregex")


def test_no_sample_call_gives_an_alias_that_is_not_accounted_for():
    found = {}
    for call, np in itertools.product(CALLS, (ax, numpy)):
        for position in range(len(call.arrays)):
            arrays = [ax.array(array) for array in call.arrays]
            with warnings.catch_warnings(action="ignore"):
                if problem := problem_with(lambda _: call(*arrays, np=np), arrays[position]):  # noqa: B023
                    found[call.label] = problem
    assert not found, "\n".join(map(str, found.items()))


def test_the_walk_notices_each_kind_of_fault():
    kept = []
    assert "alias" in problem_with(lambda x: [layout_of(x)[1:]], ax.ones(3))
    assert "alias" in problem_with(lambda x: layout_of(x)[0], OPERANDS["structured"]())
    assert "writes" in problem_with(lambda x: layout_of(x).fill(2), ax.ones(3))
    assert "keeps" in problem_with(lambda x: kept.append(layout_of(x)[1:]), ax.ones(3))


def test_ordinary_work_leaves_memory_private():
    x = ax.arange(6.0).reshape(2, 3)
    results = [x.T @ x, x[x > 1], x.sum(0), numpy.sum(x), numpy.diff(x), x[..., None], str(x)]
    results += [
        x.tolist(),
        ax.concatenate([x, x]),
        x.view("i8"),
        x.astype("f4"),
        x[0, 0],
        x.flat[1],
    ]
    x += 1
    assert {sharing_of(each) for each in (x, *filter(is_arrayx, results))} == {PRIVATE}


def test_the_state_of_wrapped_memory_says_whether_it_can_be_taken_away():
    block = mmap.mmap(-1, 24)
    for state, arrays in {
        EXPOSED: [numpy.ones(3), numpy.ones(6)[::2], numpy.frombuffer(bytes(24))],
        FOREIGN: [numpy.frombuffer(block), numpy.ndarray(3, buffer=bytearray(24))],
    }.items():
        assert {sharing_of(ax.asarray(array)) for array in arrays} == {state}
    assert sharing_of(ax.ndarray(3, buffer=block)) == FOREIGN
    assert sharing_of(ax.ndarray(3)) == PRIVATE
