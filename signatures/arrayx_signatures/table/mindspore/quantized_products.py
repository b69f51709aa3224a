"""Matrix products of quantised operands."""

from __future__ import annotations

from typing import Annotated, Any

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import Floats, Rank, Reals
from ._dtypes import category, widened
from ._options import DType, Ints, Length
from ._quantized import (
    INT8,
    MaybeQuantized,
    affine,
    dequantized,
    plus,
    product_shape,
    rounded,
    scaled_product,
    unpacked,
)
from ._rows import operator
from ._steps import check_broadcasts, check_count, check_shape


def _result_dtype(name: str, dtype: Any) -> Any:
    if dtype != INT8 and category(dtype) != 2:
        raise TypeError(f"{name} must be int8 or a floating dtype, not {dtype}")
    return dtype


ResultDType = Annotated[DType, _result_dtype]


@operator("nn.quantized_matmul")
def QuantBatchMatmul(
    x1: MaybeQuantized,
    x2: MaybeQuantized,
    scale: Reals,
    offset: Floats | None = None,
    bias: Reals | None = None,
    pertokenScaleOptional: Floats | None = None,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    dtype: ResultDType = "float16",
) -> Array:
    """`(x1 @ x2 + bias) * scale * pertokenScaleOptional[:, None] + offset`, rounded to `dtype`.

    A floating `bias` is added after the scaling. A `scale` of 64-bit integers has a float32 in its
    low half, and may have an offset in bits 37 to 45.
    """
    a, b = x1.mT if transpose_x1 else x1, x2.mT if transpose_x2 else x2
    result = scaled_product(a, b, scale, offset, bias, pertokenScaleOptional=pertokenScaleOptional)
    return rounded(result, dtype)


def _by_blocks(x: Any, name: str, scale: Any, sizes: tuple[int, int]) -> Any:
    """`x` times a scale for each block. A size of 0 is worked out from the number of scales."""
    if scale is None:
        return widened(x)
    check_shape(name, scale, "...", "rows", "columns")
    sides = zip(sizes, x.shape[-2:], scale.shape[-2:], strict=True)
    blocks = [size or max(-(-length // max(count, 1)), 1) for size, length, count in sides]
    counts = [-(-length // size) for length, size in zip(x.shape[-2:], blocks, strict=True)]
    check_shape(name, scale, *x.shape[x.ndim - scale.ndim : -2], *counts)
    return ax.nn.dequantize(x, unpacked(name, scale)[0], block_shape=blocks)


@operator("nn.quantized_matmul nn.dequantize")
def QuantMatmul(
    x1: MaybeQuantized,
    x2: MaybeQuantized,
    scale: Reals,
    offset: Floats | None = None,
    pertoken_scale: Floats | None = None,
    bias: Reals | None = None,
    output_dtype: ResultDType | None = None,
    x1_dtype: ResultDType | None = None,
    x2_dtype: ResultDType | None = None,
    pertoken_scale_dtype: DType | None = None,
    scale_dtype: DType | None = None,
    group_sizes: Annotated[Ints, Length(3, repeats=False)] | None = None,
) -> Array:
    """`QuantBatchMatmul`, after casting operands to the dtypes given. It gives int8 by default.

    MindSpore wants operands of float8, which arrayx lacks. They may be int8 or any floats here.

    Inferred: if `scale` has two axes or more, or `group_sizes` is set, `pertoken_scale` has a value
    for each block of `x1` and `scale` for each block of `x2`. `group_sizes` has the blocks' lengths
    along m, n and k, where 0 is worked out from the shapes, and `bias` is added last.
    """
    a, b, scale = cast(x1, x1_dtype), cast(x2, x2_dtype), cast(scale, scale_dtype)
    if pertoken_scale is not None:
        pertoken_scale = cast(pertoken_scale, pertoken_scale_dtype)
    m, n, k = sizes = group_sizes or (0, 0, 0)
    check_count("each of group_sizes", min(sizes), 0)
    if scale.ndim < 2 and not any(sizes):
        result = scaled_product(a, b, scale, offset, bias, pertoken_scale=pertoken_scale)
    else:
        product_shape(x1=a, x2=b)
        a = _by_blocks(a, "pertoken_scale", pertoken_scale, (m, k))
        result = a @ _by_blocks(b, "scale", scale, (k, n))
        result = plus(plus(result, "bias", bias), "offset", offset)
    return rounded(result, INT8 if output_dtype is None else output_dtype)


@operator("nn.dequantize matmul")
def WeightQuantBatchMatmul(
    x: Annotated[Floats, Rank(least=2)],
    weight: MaybeQuantized,
    antiquant_scale: Floats,
    antiquant_offset: Reals | None = None,
    quant_scale: Reals | None = None,
    quant_offset: Floats | None = None,
    bias: Floats | None = None,
    transpose_x: bool = False,
    transpose_weight: bool = False,
    antiquant_group_size: int = 0,
) -> Array:
    """`x @ ((weight + antiquant_offset) * antiquant_scale) + bias`.

    The scale and offset have one value, one for each column, or a row of those for each
    `antiquant_group_size` rows of the weight, after any transposing. With `quant_scale`, the result
    is multiplied by it, gets `quant_offset`, and is rounded to int8.
    """
    check_count("antiquant_group_size", antiquant_group_size, 0)
    a = at_least_single(x.mT if transpose_x else x)
    weight = weight.mT if transpose_weight else weight
    product_shape(x=a, weight=weight)
    *batch, k, n = weight.shape
    blocks = -(-k // antiquant_group_size) if antiquant_group_size else 1

    def table(name: str, values: Any) -> Any:
        if transpose_weight and blocks == 1 and values.shape == (n, 1):
            values = values.T
        check_broadcasts(name, values, (blocks, n))
        return ax.broadcast_to(values, (*batch, blocks, n))

    scale = table("antiquant_scale", antiquant_scale)
    offset = None if antiquant_offset is None else table("antiquant_offset", antiquant_offset)
    real = dequantized(weight, scale, offset, rows=antiquant_group_size)
    result = plus(a @ cast(real, a.dtype), "bias", bias)
    if quant_scale is None:
        if quant_offset is not None:
            raise ValueError("quant_offset needs quant_scale")
        return cast(result, x.dtype)
    steps, packed_offset = unpacked("quant_scale", quant_scale)
    levels = affine(result, steps, quant_offset, "quant_")
    return rounded(plus(levels, "quant_scale", packed_offset), INT8)
