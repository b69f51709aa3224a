"""Handing tracked values, and functions that close over them, to SciPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import Scalar, as_constants, is_arrayx
from arrayx_signatures.core.interop.duck_arrays import by_position, holds_special, is_duck
from arrayx_signatures.core.rewriting._detours import holds_derivative, routed
from arrayx_signatures.core.rows import ax

from .._tape import as_followed
from ..forward import Forward


class StandIn:
    """What takes the place of one of SciPy's objects, such as a spline, to hold tracked arrays."""

    def _plain(self) -> Any:
        """SciPy's own object, with the same values."""
        raise NotImplementedError


def is_differentiated(value: Any) -> bool:
    """Whether there may be a derivative in an array, a stand-in, or containers of those."""
    return holds(holds_derivative, value)


def holds(test: Callable[[Any], bool], value: Any) -> bool:
    """Whether it has a stand-in, a duck array with a special array, or an array that passes."""
    if is_arrayx(value):
        return test(value) or _lists_stand_ins(value)
    if type(value) is numpy.ndarray:
        return _lists_stand_ins(value)
    if isinstance(value, list | tuple | dict) and not isinstance(value, StandIn):
        # A DOK matrix is an empty dict that has a `values` of its own.
        items = dict.values(value) if isinstance(value, dict) else value
        return any(type(item) not in (float, int) and holds(test, item) for item in items)
    return isinstance(value, StandIn) or (is_duck(value) and holds_special(value))


def _lists_stand_ins(array: Any) -> bool:
    """As a grid of sparse blocks does."""
    return array.dtype.kind == "O" and any(isinstance(item, StandIn) for item in array.flat)


def plain(value: Any) -> Any:
    """With NumPy's copy of each of our arrays, and SciPy's object for each stand-in."""
    if is_arrayx(value):
        array = numpy.asarray(ax.snapshot(value))
        return array[()] if type(value) is Scalar else array
    if isinstance(value, StandIn):
        return value._plain()
    if not holds(is_arrayx, value):
        return value
    if is_duck(value):
        return plain(by_position(value))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    items = list(map(plain, value))
    return getattr(value, "_make", tuple)(items) if isinstance(value, tuple) else items


def device_of(values: Any) -> Any:
    """The device, other than the CPU, that an array in this tree is on; or None."""
    arrays = filter(is_arrayx, trees.leaves(values))
    return next((each.device for each in arrays if str(each.device) != "cpu"), None)


class Callback:
    """A user's function as a solver calls it, which finds out whether it depends on a derivative.

    No one can tell that from its arguments, as it may close over one. So it runs under the
    transforms until a result carries a derivative, and from then on with all values constant. If
    none ever does, the solver has made just the calls that it would make with no transform.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.is_differentiated = False

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.is_differentiated:
            return self.constant(*args, **kwargs)
        try:
            result = self.tracked(*args, **kwargs)
        except (TypeError, ValueError):
            # A buffer made like the solver's plain argument cannot hold a derivative.
            result = self.constant(*args, **kwargs)
            self.is_differentiated = True
            return result
        self.is_differentiated = is_differentiated(result)
        return plain(result) if self.is_differentiated else result

    def tracked(self, *args: Any, **kwargs: Any) -> Any:
        """Its result, with the derivatives of what it is given and what it closes over."""
        return routed(self.function)(*args, **kwargs)

    def constant(self, *args: Any, **kwargs: Any) -> Any:
        """Its result as NumPy's values. No transform records the call."""
        return as_constants(lambda: plain(self.tracked(*args, **kwargs)))


class _Marking(Forward):
    def process(self, op: Any, operands: tuple[Any, ...], parameters: Any) -> Any:
        result = self.below(op, *operands, **parameters or {})
        if op is ax.snapshot:  # which is how `stop_gradient` and `plain` get a constant
            return result
        parts = [*map(self.marked, result if type(result) is tuple else [result])]
        return tuple(parts) if type(result) is tuple else parts[0]

    def marked(self, array: Any) -> Any:
        if (followed := as_followed(array)) is None:
            return array
        self.follow(followed)
        return followed


def as_if_tracked(function: Callable[[Any], Any], x: Any) -> Any:
    """`function(x.copy())`, whose calls of NumPy go to arrayx even if `x` has no derivative.

    Otherwise `numpy.array([x[0], x[1]])` would make `vmap` loop, and `numpy.zeros_like(x)` could
    not hold a derivative.
    """
    if is_differentiated(x):
        return function(x.copy())
    with _Marking() as level:
        return function(level.marked(ax.array(x)))


def allowing_buffers(function: Callable[[Any], Any], x: Any) -> Any:
    """`function(x)`, but as if `x` were tracked if that fails. Other code may need a constant."""
    try:
        return function(x)
    except (TypeError, ValueError):
        if is_differentiated(x) or not is_arrayx(x):
            raise
    return as_if_tracked(function, x)
