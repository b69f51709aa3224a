"""Checking derivatives against finite differences."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core import trees
from arrayx_signatures.core.rewriting._detours import routed
from arrayx_signatures.core.rows import ax

from ._tape import is_inexact
from .forward import jvp
from .reverse import vjp
from .values import is_numeric


def check_grads(
    f: Callable[..., Any],
    args: Sequence[Any],
    order: int = 1,
    modes: Sequence[str] = ("fwd", "rev"),
    atol: float | None = None,
    rtol: float | None = None,
    eps: float | None = None,
) -> None:
    """Raise AssertionError unless the derivatives of `f` at `args` match central differences.

    Every combination of the modes is checked, up to `order`, along seeded random directions.
    Integers and other arguments that cannot vary are held fixed.
    The step `eps` and the tolerances default to what the least precise argument allows. Without
    `atol`, the error of the differences is also measured, so that a small slope is checked too.
    """
    if order < 1 or not modes or not set(modes) <= {"fwd", "rev"}:
        raise ValueError(
            "check_grads needs an order of at least 1, and modes among 'fwd' and 'rev'"
        )
    leaves, structure = trees.flatten(tuple(args))
    varies = [is_numeric(leaf) and is_inexact(ax.result_type(leaf)) for leaf in leaves]
    point = tuple(map(ax.array, itertools.compress(leaves, varies)))
    if not point:
        raise TypeError("check_grads needs a floating-point or complex argument; write 1.0 for 1")

    def of_point(*values: Any) -> Any:
        rest = iter(values)
        merged = [
            next(rest) if is_free else copy.copy(leaf) if is_numeric(leaf) else leaf
            for leaf, is_free in zip(leaves, varies, strict=True)
        ]
        return routed(f)(*structure.unflatten(merged))

    precision = max(_precision(leaf.dtype) for leaf in point)
    tolerance = precision**0.33 * 3
    checker = _Checker(
        modes,
        precision ** (1 / 3) if eps is None else eps,
        tolerance if atol is None else atol,
        tolerance if rtol is None else rtol,
        precision if atol is None else None,
    )
    checker.check(of_point, point, order, "")


def _precision(dtype: Any) -> float:
    return 2.0**-7 if dtype.name == "bfloat16" else float(numpy.finfo(dtype).eps)


class _Differences(NamedTuple):
    slopes: list[Any]
    errors: list[float]
    """For each output, a bound on the error of its slopes."""


class _Checker:
    def __init__(
        self, modes: Sequence[str], step: float, atol: float, rtol: float, precision: float | None
    ) -> None:
        self.modes, self.step, self.atol, self.rtol = modes, step, atol, rtol
        self.precision = precision
        self.rng = numpy.random.default_rng(0)

    def direction(self, like: Any) -> Any:
        like = ax.asarray(like)
        values = self.rng.normal(size=like.shape)
        if like.dtype.kind == "c":
            values = values + 1j * self.rng.normal(size=like.shape)
        return ax.asarray(values * is_inexact(like.dtype), like.dtype, device=like.device)

    def check(self, f: Callable[..., Any], point: Any, order: int, outer: str) -> None:
        def pure(*args: Any) -> Any:
            return f(*trees.map(ax.array, args))  # `f` may write to its arguments

        along = trees.map(self.direction, point)

        def moved(h: float) -> Any:
            return pure(*trees.map(lambda x, v: x + h * v, point, along))

        weights = trees.map(self.direction, moved(self.step))
        slopes, errors = self.differences(
            moved, max(abs(_values(x)).max(initial=1) for x in trees.leaves(point))
        )
        if "fwd" in self.modes:
            pushed = trees.leaves(jvp(pure, point, along)[1])
            for got, want, error in zip(pushed, slopes, errors, strict=True):
                self.compare(got, want, error, f"jvp{outer}")
            if order > 1:
                self.check(
                    lambda *args: jvp(pure, args, along)[1], point, order - 1, f" of jvp{outer}"
                )
        if "rev" in self.modes:
            sizes = [float(numpy.linalg.norm(_values(leaf))) for leaf in trees.leaves(weights)]
            error = sum(size * bound for size, bound in zip(sizes, errors, strict=True) if size)
            pulled = _inner(vjp(pure, *point)[1](weights), along)
            self.compare(pulled, _inner(weights, slopes), error, f"vjp{outer}")
            if order > 1:
                self.check(
                    lambda *args: vjp(pure, *args)[1](weights), point, order - 1, f" of vjp{outer}"
                )

    def differences(self, moved: Callable[[float], Any], size: float) -> _Differences:
        """Central differences, with a longer step where large arguments make that more exact."""
        found = self.with_step(moved, self.step)
        if self.precision is None or size < 10:
            return found
        try:
            with numpy.errstate(all="ignore"):
                longer = self.with_step(moved, self.step * size)
        except (ArithmeticError, ValueError):  # the step left the function's domain
            return found
        # A step that jumps over the function's features gives slopes that are steady, but wrong.
        is_better = all(
            new < old and abs(rough - fine).max(initial=0) <= old
            for rough, old, fine, new in zip(*found, *longer, strict=True)
        )
        return longer if is_better else found

    def with_step(self, moved: Callable[[float], Any], step: float) -> _Differences:
        """The error is judged by how the slopes vary with the step, and by rounding."""
        steps = [step] if self.precision is None else [step, 0.83 * step, 0.61 * step, 0.37 * step]
        runs = [[[*map(_values, trees.leaves(moved(h)))] for h in (s, -s)] for s in steps]
        found = _Differences([], [])
        for output, value in enumerate(runs[0][0]):
            slope, *others = (
                (ahead[output] - behind[output]) / (2 * s)
                for s, (ahead, behind) in zip(steps, runs, strict=True)
            )
            error = numpy.inf
            if self.precision is not None:
                rounding = self.precision * abs(value).max(initial=0) / step
                error = 10 * numpy.abs(others - slope).max(initial=0) + 2 * rounding
                if not numpy.all([slope, *others]):  # rounding inside `f` may have hidden a slope
                    error += 100 * self.precision / step
            found.slopes.append(slope)
            found.errors.append(error)
        return found

    def compare(self, got: Any, want: Any, error: float, name: str) -> None:
        message = f"the {name} differs from finite differences"
        atol = min(self.atol, error)
        numpy.testing.assert_allclose(_values(got), want, self.rtol, atol, False, message)


def _values(leaf: Any) -> Any:
    values = numpy.asarray(leaf)
    return values.astype(numpy.result_type(values, float))


def _inner(first: Any, second: Any) -> float:
    pairs = zip(trees.leaves(first), trees.leaves(second), strict=True)
    return float(sum(numpy.vdot(_values(a), _values(b)).real for a, b in pairs))
