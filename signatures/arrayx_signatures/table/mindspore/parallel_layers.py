"""Matrix products that are fused with the communication of tensor parallelism."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import FloatMatrix, Floats, Rank
from ._process_groups import Ranks, ReduceOp, check_size
from ._rows import operator
from ._steps import check_count, check_shape, with_shape, zeros


def _check_factors(x: Any, x2: Any, bias: Any, comm_turn: int, copies: int = 1) -> None:
    check_count("comm_turn", comm_turn, 0)
    check_shape("x2", x2, x.shape[-1], "n")
    if bias is not None:
        check_shape("bias", bias, x2.shape[1] * copies)


def _product(x: Any, x2: Any) -> Any:
    return at_least_single(x) @ at_least_single(x2)


def _plus(total: Any, bias: Any) -> Any:
    return total if bias is None else total + at_least_single(bias)


@operator("distributed.all_gather_matmul", fuses=False)
def AllGatherMatmul(
    input: FloatMatrix,
    x2: FloatMatrix,
    group: Ranks,
    world_size: int,
    bias: Floats | None = None,
    gather_index: Literal[0, 1] = 0,
    gather_output: bool = True,
    comm_turn: int = 0,
    trans_input: bool = False,
    trans_x2: bool = False,
) -> tuple[Array, Array]:
    """`all_gather(input) @ x2 + bias`, and what was gathered or else an empty array.

    `comm_turn` changes nothing.

    Inferred: MindSpore refuses `trans_input` and a `gather_index` of 1. Here transposing comes
    first, and index 1 gathers the columns of `x2` in place of the rows of `input`.
    """
    check_size("world_size", world_size, group)
    pair = [input.T if trans_input else input, x2.T if trans_x2 else x2]
    _check_factors(pair[0], pair[1], bias, comm_turn, world_size if gather_index else 1)
    whole = ax.distributed.all_gather(pair[gather_index], axis=gather_index, group=group)
    pair[gather_index] = whole
    output = cast(_plus(_product(*pair), bias), input.dtype)
    return output, whole if gather_output else zeros(input, 0)


@operator("distributed.matmul_reduce_scatter", fuses=False)
def MatmulReduceScatter(
    input: FloatMatrix,
    x2: FloatMatrix,
    group: Ranks,
    world_size: int,
    reduce_op: ReduceOp = "sum",
    bias: Floats | None = None,
    comm_turn: int = 0,
    trans_input: bool = False,
    trans_x2: bool = False,
) -> Array:
    """`reduce_scatter(input @ x2) + bias`. `comm_turn` changes nothing."""
    check_size("world_size", world_size, group)
    x, x2 = input.T if trans_input else input, x2.T if trans_x2 else x2
    _check_factors(x, x2, bias, comm_turn)
    if len(x) % world_size:
        raise ValueError(f"input has {len(x)} rows, which {world_size} ranks cannot share")
    part = ax.distributed.reduce_scatter(_product(x, x2), reduce_op, group=group)
    return cast(_plus(part, bias), input.dtype)


@operator("distributed.matmul_all_reduce_add_rms_norm", fuses=False)
def MatmulAllReduceAddRmsNorm(
    x1: Annotated[Floats, Rank(2, 3)],
    x2: FloatMatrix,
    bias: Floats | None,
    residual: Annotated[Floats, Rank(2, 3)],
    gamma: Floats,
    epsilon: float,
    group: Ranks,
    reduce_op: ReduceOp = "sum",
    comm_turn: int = 0,
    stream_mode: Literal[0, 1] = 1,
) -> tuple[Array, Array]:
    """`y = all_reduce(x1 @ x2) + bias + residual`, and its RMS norm times `gamma`.

    Both have the shape of `residual`. `comm_turn` and `stream_mode` change nothing.
    """
    _check_factors(x1, x2, bias, comm_turn)
    check_shape("gamma", gamma, x2.shape[1])
    check_shape("residual", residual, "...", x2.shape[1])
    rest = with_shape("residual", residual, *x1.shape[:-1], x2.shape[1])
    total = ax.distributed.all_reduce(_product(x1, x2), reduce_op, group=group)
    y = _plus(_plus(total, bias), rest).reshape(residual.shape)
    normal = ax.nn.rms_norm(y, gamma.shape, cast(gamma, y.dtype), epsilon)
    return cast(y, residual.dtype), cast(normal, residual.dtype)
