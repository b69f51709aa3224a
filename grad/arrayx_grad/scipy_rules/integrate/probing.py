"""Derivatives in one random direction, by which a mesh can be judged before it is used.

A solver places its nodes to suit the value. The derivative may need others, as that of
`p * sin(50 * t)` does at `p = 0`. Reverse mode has no derivative to look at until the mesh is on
its tape. So we find the tracked arrays that a callback can reach, give them random tangents in a
forward level of our own, and refine the mesh until the tangent of the result is accurate.
"""

from __future__ import annotations

import collections
import contextvars
import functools
import gc
import types
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy

from arrayx_signatures.core._native import (
    active_levels,
    as_constants,
    innermost_level,
    is_arrayx,
    owner_of,
)
from arrayx_signatures.core.rows import ax
from arrayx_signatures.core.scope import is_opaque

from ...batching import vmap
from ...forward import Forward
from ...values import order_of
from ..constants import is_differentiated, plain

_ROUNDINGS = (ax.floor, ax.ceil, ax.rint, ax.trunc, ax.prims.round)
_STEPS = (*_ROUNDINGS, ax.sign, ax.heaviside, ax.floor_divide)
_CHECKS = (ax.isnan, ax.isinf, ax.isfinite)
_BRANCH_OF: dict[Any, Callable[..., Any]] = {
    ax.remainder: ax.floor_divide,
    ax.divmod: ax.floor_divide,
    ax.fmod: lambda x, y: ax.trunc(x / y),
    ax.copysign: lambda x, y: y < 0,
    ax.arctan2: lambda y, x: y < 0,
}
"""For other functions that jump, a step function of the operands that jumps there too."""
_KINKS = (ax.absolute, ax.fabs, ax.maximum, ax.minimum, ax.fmax, ax.fmin)
_SMALLEST_JUMP = 1e-5
"""Relative to the largest value of the function."""
_NARROWEST = 1e-14
"""A change within so narrow a gap, relative to its place, is a jump."""
_LEAVES = (str, int, float, numpy.generic, type(None))
_MOST_OBJECTS, _LONG = 20_000, 200
"""How many objects are searched for tracked arrays, and how many parts make a container long."""


class NoDerivative(Exception):
    """Raised with the reason, for the caller to add the name of SciPy's function."""


class _Level(Forward):
    """Forward mode that also notes which branch each function with a jump has taken."""

    def __init__(self, branches: list[Any], sees_kinks: bool) -> None:
        super().__init__()
        self.branches, self.sees_kinks = branches, sees_kinks
        self._magnitudes: list[Any] = []

    def process(self, op: Any, operands: tuple[Any, ...], parameters: Any) -> Any:
        result = super().process(op, operands, parameters)
        if (branch := self.below(self._branch, op, operands, result)) is not None:
            self.branches.append(branch)
        return result

    def run_whole(self, op: Any, args: tuple[Any, ...], kwargs: Any) -> Any:
        result = super().run_whole(op, args, kwargs)  # integers, as from searchsorted
        self.branches += result if isinstance(result, tuple) else [result]
        return result

    def store(self, target: Any, indices: tuple[Any, ...], value: Any, mode: int) -> None:
        super().store(target, indices, value, mode)
        if target.dtype.kind in "biu":  # as in astype
            self.branches.append(target.copy())

    def _branch(self, op: Any, operands: tuple[Any, ...], result: Any) -> Any:
        if op in _BRANCH_OF:
            return _BRANCH_OF[op](*operands)
        is_discrete = hasattr(result, "dtype") and result.dtype.kind in "biu"
        if op in _STEPS or (is_discrete and op not in _CHECKS):
            return result
        if op in _KINKS and self.sees_kinks:
            return result == operands[0]
        if op in (ax.absolute, ax.fabs):
            self._magnitudes.append(result)
        elif op is ax.divide and any(
            owner_of(x) is each for x in filter(is_arrayx, operands) for each in self._magnitudes
        ):
            return result.real > 0  # `x / abs(x)` is a sign
        return None


