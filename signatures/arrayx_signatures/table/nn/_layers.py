"""The primitives behind activations, norms, softmax and `linear`, and their pullbacks.

Each is one kernel on the CPU, and one node on a tape. Where `jit` would fuse a layer, and on a
device, the layer's body runs the primitive's formula instead: `suits_kernel` says which.
"""

from __future__ import annotations

from typing import Any

from ...core._native import would_defer
from ...core.devices import CPU
from ...core.hints import Array
from ...core.rows import Family
from .. import _results
from ..decompositions import activations, layers
from ..decompositions.layers import Norm, PlainNorm
from ._rows import rows


def suits_kernel(x: Any, *others: Any, constants: tuple[Any, ...] = ()) -> bool:
    """Whether these arrays, or None, have one of the kernels' dtypes and are to be computed now."""
    if not (x.ndim and x.size and (dtype := x.dtype).char in "fd"):
        return False
    for array in (x, *others):
        if array is not None and (
            array.dtype != dtype or array.device != CPU or would_defer(array)
        ):
            return False
    # Any other constant may carry a derivative, or widen the result.
    return not constants or {int, float}.issuperset(map(type, constants))


@rows.primitive(Family.ELEMENTWISE, gives=_results.like_operand, public=False)
def activation(x: Array, /, *, kind: str, constants: tuple[float, ...]) -> Array:
    """One of `decompositions.activations.ACTIVATIONS`."""


@rows.primitive(Family.ELEMENTWISE, gives=_results.like_operand, public=False)
def rectified(x: Array, /) -> Array:
    """`relu`. Its slope shows in its result, which the next layer keeps anyway, so `x` can go."""


@rows.primitive(Family.MATRIX, gives=layers.normalization_results, public=False)
def normalization(
    x: Array, weight: Array | None, bias: Array | None, /, *, norm: PlainNorm
) -> tuple[Array, Array, Array]:
    """The result, and then the mean and the variance, which count as constants."""


@rows.primitive(Family.ALONG_AXIS, gives=_results.like_operand, public=False)
def softmax_along(x: Array, /, *, axis: int, is_log: bool) -> Array:
    """The softmax, or its logarithm."""


@rows.primitive(Family.MATRIX, gives=layers.dense_result, public=False)
def dense(x: Array, weight: Array, bias: Array | None, /) -> Array:
    """x @ weight.mT + bias."""


@rows.composite(fuses=False, public=False)
def activation_pullback(g: Any, x: Any, kind: str, constants: tuple[float, ...]) -> Array:
    """`g` times the slope of `activation` at `x`."""
    return activations.activation_pullback(g, x, kind, constants)


@rows.composite(fuses=False, public=False)
def normalization_pullback(g: Any, x: Any, weight: Any, bias: Any, *, norm: PlainNorm) -> Any:
    """The cotangents of the operands of `normalization`, with None for one that is None."""
    return layers.normalization_pullback(g, x, weight, bias, Norm(*norm))


@rows.composite(fuses=False, public=False)
def softmax_pullback(g: Any, y: Any, axis: int, is_log: bool) -> Array:
    """The cotangent of the operand of `softmax_along`, given its result `y`."""
    return layers.softmax_pullback(g, y, axis, is_log)
