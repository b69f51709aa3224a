"""Operations that every rank of a group calls together. Each has ended when it returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from ...core.communication import Group
from ...core.rows import ax
from ..helpers import cast
from ._arrays import Target, Targets, Tensor, Tensors, WithAxes
from ._options import Ints
from ._process_groups import (
    Begun,
    Ranks,
    ReduceOp,
    check_own_rank,
    check_peer,
    check_size,
    finished,
)
from ._rows import operator


def _check_room(name: str, room: Any, size: int, dtype: Any) -> None:
    """As in MindSpore, only the number of elements matters, so results may be stacked or joined."""
    if room.dtype != dtype:
        raise TypeError(f"{name} must hold {dtype}, as the other operand does, not {room.dtype}")
    if room.size != size:
        raise ValueError(f"{name} must have {size} elements, but has shape {room.shape}")


def _check_rooms(name: str, rooms: Sequence[Any], sizes: Sequence[int], dtype: Any) -> None:
    if len(rooms) != len(sizes):
        raise ValueError(f"{name} must have an array for each of {len(sizes)} ranks")
    for place, (room, size) in enumerate(zip(rooms, sizes, strict=True)):
        _check_room(f"{name}[{place}]", room, size, dtype)


def _sizes(name: str, sizes: Sequence[int], total: int | None, group: Group) -> Sequence[int]:
    if len(sizes) != group.size or min(sizes) < 0 or total not in (None, sum(sizes)):
        whole = "" if total is None else f", and add up to {total}"
        raise ValueError(f"{name} must have a size for each of {group.size} ranks{whole}: {sizes}")
    return sizes


def _even(name: str, length: int, group: Group) -> list[int]:
    if length % group.size:
        raise ValueError(f"{name} has {length} rows, which {group.size} ranks cannot share")
    return [length // group.size] * group.size


def _into(room: Any, result: Any) -> Begun:
    """`result` is None on a rank that gets nothing."""
    if result is not None:
        room[...] = cast(result, room.dtype).reshape(room.shape)
    return finished(room)


def _into_each(rooms: Sequence[Any], result: Any) -> None:
    ends = numpy.cumsum([room.size for room in rooms])
    for room, part in zip(rooms, ax.split(result.reshape(-1), ends[:-1]), strict=True):
        _into(room, part)


def _end_to_end(arrays: Sequence[Any]) -> Any:
    return ax.concatenate([x.reshape(-1) for x in arrays])


# Reductions


@operator("distributed.all_reduce", fuses=False)
def InnerCommAllReduce(input: Tensor, op_type: ReduceOp, group: Ranks) -> Begun:
    """The sum, or another reduction, of every rank's `input`, and a handle.

    For all these operators, `group` is one of MindSpore's names for the world, such as
    "hccl_world_group", or an `arrayx.distributed.Group`. A collective has ended when it returns.
    """
    return finished(cast(ax.distributed.all_reduce(input, op_type, group=group), input.dtype))


@operator("distributed.all_reduce", fuses=False)
def DistCommAllReduce(input: Target, op_type: ReduceOp, group: Ranks) -> Begun:
    """`InnerCommAllReduce`, written to `input`."""
    return _into(input, ax.distributed.all_reduce(input, op_type, group=group))


@operator("distributed.reduce", fuses=False)
def DistCommReduce(input: Target, op_type: ReduceOp, dst: int, group: Ranks) -> Begun:
    """`DistCommAllReduce`, written only on rank `dst`."""
    check_peer("dst", dst, group)
    return _into(input, ax.distributed.reduce(input, dst, op_type, group=group))


@operator("distributed.reduce_scatter", fuses=False)
def InnerCommReduceScatter(
    input: WithAxes, rank_size: int, op_type: ReduceOp, group: Ranks
) -> Begun:
    """This rank's share of the rows of the reduction of every rank's `input`."""
    check_size("rank_size", rank_size, group)
    _even("input", len(input), group)
    return finished(cast(ax.distributed.reduce_scatter(input, op_type, group=group), input.dtype))


@operator("distributed.reduce_scatter", fuses=False)
def DistCommReduceScatterTensor(
    other: Target, input: WithAxes, rank_size: int, op_type: ReduceOp, group: Ranks
) -> Begun:
    """`InnerCommReduceScatter`, written to `other`."""
    return DistCommReduceScatterTensorUneven(other, input, (), rank_size, op_type, group)


@operator("distributed.reduce_scatter", fuses=False)
def DistCommReduceScatterTensorUneven(
    other: Target,
    input: WithAxes,
    input_split_size: Ints,
    rank_size: int,
    op_type: ReduceOp,
    group: Ranks,
) -> Begun:
    """`DistCommReduceScatterTensor`, with so many rows for each rank, or else equal shares."""
    check_size("rank_size", rank_size, group)
    sizes = input_split_size or _even("input", len(input), group)
    _sizes("input_split_size", sizes, len(input), group)
    _check_room("other", other, input[: sizes[group.rank]].size, input.dtype)
    return _into(other, ax.distributed.reduce_scatter(input, op_type, sizes=sizes, group=group))


@operator("distributed.reduce_scatter", fuses=False)
def DistCommReduceScatter(
    other: Target, input_list: Tensors, rank_size: int, op_type: ReduceOp, group: Ranks
) -> Begun:
    """On rank r, the reduction of every rank's `input_list[r]`, written to `other`."""
    check_size("the length of input_list", len(input_list), group)
    sizes = [x.size for x in input_list]
    _check_rooms("input_list", input_list, sizes, other.dtype)
    whole = _end_to_end(input_list)
    return DistCommReduceScatterTensorUneven(other, whole, sizes, rank_size, op_type, group)


