"""Messages from one rank to another. Each has only begun when the operator returns."""

from __future__ import annotations

from typing import Annotated, Any

import numpy

from ...core.communication import Handle
from ...core.rows import ax
from ._arrays import Target, Tensor, sequence, target, tensor
from ._options import Counts, DType, Each, Ints, OneOf
from ._process_groups import Begun, Ranks, check_peer
from ._rows import operator
from ._steps import check_shape


@operator("distributed.isend", fuses=False)
def DistCommIsend(input: Tensor, dst: int, group: Ranks, tag: int) -> Begun:
    """Begin to send `input` to rank `dst`. It returns a copy, and a handle.

    `input` must not be written until the handle has been waited for.
    """
    check_peer("dst", dst, group)
    return input, ax.distributed.send(input, dst, tag, group=group, async_op=True)


@operator("distributed.isend", fuses=False)
def InnerCommIsend(input: Tensor, dst: int, group: Ranks, tag: int) -> Begun:
    """The same as `DistCommIsend`."""
    return DistCommIsend(input, dst, group, tag)


@operator("distributed.irecv", fuses=False)
def DistCommIrecv(input: Target, tag: int, src: int, group: Ranks) -> Begun:
    """Begin to receive from rank `src`. `input` is written when the handle is waited for."""
    check_peer("src", src, group)
    coming = ax.distributed.recv(input, src, tag, group=group, async_op=True)

    def finish() -> None:
        input[...] = coming.wait()

    return input, Handle(finish)


@operator("distributed.irecv", fuses=False)
def InnerCommIrecv(tag: int, src: int, shape: Counts, group: Ranks, dtype: DType) -> Begun:
    """`DistCommIrecv` into a new array, which holds zeros until the handle is waited for."""
    return DistCommIrecv(ax.zeros(shape, dtype), tag, src, group)


@operator("distributed.batch_isend_irecv", fuses=False, writes="input")
def DistCommBatchIsendIrecv(
    input: Annotated[Any, sequence],
    group: Ranks,
    op_types: Annotated[Any, Each(OneOf((0, 1)))],
    remotes_ranks: Ints,
) -> Begun:
    """Begin to send each array whose type is 0, and to receive into each whose type is 1.

    The messages have tag 0. It returns an empty array, and one handle for them all.
    """
    check_shape("op_types", op_types, len(input))
    check_shape("remotes_ranks", remotes_ranks, len(input))
    calls = []
    for place, (x, receives, peer) in enumerate(zip(input, op_types, remotes_ranks, strict=True)):
        check_peer("each of remotes_ranks", peer, group)
        calls.append(((target if receives else tensor)(f"input[{place}]", x), receives, peer))
    handles = [
        DistCommIrecv(x, 0, peer, group)[1]
        if receives
        else DistCommIsend(x.copy(), peer, group, 0)[1]
        for x, receives, peer in calls
    ]

    def finish() -> None:
        for handle in handles:
            handle.wait()

    return ax.zeros(0, numpy.float32), Handle(finish)
