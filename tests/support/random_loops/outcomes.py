"""Runs a program, and compares two runs."""

import contextlib
import itertools
import linecache
import re
import traceback
import types
import warnings
from typing import NamedTuple

import numpy

import arrayx as ax
from arrayx_signatures.core._native import Scalar

_serial = itertools.count()
MOST_ARRAYS = 30  # whose sharing is compared, since the pairs are many


class Outcome(NamedTuple):
    error: Exception | None
    frames: list[tuple[str, int]]
    values: dict[str, object]  # everything that the module holds afterwards, by its path


def _leaves(path, value):
    # `isinstance` would believe a stand-in's `__class__`.
    kind = type(value)
    if kind is Scalar and not path.startswith("RESULTS"):
        yield path, numpy.asarray(value)[()]
    elif kind in (ax.ndarray, numpy.ndarray):
        yield path, numpy.asarray(value)
    elif kind in (list, tuple, dict):
        yield path, f"{kind.__name__} of {len(value)}"
        for key, item in value.items() if kind is dict else enumerate(value):
            yield from _leaves(f"{path}[{key!r}]", item)
    elif kind.__name__ == "State":
        yield from _leaves(f"vars({path})", vars(value))
    elif path in ("rng", "old"):
        # A small integer may come from half a word that an earlier draw left over.
        draw = value.integers if path == "rng" else value.randint
        yield f"the next draws of {path}", repr((int(draw(2**20)), float(value.normal())))
    elif not isinstance(value, types.ModuleType | types.FunctionType | type):
        yield path, value


def execute(code, scope, is_strict, fatal=None, transform=lambda main: main):
    error, frames = None, []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(code, scope)
        if is_strict or fatal:
            warnings.filterwarnings("error", "" if is_strict else fatal, RuntimeWarning)
        try:
            scope["run"](transform(scope["main"]))
        except Exception as raised:
            error = raised
            frames = [
                (frame.f_code.co_name, line)
                for frame, line in traceback.walk_tb(raised.__traceback__)
                if frame.f_code.co_filename == code.co_filename
            ]
        names = sorted(name for name in scope if not name.startswith("_"))
        values = dict(pair for name in names for pair in _leaves(name, scope[name]))
    return Outcome(error, frames, values)


@contextlib.contextmanager
def loaded(source):
    """The program's code, whose source can be found meanwhile."""
    path = f"random_loop_{next(_serial)}.py"
    # With no time of modification, the entry is never checked against a file.
    linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
    try:
        yield compile(source, path, "exec")
    finally:
        linecache.cache.pop(path, None)


def both_outcomes(source):
    """Under `jit`, and in plain NumPy."""
    is_plain, is_strict = (f"{name} = True" in source for name in ("PLAIN_NUMPY", "WARNINGS_RAISE"))
    with loaded(source) as code:
        name = code.co_filename.removesuffix(".py")
        want = execute(code, {"__name__": name, "np": numpy}, is_strict)
        scope = {"__name__": name, "np": numpy if is_plain else ax}
        return execute(code, scope, is_strict, transform=ax.jit), want


def shown(value):
    if type(value) is numpy.ndarray:
        return f"{value.dtype} array {value.shape} {value.tolist()}"
    return value if type(value) is str else f"{type(value).__name__} {value!r}"


def ending(outcome):
    if outcome.error is None:
        return "no exception"
    return f"{type(outcome.error).__name__}({str(outcome.error)!r}) at {outcome.frames}"


def _agree(got, want, tolerance):
    if type(got) is not type(want):
        return False
    if not isinstance(want, float | complex | numpy.inexact | numpy.ndarray):
        return got == want
    got, want = numpy.asarray(got), numpy.asarray(want)
    if (got.dtype, got.shape, got.flags.writeable) != (
        want.dtype,
        want.shape,
        want.flags.writeable,
    ):
        return False
    if numpy.array_equal(got, want):
        return True
    with numpy.errstate(all="ignore"):
        is_float = want.dtype.kind in "fc"
        return is_float and numpy.allclose(got, want, tolerance, tolerance, equal_nan=True)


def _sharing(outcome):
    arrays = [pair for pair in outcome.values.items() if type(pair[1]) is numpy.ndarray]
    arrays.sort(key=lambda pair: pair[0].count("["))  # so that long lists are what is left out
    pairs = itertools.combinations(arrays[:MOST_ARRAYS], 2)
    return {(one, other) for (one, x), (other, y) in pairs if numpy.shares_memory(x, y)}


def compare(got, want, tolerance, reference="NumPy"):
    """The first difference in one line, or None."""
    if ending(got) != ending(want):
        return f"{ending(got)}, but {reference} has {ending(want)}"
    for path in want.values | got.values:
        mine, theirs = (outcome.values.get(path, "missing") for outcome in (got, want))
        if not _agree(mine, theirs, tolerance):
            return f"{path} is {shown(mine)}, but {reference} has {shown(theirs)}"
    ours = _sharing(got)
    for pair in sorted(ours ^ _sharing(want)):
        return (
            f"{' and '.join(pair)} share {'' if pair in ours else 'no '}memory, unlike {reference}"
        )
    return None


def tolerance_of(source):
    return float(re.search(r"^TOLERANCE = (.+)", source, re.MULTILINE)[1])


def difference(source):
    """How the program's outcome under `jit` departs from NumPy's, or None."""
    return compare(*both_outcomes(source), tolerance_of(source))