class Probe:
    """Moves every tracked array that can be reached from `roots`."""

    def __init__(self, *roots: Any) -> None:
        self.branches: list[Any] = []
        """What the last run got from comparisons, and other step functions, of moving values."""
        self.zero, self.nudge = ax.zeros(1), ax.zeros(1)
        """Adding either marks a value as one that moves. Their tangents are 0 and 1."""
        self._moved = [(self.zero, ax.zeros(1)), (self.nudge, ax.ones(1))]
        arrays = {id(x): x for x in map(owner_of, _tracked_arrays(roots))}.values()
        self.moves = bool(arrays)
        self.order = max(1, order_of(*arrays), sum(not each.batches for each in active_levels()))
        """The highest order of derivative that may be wanted."""
        rng = numpy.random.default_rng(0)
        for array in arrays:
            size = rng.uniform(0.5, 1.5, array.shape) * rng.choice([-1, 1], array.shape)
            size = size * numpy.maximum(abs(numpy.nan_to_num(plain(array), posinf=0, neginf=0)), 1)
            size = size * (0.8 + 0.6j if array.dtype.kind == "c" else 1)
            self._moved.append((array, ax.asarray(size, array.dtype, device=array.device)))

    def __call__(self, function: Callable[[], Any], order: int = 1) -> list[Any]:
        """NumPy's arrays of the result and its derivatives. No transform records the call."""
        self.branches.clear()
        with numpy.errstate(all="ignore"):
            return [*map(plain, as_constants(self._derivatives, function, order))]

    def _derivatives(self, function: Callable[[], Any], order: int) -> list[Any]:
        if order == 0:
            return [ax.asarray(function())]
        with _Level(self.branches, self.order > 1) as level:
            for array, tangent in self._moved:
                level.follow(array, tangent)
            *lower, last = self._derivatives(function, order - 1)
            tangent = level.tangent_of(last)
        return [*lower, last, ax.zeros_like(last) if tangent is None else tangent]

    def require_source_of(self, result: Any) -> None:
        """If the search found nothing, then nothing has judged the mesh."""
        if is_differentiated(result) and not self.moves:
            raise NoDerivative("what the function depends on cannot be found; pass that in args")

    def refuse_moving_jumps(
        self, function: Callable[..., Any], points: Any, *paths: Callable[[Any], Any]
    ) -> None:
        """Raise if the function jumps, between two of these points, at a place that moves.

        That adds a term to the derivative of its integral, which no node can show. A kink does
        the same to the second derivative. Each path gives a further argument, a row for a point.
        """

        def sample(x: Any) -> list[Any]:
            each = vmap(functools.partial(self._sample, function))
            found = as_constants(each, x, *(path(x) for path in paths))
            values, branches = map(plain, found)
            return [x, values.reshape(len(x), -1), branches]

        with numpy.errstate(all="ignore"):
            x, values, branches = known = sample(numpy.asarray(points, float))
            least = _SMALLEST_JUMP * numpy.nanmax(abs(values), 0)
            while True:  # halve each gap over which both the branch and the value change
                differs = (abs(numpy.diff(values, axis=0)) > least).any(1)
                (gaps,) = numpy.nonzero(differs & (branches[1:] != branches[:-1]))
                if not len(gaps):
                    return
                left, right = x[gaps], x[gaps + 1]
                is_closed = abs(right - left) <= _NARROWEST * numpy.maximum(abs(left), 1e-9)
                if is_closed.any():
                    raise NoDerivative(
                        f"the function{' or its slope' * (self.order > 1)} jumps at "
                        f"{left[is_closed][0]:.6g}, and that place moves with a parameter or the "
                        "state; integrate up to the jump and on from it, in separate calls"
                    )
                x, values, branches = known = [
                    numpy.insert(old, gaps + 1, new, 0)
                    for old, new in zip(known, sample((left + right) / 2), strict=True)
                ]

    def _sample(self, function: Callable[..., Any], *point: Any) -> tuple[Any, Any]:
        """The values that may not jump, and a checksum of the branches that led to them."""
        self.branches.clear()
        values = self._derivatives(lambda: function(*point), self.order)[:-1]
        taken = ax.concatenate([[0.0], *map(ax.ravel, self.branches)]).real
        # Integers add up exactly. The factor keeps the decimals of a rounded number.
        checksum = (1e6 * taken).astype(int) * numpy.arange(len(taken)) ** 2
        return ax.stack(values), checksum.sum()


def _tracked_arrays(roots: Sequence[Any]) -> Iterator[Any]:
    """Breadth first, but the tail of a long container comes last, so that it hides nothing."""
    near, far, seen = collections.deque([roots]), collections.deque[Any](), set[int]()
    while (near or far) and len(seen) < _MOST_OBJECTS:
        value = (near or far).popleft()
        if id(value) not in seen:
            seen.add(id(value))
            parts = [x for x in _parts(value) if not issubclass(type(x), _LEAVES)]
            yield from filter(_is_tracked, parts)
            others = [x for x in parts if not is_arrayx(x)]
            near += others[:_LONG]
            far += others[_LONG:]


def _is_tracked(value: Any) -> bool:
    """A callback may have kept values from an earlier batch of nodes, which are now dead."""
    level = innermost_level([value]) if is_arrayx(value) else None
    return level is not None and level.alive and is_differentiated(value)


def _parts(value: Any) -> list[Any]:
    """The globals and classes of a library hold no parameter, but lead to the whole process."""
    if isinstance(value, types.FunctionType):
        space = value.__globals__
        named = [] if is_opaque(str(space.get("__name__"))) else _named_in(value.__code__, space)
        return [value.__closure__, value.__defaults__, value.__kwdefaults__, *named]
    if isinstance(value, type):
        return [] if is_opaque(str(value.__module__)) else [*vars(value).values(), *value.__bases__]
    if isinstance(value, types.ModuleType | types.FrameType):
        return []
    # The garbage collector does not see into these.
    if type(value) is numpy.ndarray:
        return list(value.flat) if value.dtype == object else []
    if isinstance(value, contextvars.ContextVar):
        return [value.get(None)]
    return [value()] if isinstance(value, weakref.ref) else gc.get_referents(value)


def _named_in(code: types.CodeType, space: dict[str, Any]) -> list[Any]:
    """The globals that the code names, and the attributes that it names of those in modules."""
    names = [*code.co_names, *(each for each in code.co_consts if type(each) is str)]
    found = [space[name] for name in names if name in space]
    modules = [vars(each) for each in found if isinstance(each, types.ModuleType)]
    found += [module[name] for module in modules for name in names if name in module]
    for inner in code.co_consts:
        found += _named_in(inner, space) if isinstance(inner, types.CodeType) else []
    return found
