"""A matrix product for each group of rows, as the experts of a mixture need."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from ...core.hints import Array
from ._arrays import Tensors
from ._groups import ACTIVATIONS, grouped_products
from ._options import Ints, Length
from ._rows import operator
from ._steps import check_shape, require_default

Arrays = tuple[Array, ...]
SplitItem = Literal[0, 1, 2, 3]
GroupType = Literal[-1, 0, 2]
ListType = Literal[0, 1]
OneTensor = Annotated[Tensors, Length(1)]


@operator("nn.grouped_matmul")
def GroupedMatmulV4(
    x: Tensors,
    weight: Tensors,
    bias: Tensors | None = None,
    scale: Tensors | None = None,
    offset: Tensors | None = None,
    antiquant_scale: Tensors | None = None,
    antiquant_offset: Tensors | None = None,
    pre_token_scale: Tensors | None = None,
    group_list: Ints | None = None,
    activation_input: Tensors | None = None,
    activation_quant_scale: Tensors | None = None,
    activation_quant_offset: Tensors | None = None,
    split_item: SplitItem = 0,
    group_type: GroupType = -1,
    group_list_type: ListType = 0,
    act_type: Literal[0, 1, 2, 3, 4, 5] = 0,
) -> Arrays:
    """`x @ weight + bias` for each group: a tuple of them, or of their join if `split_item` > 1.

    With `group_type` -1, each list has an array for each group. With 0, `group_list` cuts the rows
    of one `x`, and `weight` and its parameters may each be one array with a first axis of groups.
    With 2, it cuts the inner axis, and the products are stacked. It holds the groups' ends, or
    their sizes if `group_list_type` is 1. Rows after the last group give zeros.

    A weight of int8 is read as `(weight + antiquant_offset) * antiquant_scale`. If `x` is int8 too,
    the product is int32, or else is scaled as in `QuantBatchMatmul`: to float16 for a `scale` of
    float32, to int8 for one of 64-bit integers, and otherwise to the dtype of `scale`.

    Inferred: what MindSpore does not run yet follows CANN: `split_item` 1 and 2, `offset`, and
    `act_type`, where 1 to 5 are ReLU, GELU by tanh, GELU, fast GELU and SiLU. So does the int32 of
    an unscaled product, which MindSpore declares as int8.
    """
    why = "neither MindSpore nor CANN says what it does"
    require_default("activation_input", activation_input, None, why)
    require_default("activation_quant_scale", activation_quant_scale, None, why)
    require_default("activation_quant_offset", activation_quant_offset, None, why)
    return grouped_products(
        x,
        weight,
        group_list,
        split_item,
        group_type,
        group_list_type,
        activation=list(ACTIVATIONS)[act_type],
        bias=bias,
        scale=scale,
        offset=offset,
        antiquant_scale=antiquant_scale,
        antiquant_offset=antiquant_offset,
        pre_token_scale=pre_token_scale,
    )


@operator("nn.grouped_matmul")
def GroupedMatmulV2(
    x: Tensors,
    weight: Tensors,
    bias: Tensors | None = None,
    scale: Tensors | None = None,
    offset: Tensors | None = None,
    antiquant_scale: Tensors | None = None,
    antiquant_offset: Tensors | None = None,
    group_list: Ints | None = None,
    split_item: SplitItem = 0,
    group_type: GroupType = -1,
) -> Arrays:
    """`GroupedMatmulV4`, with the groups' ends in `group_list`."""
    operands = x, weight, bias, scale, offset, antiquant_scale, antiquant_offset
    return GroupedMatmulV4(
        *operands, None, group_list, split_item=split_item, group_type=group_type
    )


def _transposed(name: str, arrays: Any) -> Arrays:
    for array in arrays:
        check_shape(name, array, "...", "rows", "columns")
    return tuple(array.mT for array in arrays)


@operator("nn.grouped_matmul")
def GroupedMatmul(
    x: Tensors,
    weight: Tensors,
    bias: Tensors | None = None,
    scale: Tensors | None = None,
    offset: Tensors | None = None,
    antiquant_scale: Tensors | None = None,
    antiquant_offset: Tensors | None = None,
    group_list: Ints | None = None,
    split_item: SplitItem = 0,
    group_type: GroupType = -1,
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> Arrays:
    """`GroupedMatmulV2`, after transposing the matrices of `x` or `weight` if asked to."""
    x = _transposed("x", x) if transpose_a else x
    weight = _transposed("weight", weight) if transpose_b else weight
    operands = x, weight, bias, scale, offset, antiquant_scale, antiquant_offset
    return GroupedMatmulV2(*operands, group_list, split_item, group_type)


@operator("nn.grouped_matmul")
def GmmV2(
    x: Tensors,
    weight: Tensors,
    bias: Tensors | None = None,
    group_list: Ints | None = None,
    group_type: Literal[0, 2] = 0,
    group_list_type: ListType = 0,
) -> Arrays:
    """`GroupedMatmulV4` without scales, as a tuple of one array.

    `x` holds (m, k). With `group_type` 0, `weight` holds (groups, k, n), and the result is (m, n).
    With 2, it holds (k, n), and the result is (groups, m, n).
    """
    return grouped_products(x, weight, group_list, 3, group_type, group_list_type, bias=bias)


@operator("nn.grouped_matmul")
def Gmm(
    x: Tensors,
    weight: Tensors,
    bias: Tensors | None = None,
    group_list: Ints | None = None,
    group_type: Literal[0, 2] = 0,
    group_list_type: ListType = 0,
) -> Arrays:
    """`GmmV2` for a `group_list` of Python's integers.

    `group_list_type` 1 makes them sizes, although MindSpore always reads them as ends.
    """
    return GmmV2(x, weight, bias, group_list, group_type, group_list_type)


@operator("vjp")
def GmmV2BackwardFusion(
    grad: OneTensor,
    weight: OneTensor,
    group_list: Ints | None = None,
    group_list_type: ListType = 0,
) -> Arrays:
    """The gradient of `GmmV2` with `group_type` 0 for `x` alone, as a tuple of one array."""
    check_shape("weight", weight[0], "groups", "k", "n")
    check_shape("grad", grad[0], "m", weight[0].shape[2])
    return GmmV2(grad, [weight[0].mT], None, group_list, 0, group_list_type)


@operator("vjp")
def GmmBackwardFusion(
    grad: OneTensor,
    weight: OneTensor,
    group_list: Ints | None = None,
    group_list_type: ListType = 0,
) -> Arrays:
    """The gradient of `Gmm` with `group_type` 0 for `x` alone, as a tuple of one array."""
    return GmmV2BackwardFusion(grad, weight, group_list, group_list_type)


@operator("vjp")
def GmmV2Backward(
    grad: OneTensor,
    x: OneTensor,
    weight: OneTensor,
    group_list: Ints | None = None,
    group_list_type: ListType = 0,
) -> Arrays:
    """The gradients of `GmmV2` with `group_type` 0, for `x` and `weight`."""
    (dx,) = GmmV2BackwardFusion(grad, weight, group_list, group_list_type)
    check_shape("x", x[0], *dx.shape)
    return dx, *GmmV2([x[0].T], grad, None, group_list, 2, group_list_type)


@operator("vjp")
def GmmBackward(
    grad: OneTensor,
    x: OneTensor,
    weight: OneTensor,
    group_list: Ints | None = None,
    group_list_type: ListType = 0,
) -> Arrays:
    """The gradients of `Gmm` with `group_type` 0, for `x` and `weight`."""
    return GmmV2Backward(grad, x, weight, group_list, group_list_type)
