"""The primitives that move vectors between ranks, and how a body runs one."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy

from ...core import journal
from ...core._native import PRIVATE, announce_side_effect, eagerly, layout_of, new_owner, values_of
from ...core.communication import Group, Handle, Route, following_levels, hooks
from ...core.devices import CPU
from ...core.hints import Array
from ...core.rows import Family, Namespace, ax
from .._results import transferred
from ..helpers import operand

rows = Namespace("distributed.", None)


def start(name: str, x: Any, route: Route, blocking: bool) -> Callable[[], Array]:
    """Begin a transfer of NumPy's vector `x`. The returned function waits for the result."""
    out: Array = eagerly(ax.empty, route.length, x.dtype, device=CPU)
    route = route._replace(transforms=hooks.transforms(x.dtype))
    wait = route.group.start(name, numpy.ascontiguousarray(x), layout_of(out), route, blocking)

    def finish() -> Array:
        wait()
        return out

    return finish


def _transfer(declaration: Callable[..., Array]) -> Any:
    def run(x: Any, /, *, route: Route) -> Array:
        return start(declaration.__name__, x, route, blocking=True)()

    return rows.primitive(Family.COLLECTIVE, reference=run, gives=transferred, public=False)(
        declaration
    )


@_transfer
def sum_on_all(x: Array, /, *, route: Route) -> Array:
    """The sum over the ranks."""


@_transfer
def sum_on_root(x: Array, /, *, route: Route) -> Array:
    """The sum over the ranks on the root, and nothing elsewhere."""


@_transfer
def copy_from_root(x: Array, /, *, route: Route) -> Array:
    """The root's vector."""


@_transfer
def join_on_all(x: Array, /, *, route: Route) -> Array:
    """Every rank's vector, end to end."""


@_transfer
def sum_and_split(x: Array, /, *, route: Route) -> Array:
    """This rank's part of the sum over the ranks."""


@_transfer
def join_on_root(x: Array, /, *, route: Route) -> Array:
    """Every rank's vector, end to end, on the root, and nothing elsewhere."""


@_transfer
def split_from_root(x: Array, /, *, route: Route) -> Array:
    """This rank's part of the root's vector."""


@_transfer
def swap_parts(x: Array, /, *, route: Route) -> Array:
    """This rank's part of every rank's vector, end to end."""


@_transfer
def send_vector(x: Array, /, *, route: Route) -> Array:
    """Nothing; the peer gets the vector."""


@_transfer
def receive_vector(x: Array, /, *, route: Route) -> Array:
    """The peer's vector, in place of an empty one."""


def group_for_call(group: Group | None, name: str) -> Group:
    """The group that a call is about to communicate in."""
    # A batched run that one rank abandoned later would repeat its transfers, so vmap loops now.
    announce_side_effect()
    if group is None:
        return hooks.world()
    if not isinstance(group, Group):
        raise TypeError(f"{name}: group must be a Group or None, not {type(group).__name__}")
    if group.rank not in group:
        raise ValueError(f"{name}: this process is not in the group, or the group has been freed")
    return group


def checked_rank(rank: int, group: Group, name: str, argument: str) -> int:
    if operator.index(rank) not in group:
        raise ValueError(f"{name}: {argument}={rank} is not a rank in a group of {group.size}")
    return operator.index(rank)


def numeric_operand(value: Any, name: str) -> Any:
    """An operand, in the machine's byte order."""
    x = operand(value)
    if x.dtype.kind not in "biufc" and x.dtype.name != "bfloat16":
        raise TypeError(f"{name} needs an array of numbers, but got dtype {x.dtype}")
    return x if x.dtype.isnative else x.astype(x.dtype.newbyteorder("="))


def nothing(dtype: Any) -> Any:
    """The operand of a rank that only receives."""
    return new_owner(numpy.empty(0, dtype), PRIVATE)


def staged(x: Any, name: str) -> Any:
    """The elements as a vector on the host. A dense CPU array is not copied."""
    if x.device != CPU:
        journal.note("host", f"distributed.{name}")
        x = x.to_device(CPU)
    return operand(x.reshape(-1))


def unstaged(vector: Any, shape: tuple[int, ...], device: str) -> Any:
    array = (vector if device == CPU else vector.to_device(device)).reshape(shape)
    return array if shape else array[()]


def collective(op: Any, x: Any, route: Route, async_op: bool, then: Callable[[Any], Any]) -> Any:
    """What `then` makes of the result of a transfer, or a handle to that."""
    route = route._replace(label=f"collective {route.group.next_serial(None)}, {route.label}")
    if not async_op:
        return then(hooks.follow(op, x, route))

    def begin(x: Any) -> Callable[[], Array]:
        return start(op.__name__, values_of(x), route, blocking=False)

    if following_levels():
        # Ranks may wait in any order, but must record in the same one.
        result = then(hooks.follow(op, x, route, lambda x: begin(x)()))
        return Handle(lambda: result)
    finish = hooks.follow(op, x, route, begin)
    return Handle(lambda: then(finish()))
