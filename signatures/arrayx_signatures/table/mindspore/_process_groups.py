"""The arguments of the operators that communicate."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from ...core._native import registered_ops
from ...core.communication import Group, Handle, hooks
from ...core.hints import Array
from ._steps import check_count

_WORLDS = ("hccl_world_group", "nccl_world_group", "mccl_world_group")


def group_named(name: str, value: Any) -> Group:
    """It also declares the rows that communicate. That starts MPI, so must wait for a call."""
    is_world = isinstance(value, str) and value in _WORLDS
    if not (is_world or isinstance(value, Group)):
        listed = ", ".join(map(repr, _WORLDS))
        raise ValueError(f"{name} must be {listed} or a distributed.Group, not {value!r:.60}")
    registered_ops().load_source("distributed.")
    group = hooks.world() if is_world else value
    if group.rank not in group:
        raise ValueError(f"{name} has been freed, or this process is not in it")
    return group


Ranks = Annotated[Any, group_named]
Begun = tuple[Array, Handle]
ReduceOp = Literal["sum", "max", "min", "prod"]


def check_size(name: str, size: int, group: Group) -> None:
    if size != group.size:
        raise ValueError(f"{name} must be the size of the group, {group.size}, not {size}")


def check_own_rank(name: str, rank: int, group: Group) -> None:
    if rank != group.rank:
        raise ValueError(f"{name} must be this process's rank, {group.rank}, not {rank}")


def check_peer(name: str, rank: int, group: Group) -> None:
    check_count(name, rank, 0, group.size - 1)


def finished(result: Any) -> Begun:
    """A result, with a handle that has nothing left to wait for."""
    return result, Handle(lambda: None)
