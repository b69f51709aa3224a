"""Matrix products that are fused with a sum, with transposes or with an activation."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import FloatMatrix, Floats, FloatTarget, Rank, Reals, integers
from ._groups import ACTIVATIONS, group_ends
from ._options import Ints
from ._quantized import (
    FLOAT16,
    INT8,
    MaybeQuantized,
    affine,
    dequantized,
    product_shape,
    rounded,
    unpacked,
)
from ._rows import operator
from ._steps import check_broadcasts, check_shape, overwritten, permuted


@operator("matmul")
def InplaceMatmulAdd(x: Annotated[Floats, Rank(2, 3)], weight: Floats, C: FloatTarget) -> Array:
    """Add `x.mT @ weight`, in at least float32, to `C`."""
    check_shape("weight", weight, *x.shape[:-1], "n")
    product = at_least_single(x).mT @ at_least_single(weight)
    check_shape("C", C, *product.shape)
    return overwritten(C, C + product, "C")


@operator("nn.grouped_matmul")
def InplaceGroupedMatmulAdd(
    x: FloatMatrix, weight: Floats, group_list: Ints, out: FloatTarget
) -> Array:
    """Add `x.T @ weight` for each group of rows, in at least float32, to `out`.

    `group_list` has the groups' ends, and `out` is (groups, k, n) or (groups * k, n).
    """
    check_shape("weight", weight, len(x), "n")
    ends = group_ends(group_list, False, len(x))
    groups, k, n = len(ends), x.shape[1], weight.shape[1]
    if out.shape not in (shapes := ((groups, k, n), (groups * k, n))):
        raise ValueError(f"out must have one of the shapes {shapes} for this group_list")
    used, sizes = slice(ends[-1]), numpy.diff(ends, prepend=0)
    products = ax.nn.grouped_matmul(at_least_single(x)[used].T, weight[used], sizes)
    return overwritten(out, out + products.reshape(out.shape), "out")


@operator("matmul transpose")
def TransposeBatchMatmulTranspose(
    input: Annotated[Floats, Rank(least=2)],
    weight: Annotated[Floats, Rank(least=2)],
    perm_in: Ints,
    perm_out: Ints,
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> Array:
    """`(input.transpose(perm_in) @ weight).transpose(perm_out)`.

    `transpose_a` and `transpose_b` swap the last two axes of the product's operands.
    """
    a = permuted(at_least_single(input), "perm_in", perm_in)
    a, b = a.mT if transpose_a else a, weight.mT if transpose_b else weight
    product_shape(input=a, weight=b)
    return cast(permuted(a @ cast(b, a.dtype), "perm_out", perm_out), input.dtype)


def _for_each_token(name: str, values: Any, sizes: tuple[int, ...] | None, width: int) -> Any:
    """Values for each expert, or for each of its columns, as rows for that expert's tokens."""
    if sizes is None:
        check_broadcasts(name, values, (width,))
        return values
    table = values[:, None] if values.ndim == 1 else values
    check_shape(name, table, len(sizes), "columns")
    check_broadcasts(name, table, (len(sizes), width))
    return table[numpy.repeat(range(len(sizes)), sizes)]


def _int8_layer(x: Any, number: int, weight: Any, bias: Any, scale: Any, sizes: Any) -> Any:
    """`(x @ weight + bias) * scale`, as floats."""
    if weight.dtype != INT8:
        raise TypeError(f"weight{number} must hold int8, as x does, not {weight.dtype}")
    experts = () if sizes is None else (len(sizes),)
    check_shape(f"weight{number}", weight, *experts, x.shape[1], "width")
    if bias is not None:
        check_shape(f"bias{number}", integers(f"bias{number}", bias), *experts, weight.shape[-1])
    steps = unpacked(f"deqScale{number}", scale)[0]
    steps = _for_each_token(f"deqScale{number}", steps, sizes, weight.shape[-1])
    if sizes is None:
        return ax.nn.quantized_matmul(x, weight, steps, bias=bias)
    return cast(ax.nn.grouped_matmul(x, weight, sizes, bias), steps.dtype) * steps


