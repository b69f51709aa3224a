"""Comparing compiled loops with plain NumPy.

The code under test says `import arrayx as np`. For the expected values, that name is NumPy.
"""

import collections
import contextlib
import os
import signal
import sys
from unittest import mock

import numpy

import arrayx as ax
from arrayx._jit.loops import reports
from arrayx._jit.loops.reports import counts


@contextlib.contextmanager
def machine_code(exits=False):
    """The block must run compiled code, and leave it midway just if `exits`; None allows either."""
    forced = mock.patch.dict(os.environ, ARRAYX_JIT="compile")
    with forced, counting() as change, reports.watched() as regions:
        yield
    account = "\n".join(reports.describe(regions))
    assert change["entries"], account
    if exits is not None:
        assert bool(change["exits"]) == exits, account
    if exits is False:
        assert not [x for x in regions if x.is_refused and x.kind in ("loop", "turn")], account


@contextlib.contextmanager
def counting():
    """Gives a counter that, after the block, says what compiled code did in it."""
    before, change = counts.copy(), collections.Counter()
    try:
        yield change
    finally:
        change.update(counts - before)


@contextlib.contextmanager
def soon_after_compiling(action):
    """Have a signal handler act once, when compiled code has been running for a while."""
    before, ticks = counts["compilations"], []

    def handler(number, frame):
        ticks.append(counts["compilations"] > before)
        if ticks[-1] and sum(ticks) == 4:
            action()

    old = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, old)


def in_numpy(function, *args):
    with mock.patch.object(sys.modules[function.__module__], "np", numpy):
        return function(*args)


def alike(got, want):
    """The same types all the way down, and the same values up to rounding."""
    if type(want) is numpy.ndarray:
        assert type(got) in (ax.ndarray, numpy.ndarray)
    else:
        assert type(got) is type(want), (got, want)
    if isinstance(want, dict):
        alike(list(got.items()), list(want.items()))
    elif isinstance(want, tuple | list):
        assert len(got) == len(want), (got, want)
        for pair in zip(got, want, strict=True):
            alike(*pair)
    elif isinstance(want, numpy.ndarray | numpy.generic | float | complex):
        got, want = numpy.asarray(got), numpy.asarray(want)
        if want.dtype.kind in "fc":
            room = numpy.finfo(want.dtype).eps ** 0.7
            numpy.testing.assert_allclose(got, want, room, room, strict=True)
        else:
            numpy.testing.assert_array_equal(got, want, strict=True)
    else:
        assert got == want, (got, want)


def agrees(function, *args, exits=False):
    want = in_numpy(function, *args)
    with machine_code(exits):
        alike(ax.jit(function)(*args), want)


def compiles(function):
    """Makes a test: the function gives what it does in NumPy, and its loops never leave."""
    return lambda: agrees(function)


def leaves(function):
    """Makes a test: the function gives what it does in NumPy, though Python has to help."""
    return lambda: agrees(function, exits=True)


def is_right(function):
    """Makes a test: the function gives what it does in NumPy, with help from Python or without."""
    return lambda: agrees(function, exits=None)


def each_call_compiles(story):
    """Makes a test of `story(jit)`, in which every call through `jit` must run compiled code."""

    def checked_jit(function):
        def call(*args):
            with machine_code(None):
                return ax.jit(function)(*args)

        return call

    return lambda: alike(story(checked_jit), in_numpy(story, lambda function: function))
