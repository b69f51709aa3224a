"""Checking derivatives against finite differences."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from arrayx_signatures.core import trees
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
    The step `eps` and the tolerances default to what the least precise argument allows.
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
        return f(*structure.unflatten(merged))

    precision = max(_precision(leaf.dtype) for leaf in point)
    tolerance = precision**0.33 * 3
    checker = _Checker(
        modes,
        precision ** (1 / 3) if eps is None else eps,
        tolerance if atol is None else atol,
        tolerance if rtol is None else rtol,
    )
    checker.check(of_point, point, order, "")


def _precision(dtype: Any) -> float:
    return 2.0**-7 if dtype.name == "bfloat16" else float(numpy.finfo(dtype).eps)


class _Checker:
    def __init__(self, modes: Sequence[str], step: float, atol: float, rtol: float) -> None:
        self.modes, self.step, self.atol, self.rtol = modes, step, atol, rtol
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
        ahead, behind = (
            pure(*trees.map(lambda x, v, h=h: x + h * v, point, along))
            for h in (self.step, -self.step)
        )
        slopes = trees.map(
            lambda a, b: numpy.subtract(_values(a), _values(b)) / (2 * self.step), ahead, behind
        )
        weights = trees.map(self.direction, ahead)
        if "fwd" in self.modes:
            for got, want in zip(
                *map(trees.leaves, (jvp(pure, point, along)[1], slopes)), strict=True
            ):
                self.compare(got, want, f"jvp{outer}")
            if order > 1:
                self.check(
                    lambda *args: jvp(pure, args, along)[1], point, order - 1, f" of jvp{outer}"
                )
        if "rev" in self.modes:
            self.compare(
                _inner(vjp(pure, *point)[1](weights), along), _inner(weights, slopes), f"vjp{outer}"
            )
            if order > 1:
                self.check(
                    lambda *args: vjp(pure, *args)[1](weights), point, order - 1, f" of vjp{outer}"
                )

    def compare(self, got: Any, want: Any, name: str) -> None:
        message = f"the {name} differs from finite differences"
        numpy.testing.assert_allclose(_values(got), want, self.rtol, self.atol, False, message)


def _values(leaf: Any) -> Any:
    values = numpy.asarray(leaf)
    return values.astype(numpy.result_type(values, float))


def _inner(first: Any, second: Any) -> float:
    pairs = zip(trees.leaves(first), trees.leaves(second), strict=True)
    return float(sum(numpy.vdot(_values(a), _values(b)).real for a, b in pairs))