# Gathering


@operator("distributed.all_gather", fuses=False)
def InnerCommAllGather(input: Tensor, rank_size: int, group: Ranks) -> Begun:
    """Every rank's `input`, joined along the first axis."""
    check_size("rank_size", rank_size, group)
    return finished(ax.distributed.all_gather(input, group=group))


@operator("distributed.all_gather", fuses=False)
def DistCommAllGatherIntoTensor(
    other: Target, input: Tensor, rank_size: int, group: Ranks
) -> Begun:
    """`InnerCommAllGather`, written to `other`."""
    _check_room("other", other, input.size * group.size, input.dtype)
    return _into(other, InnerCommAllGather(input, rank_size, group)[0])


@operator("distributed.all_gather", fuses=False)
def DistCommAllGatherIntoTensorUneven(
    other: Target, input: WithAxes, output_split_sizes: Ints, rank_size: int, group: Ranks
) -> Begun:
    """`DistCommAllGatherIntoTensor`, with so many rows from each rank, or else equal shares."""
    check_size("rank_size", rank_size, group)
    sizes = _sizes(
        "output_split_sizes", output_split_sizes or [len(input)] * rank_size, None, group
    )
    if sizes[group.rank] != len(input):
        raise ValueError(f"output_split_sizes must give this rank the {len(input)} rows of input")
    _check_room("other", other, sum(sizes) * int(numpy.prod(input.shape[1:])), input.dtype)
    return _into(other, ax.distributed.all_gather(input, sizes=sizes, group=group))


@operator("distributed.all_gather", fuses=False, writes="tensor_list")
def DistCommAllGather(tensor_list: Targets, input: Tensor, rank_size: int, group: Ranks) -> Begun:
    """Write rank r's `input` to `tensor_list[r]`. Their shapes may differ.

    It returns them joined along the first axis, or flat if their other axes differ.
    """
    check_size("rank_size", rank_size, group)
    check_size("the length of tensor_list", len(tensor_list), group)
    sizes = [input.size if r == group.rank else x.size for r, x in enumerate(tensor_list)]
    _check_rooms("tensor_list", tensor_list, sizes, input.dtype)
    whole = ax.distributed.all_gather(input.reshape(-1), sizes=sizes, group=group)
    _into_each(tensor_list, whole)
    if input.ndim and all(x.ndim and x.shape[1:] == input.shape[1:] for x in tensor_list):
        whole = whole.reshape(sum(map(len, tensor_list)), *input.shape[1:])
    return finished(whole)


def _is_root(name: str, root: int, rank_id: int, rank_size: int, group: Group) -> bool:
    check_size("rank_size", rank_size, group)
    check_own_rank("rank_id", rank_id, group)
    check_peer(name, root, group)
    return root == rank_id


@operator("distributed.gather", fuses=False)
def DistCommGatherIntoTensor(
    other: Target, input: Tensor, rank_size: int, dst: int, rank_id: int, group: Ranks
) -> Begun:
    """`DistCommAllGatherIntoTensor`, written only on rank `dst`."""
    if _is_root("dst", dst, rank_id, rank_size, group):
        _check_room("other", other, input.size * rank_size, input.dtype)
    return _into(other, ax.distributed.gather(input, dst, group=group))


