"""Softmax and its relatives."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.hints import ArrayLike, DTypeLike, Result
from ...core.rows import ax
from ..decompositions import layers
from ..helpers import at_least_single, axis_of, cast, counting, operand
from ._draws import uniform
from ._floats import floats, widened
from ._layers import softmax_along, suits_kernel, suits_layout
from ._rows import rows


def _prepared(name: str, input: Any, dim: int | None, dtype: Any) -> tuple[Any, Any]:
    """The scores, and their axis."""
    x = floats(name, cast(operand(input), dtype))
    if dim is None:
        dim = 0 if x.ndim in (0, 1, 3) else 1  # PyTorch's old rule
    axis = axis_of(dim, max(x.ndim, 1), name)
    return x, axis if x.ndim else None


def probabilities(x: Any, axis: int | None, is_log: bool = False) -> Any:
    """The softmax of floats along a non-negative axis, by its kernel or its formula."""
    if axis is not None and suits_kernel(x) and suits_layout(x):
        return softmax_along(x, axis=axis, is_log=is_log)
    return cast(layers.softmax(at_least_single(x), axis=axis, is_log=is_log), x.dtype)


@rows.composite()
def softmax(input: ArrayLike, dim: int | None = None, *, dtype: DTypeLike | None = None) -> Result:
    """exp(input), scaled to sum to 1 along `dim`."""
    return probabilities(*_prepared("softmax", input, dim, dtype))


@rows.composite()
def softmin(input: ArrayLike, dim: int | None = None, *, dtype: DTypeLike | None = None) -> Result:
    """The softmax of `-input`."""
    x, axis = _prepared("softmin", input, dim, dtype)
    return probabilities(-x, axis)


@rows.composite()
def log_softmax(
    input: ArrayLike, dim: int | None = None, *, dtype: DTypeLike | None = None
) -> Result:
    """The logarithm of `softmax`, without underflow."""
    return probabilities(*_prepared("log_softmax", input, dim, dtype), is_log=True)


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
