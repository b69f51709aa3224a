"""Differentiable communication between the processes that `mpiexec` starts."""

from __future__ import annotations

import operator
from collections.abc import Iterable

import arrayx_grad.rules.distributed  # noqa: F401 - importing declares the rules
from arrayx_backends import mpi as _mpi
from arrayx_grad import communication as _communication
from arrayx_signatures.core.communication import Group, Handle
from arrayx_signatures.core.communication import hooks as _hooks
from arrayx_signatures.table.distributed._transfers import group_for_call as _group_for_call
from arrayx_signatures.table.distributed.collectives import (
    all_gather,
    all_reduce,
    all_to_all,
    barrier,
    broadcast,
    gather,
    reduce,
    reduce_scatter,
    scatter,
)
from arrayx_signatures.table.distributed.experts import ExpertRouting, moe_combine, moe_dispatch
from arrayx_signatures.table.distributed.layers import (
    all_gather_matmul,
    average_gradients,
    matmul_all_reduce_add_rms_norm,
    matmul_reduce_scatter,
)
from arrayx_signatures.table.distributed.messages import (
    P2POp,
    batch_isend_irecv,
    irecv,
    isend,
    recv,
    send,
)

from ._cores import limit_threads as _limit_threads
from ._public import publish as _publish

__all__ = [
    "ExpertRouting",
    "Group",
    "Handle",
    "P2POp",
    "all_gather",
    "all_gather_matmul",
    "all_reduce",
    "all_to_all",
    "average_gradients",
    "barrier",
    "batch_isend_irecv",
    "broadcast",
    "gather",
    "irecv",
    "isend",
    "matmul_all_reduce_add_rms_norm",
    "matmul_reduce_scatter",
    "moe_combine",
    "moe_dispatch",
    "new_group",
    "rank",
    "recv",
    "reduce",
    "reduce_scatter",
    "scatter",
    "send",
    "size",
    "split",
    "world",
]

_WORLD, _CORES = _mpi.load()
if _CORES is not None:
    _limit_threads(_CORES)


def world() -> Group:
    """The group of all the ranks, which is what `group=None` means."""
    return _WORLD


def rank(group: Group | None = None) -> int:
    """This process's place in the group, from 0; -1 if it is not in it."""
    return (_WORLD if group is None else group).rank


def size(group: Group | None = None) -> int:
    """The number of ranks in the group; 0 if this process is not in it."""
    return (_WORLD if group is None else group).size


def split(color: int, key: int = 0, *, group: Group | None = None) -> Group:
    """The group of the ranks that give this `color`, in order of `key` and then of rank.

    Every rank of `group` must call it.
    """
    if operator.index(color) < 0:
        raise ValueError(f"split: color must not be negative, but is {color}")
    return _group_for_call(group, "split").split(operator.index(color), operator.index(key))


def new_group(ranks: Iterable[int], *, group: Group | None = None) -> Group:
    """The group of these ranks, in this order.

    Every rank of `group` must call it. Those that are named must give the same list.
    """
    parent, chosen = _group_for_call(group, "new_group"), [*map(operator.index, ranks)]
    if len(set(chosen)) != len(chosen) or not all(each in parent for each in chosen):
        raise ValueError(f"new_group: {chosen} are not distinct ranks in a group of {parent.size}")
    if parent.rank not in chosen:
        return parent.split(None, 0)
    place = chosen.index(parent.rank)
    made = parent.split(chosen[0], place)
    if (made.rank, made.size) != (place, len(chosen)):
        raise ValueError(f"new_group: not all of the ranks {chosen} gave that same list")
    return made


_hooks.world, _hooks.follow = world, _communication.follow
_hooks.transforms = _communication.transforms
_publish(globals())
