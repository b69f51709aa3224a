"""What the backward operators share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ...core._native import hooks
from ...core.rows import ax
from ..helpers import cast
from ._dtypes import promoted
from ._steps import check_shape, zeros


def pullback(forward: Callable[..., Any], cotangent: Any, *primals: Any, name: str) -> Any:
    """The gradient of `forward` for each primal, or for the only one. `name` is the cotangent's."""
    result, pull = hooks.transforms.vjp(forward, *primals)
    check_shape(name, cotangent, *numpy.shape(result))
    gradients = pull(cast(cotangent, result.dtype))
    return gradients if len(primals) > 1 else gradients[0]


def linear_pullback(
    forward: Callable[[Any], Any], cotangent: Any, shape: Sequence[int], *, name: str
) -> Any:
    """`pullback` of a linear function, for which only the shape of the primal matters."""
    return pullback(forward, cotangent, zeros(cotangent, *shape), name=name)


def with_saved(name: str, cotangent: Any, saved: Any) -> list[Any]:
    """A cotangent and a saved array of the same shape, in one dtype. `name` is the cotangent's."""
    check_shape(name, cotangent, *saved.shape)
    return promoted(cotangent, saved)


def summed_to(shape: tuple[int, ...], x: Any) -> Any:
    """The reverse of broadcasting."""
    padded = (1,) * (x.ndim - len(shape)) + shape
    axes = tuple(axis for axis, length in enumerate(padded) if length != x.shape[axis])
    return x.sum(axes, dtype=x.dtype).reshape(shape)


def masked(gradients: Sequence[Any], output_mask: Sequence[bool]) -> tuple[Any, ...]:
    """The gradients, with zeros in place of those that are not wanted. No mask wants them all."""
    if len(output_mask) not in (0, len(gradients)):
        raise ValueError(f"output_mask must have {len(gradients)} elements, not {output_mask}")
    pairs = zip(gradients, output_mask or [True] * len(gradients), strict=True)
    return tuple(x if is_wanted else ax.zeros_like(x) for x, is_wanted in pairs)