def _expect(is_given: bool, reason: str, **arrays: Any) -> None:
    for name, array in arrays.items():
        if (array is not None) != is_given:
            raise ValueError(f"{name} {'is required' if is_given else 'must be None'} if {reason}")


@operator("nn.feed_forward")
def FFNExt(
    x: MaybeQuantized,
    weight1: MaybeQuantized,
    weight2: MaybeQuantized,
    expertTokens: Ints | None = None,
    bias1: Reals | None = None,
    bias2: Reals | None = None,
    scale: Floats | None = None,
    offset: Floats | None = None,
    deqScale1: Reals | None = None,
    deqScale2: Reals | None = None,
    antiquant_scale1: Floats | None = None,
    antiquant_scale2: Floats | None = None,
    antiquant_offset1: Reals | None = None,
    antiquant_offset2: Reals | None = None,
    activation: Literal[
        "fastgelu", "gelu", "relu", "silu", "geglu", "reglu", "swiglu"
    ] = "fastgelu",
    inner_precise: Literal[0, 1] = 0,
) -> Array:
    """`activation(x @ weight1 + bias1) @ weight2 + bias2`.

    `expertTokens` counts the consecutive tokens of each expert, and gives every array but `x` a
    first axis of experts. A weight is read as `(weight + antiquant_offset) * antiquant_scale`, with
    values for each column, or for each column and each of some equal blocks of rows. If `x` is
    int8, each layer is multiplied by its `deqScale`, and `hidden * scale + offset` is rounded to
    int8 between them. `inner_precise` only trades accuracy for speed, and changes nothing here.

    Inferred: an `x` of int8 gives float16, or bfloat16 if `deqScale2` has that, as in CANN.
    MindSpore declares int8.
    """
    tokens, sizes = math.prod(x.shape[:-1]), expertTokens
    if sizes is not None and (min(sizes, default=-1) < 0 or sum(sizes) != tokens):
        raise ValueError(f"expertTokens must be counts that add up to {tokens}, not {sizes}")
    scales = {"scale": scale, "deqScale1": deqScale1, "deqScale2": deqScale2}
    if x.dtype != INT8:
        _expect(False, "x is floating", offset=offset, **scales)
        weight1 = dequantized(weight1, antiquant_scale1, antiquant_offset1, "1")
        weight2 = dequantized(weight2, antiquant_scale2, antiquant_offset2, "2")
        layers = weight1, weight2, bias1, bias2
        return ax.nn.feed_forward(x, *layers, activation=activation, group_sizes=sizes)

    reason = "x holds int8"
    _expect(True, reason, **scales)
    _expect(False, reason, antiquant_scale1=antiquant_scale1, antiquant_offset1=antiquant_offset1)
    _expect(False, reason, antiquant_scale2=antiquant_scale2, antiquant_offset2=antiquant_offset2)
    if activation not in ACTIVATIONS:
        raise ValueError(f"activation cannot be gated, as {activation!r} is, if {reason}")
    hidden = _int8_layer(x.reshape(tokens, x.shape[-1]), 1, weight1, bias1, deqScale1, sizes)
    scale = _for_each_token("scale", scale, sizes, hidden.shape[1])
    if offset is not None:
        offset = _for_each_token("offset", offset, sizes, hidden.shape[1])
    levels = rounded(affine(ACTIVATIONS[activation](hidden), scale, offset), INT8)
    result = _int8_layer(levels, 2, weight2, bias2, deqScale2, sizes)
    dtype = deqScale2.dtype if deqScale2.dtype.name == "bfloat16" else FLOAT16  # type: ignore[union-attr]
    return cast(result, dtype).reshape(*x.shape[:-1], result.shape[1])
