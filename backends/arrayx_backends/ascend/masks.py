"""Selections that keep NaN out of a pullback.

arrayx promises that a zero cotangent stays zero against an infinite or NaN slope. aclnn's backward
operators just multiply, so they get an operand that is zero wherever its result was not used.
"""

from __future__ import annotations

import numpy

from .elementwise import choose
from .kernels import constant
from .operators import Operator, Tensor

_any = Operator("Any", "tensor ints bool tensor")


def where(condition: Tensor, x: Tensor | float, y: Tensor | float, out: Tensor) -> Tensor:
    """Each may broadcast to `out`, which is returned."""
    choices = [
        each if isinstance(each, Tensor) else constant(out.dtype.type(each), out) for each in (x, y)
    ]
    choose(condition, *choices, out)
    return out


def zero_where_unused(x: Tensor, g: Tensor, axes: tuple[int, ...]) -> Tensor:
    """A copy of `x`, with zeros wherever `g` is zero all along `axes`."""
    _any(g, axes, True, is_used := g.new(reduced_shape(g, axes), numpy.bool))
    return where(is_used, x, 0, x.new())


def reduced_shape(x: Tensor, axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(1 if axis in axes else length for axis, length in enumerate(x.shape))
