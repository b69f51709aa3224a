"""Softmax and its relatives."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.hints import ArrayLike, DTypeLike, Result
from ...core.rows import ax
from ..decompositions import layers
from ..helpers import axis_of, cast, counting, operand
from ._draws import uniform
from ._floats import widened
from ._layers import softmax_along, suits_kernel
from ._rows import rows


def _prepared(name: str, input: Any, dim: int | None, dtype: Any) -> tuple[Any, Any, Any]:
    """The scores, their axis and the result's dtype."""
    x, dtype = widened(name, cast(operand(input), dtype))
    if dim is None:
        dim = 0 if x.ndim in (0, 1, 3) else 1  # PyTorch's old rule
    axis = axis_of(dim, max(x.ndim, 1), name)
    return x, axis if x.ndim else None, dtype


def _softmax(x: Any, axis: int | None, is_log: bool) -> Any:
    if axis is not None and suits_kernel(x) and x.flags.c_contiguous:
        return softmax_along(x, axis=axis, is_log=is_log)
    return layers.softmax(x, axis=axis, is_log=is_log)


@rows.composite(fuses=False, public=False)  # so that a device's kernel is used under `jit` too
def probabilities(x: Any, axis: int | None) -> Any:
    """`softmax` of floats, along a non-negative axis."""
    return _softmax(x, axis, is_log=False)


@rows.composite(fuses=False, public=False)  # so that a device's kernel is used under `jit` too
def log_probabilities(x: Any, axis: int | None) -> Any:
    """`log_softmax` of floats, along a non-negative axis."""
    return _softmax(x, axis, is_log=True)


@rows.composite()
def softmax(input: ArrayLike, dim: int | None = None, *, dtype: DTypeLike | None = None) -> Result:
    """exp(input), scaled to sum to 1 along `dim`."""
    x, axis, dtype = _prepared("softmax", input, dim, dtype)
    return cast(probabilities(x, axis), dtype)


@rows.composite()
def softmin(input: ArrayLike, dim: int | None = None, *, dtype: DTypeLike | None = None) -> Result:
    """The softmax of `-input`."""
    x, axis, dtype = _prepared("softmin", input, dim, dtype)
    return cast(probabilities(-x, axis), dtype)


@rows.composite()
def log_softmax(
    input: ArrayLike, dim: int | None = None, *, dtype: DTypeLike | None = None
) -> Result:
    """The logarithm of `softmax`, without underflow."""
    x, axis, dtype = _prepared("log_softmax", input, dim, dtype)
    return cast(log_probabilities(x, axis), dtype)


@rows.composite()
def gumbel_softmax(
    logits: ArrayLike,
    tau: float = 1.0,
    hard: bool = False,
    eps: float = 1e-10,
    dim: int = -1,
    *,
    rng: numpy.random.Generator | None = None,
) -> Result:
    """A relaxed draw of a class. With `hard` it is one-hot, but keeps the relaxed derivative.

    As in PyTorch, `eps` has no effect.
    """
    x, dtype = widened("gumbel_softmax", logits)
    axis = axis_of(dim, x.ndim, "gumbel_softmax")
    with numpy.errstate(divide="ignore"):
        noise = -numpy.log(-numpy.log(uniform("gumbel_softmax", rng, x.shape, x.device)))
    soft = probabilities((x + noise.astype(x.dtype)) / tau, axis)
    if not hard:
        return cast(soft, dtype)
    classes = counting(x.shape[axis], x.device).reshape(-1, *[1] * (x.ndim - 1 - axis))
    is_drawn = ax.argmax(soft, axis, keepdims=True) == classes
    return cast(is_drawn.astype(x.dtype) + (soft - ax.snapshot(soft)), dtype)