@operator("distributed.gather", fuses=False, writes="gather_list")
def DistCommGather(
    input: Tensor, gather_list: Targets, rank_size: int, dst: int, rank_id: int, group: Ranks
) -> Begun:
    """On rank `dst`, write rank r's `input` to `gather_list[r]`.

    It returns them joined along the first axis, or zeros of that shape on the other ranks.
    """
    if _is_root("dst", dst, rank_id, rank_size, group):
        _check_rooms("gather_list", gather_list, [input.size] * rank_size, input.dtype)
    whole = ax.distributed.gather(input, dst, group=group)
    if whole is None:
        return finished(ax.zeros_like(ax.atleast_1d(input)).repeat(rank_size, 0))
    _into_each(gather_list, whole)
    return finished(whole)


# Scattering


@operator("distributed.broadcast", fuses=False)
def DistCommBroadcast(input: Target, src: int, rank_id: int, group: Ranks) -> Begun:
    """Write the `input` of rank `src` to every rank's."""
    _is_root("src", src, rank_id, group.size, group)
    return _into(input, ax.distributed.broadcast(input, src, group=group))


@operator("distributed.scatter", fuses=False)
def DistCommScatterTensor(
    other: Target, input: Tensor, rank_size: int, src: int, rank_id: int, group: Ranks
) -> Begun:
    """Write to `other` this rank's share of the `input` of rank `src`, which alone is read."""
    if _is_root("src", src, rank_id, rank_size, group):
        _check_room("input", input, other.size * rank_size, other.dtype)
    else:
        input = ax.empty(other.size * rank_size, other.dtype, device=other.device)
    return _into(other, ax.distributed.scatter(input.reshape(-1), src, group=group))


@operator("distributed.scatter", fuses=False)
def DistCommScatter(
    other: Target, scatter_list: Tensors, rank_size: int, src: int, rank_id: int, group: Ranks
) -> Begun:
    """On rank r, write to `other` the `scatter_list[r]` of rank `src`, which alone is read."""
    whole = other
    if _is_root("src", src, rank_id, rank_size, group):
        _check_rooms("scatter_list", scatter_list, [other.size] * rank_size, other.dtype)
        whole = _end_to_end(scatter_list)
    return DistCommScatterTensor(other, whole, rank_size, src, rank_id, group)


@operator("distributed.all_to_all", fuses=False)
def InnerCommAllToAllV(
    input: Tensor,
    group: Ranks,
    send_numel_list: Ints,
    recv_numel_list: Ints,
    rank_size: int,
    split_sizes_empty: bool,
) -> Begun:
    """Send each rank so many of the elements of `input`, and return those received, as a vector.

    `split_sizes_empty` promises that the numbers are all the same.
    """
    check_size("rank_size", rank_size, group)
    sent = _sizes("send_numel_list", send_numel_list, input.size, group)
    received = _sizes("recv_numel_list", recv_numel_list, None, group)
    if sent[group.rank] != received[group.rank]:
        raise ValueError("recv_numel_list and send_numel_list disagree on what this rank keeps")
    if split_sizes_empty and len({*sent, *received}) > 1:
        raise ValueError("split_sizes_empty needs the same number of elements for each rank")
    vector = input.reshape(-1)
    return finished(
        ax.distributed.all_to_all(vector, send_sizes=sent, recv_sizes=received, group=group)
    )


@operator("distributed.all_to_all", fuses=False)
def DistCommAllToAllVSingle(
    other: Target,
    input: Tensor,
    group: Ranks,
    send_numel_list: Ints,
    recv_numel_list: Ints,
    rank_size: int,
    split_sizes_empty: bool,
) -> Begun:
    """`InnerCommAllToAllV`, written to `other`."""
    _check_room("other, by recv_numel_list,", other, sum(recv_numel_list), input.dtype)
    counts = send_numel_list, recv_numel_list
    return _into(other, InnerCommAllToAllV(input, group, *counts, rank_size, split_sizes_empty)[0])


@operator("distributed.all_to_all", fuses=False, writes="other")
def DistCommAllToAllV(
    other: Targets,
    input: Tensor,
    group: Ranks,
    send_numel_list: Ints,
    recv_numel_list: Ints,
    rank_size: int,
) -> Begun:
    """`InnerCommAllToAllV`, which also writes what comes from rank r to `other[r]`."""
    _check_rooms(
        "other", other, _sizes("recv_numel_list", recv_numel_list, None, group), input.dtype
    )
    begun = InnerCommAllToAllV(input, group, send_numel_list, recv_numel_list, rank_size, False)
    _into_each(other, begun[0])
    return begun


@operator("distributed.barrier", fuses=False)
def DistCommBarrier(group: Ranks) -> Begun:
    """Wait until every rank has called it. The array is empty."""
    from ..distributed.collectives import barrier  # not a row, so not in `ax`

    barrier(group=group)
    return finished(ax.zeros(0, numpy.float32))
