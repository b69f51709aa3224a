"""How a record is written."""

from collections.abc import Callable
from typing import NamedTuple

import numpy
import scipy

RECORDS = {}


class Case(NamedTuple):
    function: Callable
    args: tuple
    rtol: float
    slope_tolerance: float | None
    step: float | None
    order: int
    applies: bool


def case(function, *args, rtol=1e-10, slope_tolerance=None, step=None, order=2, since="1.14.0"):
    """`function(*args)` calls SciPy itself, and gives a tree of arrays. Floats in `args` vary.

    `rtol` is for the values. A solver's own error may call for a `slope_tolerance` and a `step`
    other than those of `check_grads`. `since` is the first SciPy that takes this call.
    """
    applies = numpy.lib.NumpyVersion(scipy.__version__) >= since
    return Case(function, args, rtol, slope_tolerance, step, order, applies)


def record(name, *cases):
    """Only the first case runs without --slow, and with it that one is checked to its `order`."""
    assert name not in RECORDS, name
    RECORDS[name] = [each for each in cases if each.applies]


def normal(*shape, seed=0):
    return numpy.random.default_rng([seed, *shape]).normal(size=shape)
