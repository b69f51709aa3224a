"""The primitives behind the common layers, and their pullbacks.

Each is one kernel, and one node on a tape, which keeps its operands as narrow as they came. Half
precision is computed in single, and rounded once. Where `jit` would fuse a layer on the CPU, the
layer's body runs the primitive's formula instead: `suits_kernel` says which.
"""

from __future__ import annotations

from typing import Any

from ...core._native import ADD_TO, store, would_defer
from ...core.decompositions import in_single
from ...core.devices import CPU
from ...core.hints import Array
from ...core.rows import Family, ax
from ...core.specs import is_half, working_dtype
from .. import _results
from ..decompositions import activations, labels, layers, rotary
from ..decompositions.layers import PlainNorm
from ._rows import rows


def suits_kernel(x: Any, *others: Any, constants: tuple[Any, ...] = ()) -> bool:
    """Whether these arrays, or None, have the primitives' dtypes and are to be computed now."""
    dtype, device = x.dtype, x.device
    if not (x.ndim and x.size and (dtype.char in "fd" or is_half(dtype))):
        return False
    may_fuse = device == CPU and dtype.itemsize > 2
    for array in (x, *others):
        if array is not None and (
            (array.dtype != dtype and array.dtype != working_dtype(dtype))
            or array.device != device
            or (may_fuse and would_defer(array))
        ):
            return False
    # Any other constant may carry a derivative, or widen the result.
    return not constants or {int, float}.issuperset(map(type, constants))


def suits_layout(x: Any) -> bool:
    """The CPU's loops for norms and softmax read only C order."""
    return bool(x.flags.c_contiguous or x.device != CPU)


@rows.primitive(Family.ELEMENTWISE, gives=_results.like_operand, public=False)
def activation(x: Array, /, *, kind: str, constants: tuple[float, ...]) -> Array:
    """One of `decompositions.activations.ACTIVATIONS`."""


@rows.primitive(Family.ELEMENTWISE, gives=_results.like_operand, public=False)
def rectified(x: Array, /) -> Array:
    """`relu`. Its slope shows in its result, which the next layer keeps anyway, so `x` can go."""


@rows.primitive(Family.ELEMENTWISE, gives=layers.broadcast_result, public=False)
def masked(x: Array, kept: Array, /, *, fill: float | None, shift: float, factor: float) -> Array:
    """Dropout with a given mask: `(where(kept, x, fill) - shift) * factor`.

    With no `fill` it multiplies by the mask, so that a NaN which is dropped still shows.
    """


@rows.primitive(Family.MATRIX, gives=layers.normalization_results, public=False)
def normalization(
    x: Array, weight: Array | None, bias: Array | None, /, *, norm: PlainNorm
) -> tuple[Array, Array, Array]:
    """The result, and then the mean and the variance, which count as constants."""


@rows.primitive(Family.MATRIX, gives=layers.broadcast_result, public=False)
def normalized(x: Array, weight: Array | None, bias: Array | None, /, *, norm: PlainNorm) -> Array:
    """`normalization`, for a caller that has no use for the statistics."""


@rows.primitive(Family.MATRIX, gives=layers.broadcast_result, public=False)
def normalized_by(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    mean: Array | None,
    variance: Array,
    /,
    *,
    eps: float,
) -> Array:
    """`normalized`, by statistics that are given, and count as constants."""


@rows.primitive(Family.ALONG_AXIS, gives=_results.like_operand, public=False)
def softmax_along(x: Array, /, *, axis: int, is_log: bool) -> Array:
    """The softmax, or its logarithm."""


@rows.primitive(Family.MATRIX, gives=layers.dense_result, public=False)
def dense(x: Array, weight: Array, bias: Array | None, /) -> Array:
    """x @ weight.mT + bias."""


@rows.primitive(Family.MATRIX, gives=layers.broadcast_result, public=False)
def rotation(x: Array, cos: Array, sin: Array, /, *, interleaved: bool) -> Array:
    """`rotary_embedding`, with its arguments checked."""


@rows.primitive(Family.MATRIX, gives=labels.entropy_result, public=False)
def label_entropy(scores: Array, column: Array, /, *, ignored: int, mode: str) -> Array:
    """The cross entropy of each row of scores against its label, or their sum or mean.

    The result is at least single. A label out of range is an IndexError.
    """


@rows.primitive(Family.LOOKUP, gives=labels.lookup_result, public=False)
def lookup(table: Array, names: Array, /) -> Array:
    """The rows of a matrix that some labels name. A label out of range is an IndexError."""


@rows.composite(fuses=False, gives=layers.pullback_result, public=False)
def activation_pullback(g: Any, x: Any, kind: str, constants: tuple[float, ...]) -> Any:
    """`g` times the slope of `activation` at `x`."""
    return in_single(activation_pullback, activations.activation_pullback, g, x, kind, constants)


@rows.composite(fuses=False, gives=layers.normalization_pullback_results, public=False)
def normalization_pullback(g: Any, x: Any, weight: Any, bias: Any, *, norm: PlainNorm) -> Any:
    """The cotangents of the operands of `normalization`, with None for one that needs none."""
    formula = layers.normalization_pullback
    return in_single(normalization_pullback, formula, g, x, weight, bias, norm=norm)


@rows.composite(fuses=False, gives=layers.pullback_result, public=False)
def softmax_pullback(g: Any, y: Any, axis: int, is_log: bool) -> Any:
    """The cotangent of the operand of `softmax_along`, given its result `y`."""
    return in_single(softmax_pullback, layers.softmax_pullback, g, y, axis, is_log)


@rows.composite(fuses=False, gives=layers.broadcast_result, public=False)
def rotation_pullback(g: Any, cos: Any, sin: Any, *, interleaved: bool) -> Any:
    """The cotangent of the first operand of `rotation`."""
    return rotary.pullback(g, cos, sin, interleaved=interleaved)


@rows.composite(fuses=False, gives=labels.entropy_pullback_result, public=False)
def label_entropy_pullback(g: Any, scores: Any, column: Any, ignored: int, mode: str) -> Any:
    """The cotangent of the scores of `label_entropy`. `g` has the two axes of a column."""
    formula = labels.entropy_pullback
    return in_single(label_entropy_pullback, formula, g, scores, column, ignored, mode)


@rows.composite(fuses=False, public=False)
def lookup_pullback(g: Any, names: Any, count: int) -> Any:
    """The cotangent of the table of `lookup`, which has `count` rows."""
    dtype = working_dtype(g.dtype)
    totals = ax.zeros_like(g, dtype, shape=(count, g.shape[-1]), order="C")
    store(totals, (names,), g.astype(dtype, copy=False), ADD_TO)
    return totals.astype(g.dtype, copy=False)
