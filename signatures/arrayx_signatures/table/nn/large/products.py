"""Matrix products in groups, and of quantised matrices."""

from __future__ import annotations

from typing import Any

import numpy

from ....core.hints import ArrayLike, DTypeLike, Result
from ....core.rows import ax
from ..._checks import check_broadcasts, check_shape
from ...helpers import at_least_single, cast, operand
from .._rows import rows
from ._arguments import factor_for, floating, joined, matching, scale_array, stretches
from .quantization import quantize

# float32 holds every sum of this many products of int8, and int32 every sum of that many.
_EXACT_IN_FLOAT32 = 1 << 10
_EXACT_IN_INT32 = (1 << 17) - 1


def _product(op: str, a: Any, b: Any) -> Any:
    """`a @ b`, exactly in int32 if both are int8, and otherwise in at least float32."""
    if not a.dtype == b.dtype == numpy.int8:
        a = at_least_single(floating(op, "input", a))
        return a @ factor_for(b, a)
    length = a.shape[-1]
    if length > _EXACT_IN_INT32:
        raise ValueError(f"{op}: the product of shapes {a.shape} and {b.shape} overflows int32")
    # Floating products are far faster than integer ones, and every device has them.
    a, b, total = a.astype(numpy.float32), b.astype(numpy.float32), 0
    for start in range(0, max(length, 1), _EXACT_IN_FLOAT32):
        part = slice(start, start + _EXACT_IN_FLOAT32)
        total = total + (a[..., part] @ b[..., part, :]).astype(numpy.int32)
    return total


def _plus(op: str, total: Any, bias: Any) -> Any:
    if total.dtype.kind == "i" and bias.dtype.kind not in "iu":
        raise TypeError(f"{op}: bias must hold integers for int8 matrices, not {bias.dtype}")
    return total + matching(bias, total)


@rows.composite()
def grouped_matmul(
    input: ArrayLike, weight: ArrayLike, group_sizes: ArrayLike, bias: ArrayLike | None = None
) -> Result:
    """A matrix product for each group. `input` has shape (m, k), and `bias` (groups, n).

    If `weight` is (groups, k, n), the groups are consecutive rows of `input`, and the result is
    (m, n). If it is (k, n), they are stretches of k, and the result is (groups, m, n).
    Two int8 operands give int32, exactly.
    """
    op, x, w = "grouped_matmul", operand(input), operand(weight)
    check_shape(op, "input", x, "m", "k")
    if w.ndim == 2:
        check_shape(op, "weight", w, x.shape[1], "n")
        groups = stretches(op, "group_sizes", group_sizes, x.shape[1], "groups")
        pairs = [(x[:, group], w[group]) for group in groups]
    else:
        check_shape(op, "weight", w, "groups", x.shape[1], "n")
        groups = stretches(op, "group_sizes", group_sizes, len(x), len(w))
        pairs = [(x[group], w[index]) for index, group in enumerate(groups)]
    if bias is not None:
        check_shape(op, "bias", bias, len(groups), w.shape[-1])
    parts = [_product(op, *pair) for pair in pairs]
    if bias is not None:
        shifts = operand(bias)
        parts = [_plus(op, part, shifts[index]) for index, part in enumerate(parts)]
    result = ax.stack(parts) if w.ndim == 2 else joined(parts)
    return result if x.dtype.kind in "biu" else cast(result, x.dtype)


@rows.composite()
def quantized_matmul(
    input: ArrayLike,
    weight: ArrayLike,
    scale: ArrayLike,
    *,
    input_scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
) -> Result:
    """`(input @ weight) * scale * input_scale[..., None]`. Products of int8 are summed exactly.

    `scale` is for the columns and `input_scale` for the rows. An integer `bias` is added before
    scaling, and a floating one after. `dtype` defaults to that of `scale`; an integer one rounds.
    """
    op, x, w = "quantized_matmul", operand(input), operand(weight)
    check_shape(op, "input", x, "...", "m", "k")
    check_shape(op, "weight", w, "...", x.shape[-1], "n")
    steps = scale_array(op, scale)
    if x.dtype.kind in "biu" and not x.dtype == w.dtype == numpy.int8:
        x = cast(x, at_least_single(steps).dtype)
    total = _product(op, x, w)
    check_broadcasts(op, "scale", steps, total.shape)
    shift = None if bias is None else operand(bias)
    if shift is not None:
        check_broadcasts(op, "bias", shift, total.shape)
        if shift.dtype.kind in "iu":
            total, shift = total + matching(shift, total), None
    result = cast(total, at_least_single(steps).dtype) * at_least_single(steps)
    if input_scale is not None:
        check_broadcasts(op, "input_scale", input_scale, total.shape[:-1])
        result = result * matching(input_scale, result)[..., None]
    if shift is not None:
        result = result + matching(shift, result)
    kind = steps.dtype if dtype is None else numpy.dtype(dtype)
    return quantize(result, 1, dtype=kind) if kind.kind in "iu" else cast(result, kind)
