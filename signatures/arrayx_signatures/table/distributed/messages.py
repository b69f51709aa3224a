"""Messages from one rank to another."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ...core._native import values_of
from ...core.communication import (
    Group,
    Handle,
    Route,
    awaited_in,
    following_levels,
    hooks,
    overlooking,
)
from ...core.hints import ArrayLike, Result
from . import _transfers as transfers
from ._transfers import (
    checked_rank,
    group_for_call,
    nothing,
    numeric_operand,
    rows,
    staged,
    start,
    unstaged,
)

TAGS = 1 << 14
"""MPI promises twice as many, and derivatives use the other half."""


def _check_address(name: str, peer: int, tag: int, group: Group) -> None:
    checked_rank(peer, group, name, "dest" if name.endswith("send") else "source")
    if not 0 <= operator.index(tag) < TAGS:
        raise ValueError(f"{name}: tag must be from 0 to {TAGS - 1}, not {tag}")


def _route(name: str, x: Any, peer: int, tag: int, group: Group) -> Route:
    _check_address(name, peer, tag, group)
    peer, tag = operator.index(peer), operator.index(tag)
    label = f"message {group.next_serial((name, peer, tag))} with tag {tag}, of shape {x.shape}"
    return Route(group, label, 0 if name == "send" else x.size, peer=peer, tag=tag)


@rows.composite()
def send(
    x: ArrayLike, dest: int, tag: int = 0, *, group: Group | None = None, async_op: bool = False
) -> Result:
    """Sends `x` to rank `dest`, which may mean waiting until that receives it."""
    group, array = group_for_call(group, "send"), numeric_operand(x, "send")
    route, begun = _route("send", array, dest, tag, group), []

    def begin(x: Any) -> Any:
        begun.append(start("send_vector", values_of(x), route, blocking=False))
        return nothing(x.dtype)

    def finish() -> None:
        begun.pop()()

    hooks.follow(transfers.send_vector, staged(array, "send"), route, begin)
    handle = Handle(finish)
    return handle if async_op else handle.wait()


@rows.composite()
def recv(
    like: ArrayLike,
    source: int,
    tag: int = 0,
    *,
    group: Group | None = None,
    async_op: bool = False,
) -> Result:
    """The next array with this tag from rank `source`, with the shape, dtype and device of `like`.

    `like` is neither read nor written.
    """
    group, array = group_for_call(group, "recv"), numeric_operand(like, "recv")
    route, empty = _route("recv", array, source, tag, group), nothing(array.dtype)
    arrive = start("receive_vector", values_of(empty), route, blocking=False)
    queue = group.unfinished_receives(route.peer, route.tag)
    depths = [level.depth for level in following_levels()]
    awaited_in.extend(depths)

    def finish() -> Any:
        # Derivatives come and go in the order of their messages, whatever the order of waiting.
        while queue[0] is not handle:
            queue[0].wait()
        queue.popleft()
        for depth in depths:
            awaited_in.remove(depth)
        with overlooking(max(depths, default=0) + 1):
            vector = hooks.follow(transfers.receive_vector, empty, route, lambda _: arrive())
        return unstaged(vector, array.shape, array.device)

    queue.append(handle := Handle(finish))
    return handle if async_op else handle.wait()


def isend(x: ArrayLike, dest: int, tag: int = 0, *, group: Group | None = None) -> Handle:
    """Begins a `send`. `x` must not be written until the handle has been waited for."""
    return send(x, dest, tag, group=group, async_op=True)


def irecv(like: ArrayLike, source: int, tag: int = 0, *, group: Group | None = None) -> Handle:
    """Begins a `recv`. The handle's `wait` returns the array."""
    return recv(like, source, tag, group=group, async_op=True)


class P2POp(NamedTuple):
    """A call of `isend` or `irecv`, for `batch_isend_irecv` to make."""

    op: Callable[..., Handle]
    x: ArrayLike
    peer: int
    tag: int = 0
    group: Group | None = None


def batch_isend_irecv(operations: Iterable[P2POp]) -> list[Handle]:
    """Begins several sends and receives, whose handles may be waited for in any order."""
    calls = list(operations)
    for call in calls:
        if not isinstance(call, P2POp) or call.op not in (isend, irecv):
            raise TypeError(f"batch_isend_irecv needs P2POps of isend or irecv, but got {call!r}")
        name = call.op.__name__
        numeric_operand(call.x, name)
        _check_address(name, call.peer, call.tag, group_for_call(call.group, name))
    return [call.op(call.x, call.peer, call.tag, group=call.group) for call in calls]
