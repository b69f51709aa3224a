"""Operations that every rank of a group calls together."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy

from ...core.communication import Group, Handle, Route
from ...core.hints import ArrayLike, Result
from ...core.rows import ax
from ..helpers import at_least_single, axis_of, cast, constant
from . import _transfers as transfers
from ._transfers import (
    checked_rank,
    collective,
    group_for_call,
    nothing,
    numeric_operand,
    rows,
    staged,
    unstaged,
)

Reduction: TypeAlias = Literal["sum", "mean", "max", "min", "prod"]
Sizes: TypeAlias = Sequence[int] | ArrayLike | None

_SUMS = ("sum", "mean")


class _Reducing:
    """The local steps around a reduction over ranks.

    Only sums are left to MPI. Its extremes lose NaNs, and the derivatives of the other reductions
    need each rank's values.
    """

    def __init__(self, name: str, x: ArrayLike, op: str, group: Group) -> None:
        if op not in (*_SUMS, "max", "min", "prod"):
            raise ValueError(f"{name}: op must be sum, mean, max, min or prod, not {op!r}")
        array = numeric_operand(x, name)
        if op == "mean" and array.dtype.kind in "biu":
            array = array.astype(float)
        elif op in ("sum", "prod") and array.dtype.kind == "b":
            array = array.astype(int)
        self.op, self.size, self.dtype, self.is_sum = op, group.size, array.dtype, op in _SUMS
        self.x = at_least_single(array) if op in ("mean", "prod") else array
        self.label = f"{name} ({op})"

    def finish(self, vector: Any) -> Any:
        """The result, from the sum or else from each rank's elements in turn."""
        if not self.is_sum:
            vector = getattr(ax, self.op)(vector.reshape(self.size, vector.size // self.size), 0)
        return cast(vector / self.size if self.op == "mean" else vector, self.dtype)


class _Along:
    """An array that is cut or joined along one axis."""

    def __init__(self, name: str, x: Any, axis: int, group: Group) -> None:
        self.name, self.x, self.group = name, x, group
        self.axis = axis_of(axis, x.ndim, name)
        self.length = x.shape[self.axis]
        self.others = (*x.shape[: self.axis], *x.shape[self.axis + 1 :])

    def checked(self, sizes: Any, argument: str) -> tuple[int, ...]:
        found = tuple(map(operator.index, constant(sizes)))
        if len(found) != self.group.size or min(found) < 0:
            raise ValueError(
                f"{self.name}: {argument} must have a length for each of {self.group.size} ranks, "
                f"but is {found}"
            )
        return found

    def parts(self, sizes: Sizes, argument: str = "sizes") -> tuple[int, ...]:
        """The lengths that the array is cut into."""
        even = (self.length // self.group.size,) * self.group.size
        found = even if sizes is None else self.checked(sizes, argument)
        if sum(found) != self.length:
            parts = f"{self.group.size} equal parts" if sizes is None else f"{argument}={found}"
            raise ValueError(
                f"{self.name} cannot cut axis {self.axis} of shape {self.x.shape} into {parts}"
            )
        return found

    def among(self, sizes: Sizes) -> tuple[int, ...]:
        """The lengths of this array and of those that it is joined to."""
        found = (self.length,) * self.group.size if sizes is None else self.checked(sizes, "sizes")
        if found[self.group.rank] != self.length:
            raise ValueError(
                f"{self.name}: sizes={found} does not fit axis {self.axis} of shape "
                f"{self.x.shape} on rank {self.group.rank}"
            )
        return found

    def counts(self, sizes: Sequence[int]) -> tuple[int, ...]:
        return tuple(size * math.prod(self.others) for size in sizes)

    def label(self, call: str, sizes: Sequence[int] | None = None) -> str:
        shape = [*map(str, self.x.shape)]
        shape[self.axis] = "*" if sizes is None else "+".join(map(str, sizes))
        return f"{call} of shape ({', '.join(shape)})"

    def vector(self) -> Any:
        return staged(ax.moveaxis(self.x, self.axis, 0) if self.axis else self.x, self.name)

    def array(self, vector: Any, length: int) -> Any:
        result = unstaged(vector, (length, *self.others), self.x.device)
        return ax.moveaxis(result, 0, self.axis).copy() if self.axis else result


def _reduce(name: str, x: ArrayLike, op: str, root: Any, group: Group, async_op: bool) -> Any:
    how = _Reducing(name, x, op, group)
    shape, size, device = how.x.shape, how.x.size, how.x.device
    label = f"{how.label} of shape {shape}" + ("" if root is None else f" to rank {root}")
    has_result = root in (None, group.rank)
    length = has_result * size * (1 if how.is_sum else group.size)
    if root is None:
        transfer = transfers.sum_on_all if how.is_sum else transfers.join_on_all
    else:
        transfer = transfers.sum_on_root if how.is_sum else transfers.join_on_root
    return collective(
        transfer,
        staged(how.x, name),
        Route(group, label, length, (size,) * group.size, peer=root or 0),
        async_op,
        lambda y: unstaged(how.finish(y), shape, device) if has_result else None,
    )


@rows.composite()
def all_reduce(
    x: ArrayLike, op: Reduction = "sum", *, group: Group | None = None, async_op: bool = False
) -> Result:
    """The sum, or another reduction, of every rank's `x`."""
    return _reduce("all_reduce", x, op, None, group_for_call(group, "all_reduce"), async_op)


@rows.composite()
def reduce(
    x: ArrayLike,
    root: int = 0,
    op: Reduction = "sum",
    *,
    group: Group | None = None,
    async_op: bool = False,
) -> Result:
    """What `all_reduce` gives on rank `root`, and None on the others."""
    group = group_for_call(group, "reduce")
    return _reduce("reduce", x, op, checked_rank(root, group, "reduce", "root"), group, async_op)


@rows.composite()
def broadcast(
    x: ArrayLike, root: int = 0, *, group: Group | None = None, async_op: bool = False
) -> Result:
    """The `x` of rank `root`. On the others, `x` gives only the shape, dtype and device."""
    group, array = group_for_call(group, "broadcast"), numeric_operand(x, "broadcast")
    root = checked_rank(root, group, "broadcast", "root")
    return collective(
        transfers.copy_from_root,
        staged(array, "broadcast") if group.rank == root else nothing(array.dtype),
        Route(group, f"broadcast of shape {array.shape} from rank {root}", array.size, peer=root),
        async_op,
        lambda y: unstaged(y, array.shape, array.device),
    )


def _gather(
    name: str, x: ArrayLike, axis: int, sizes: Sizes, root: Any, group: Group, async_op: bool
) -> Any:
    array = numeric_operand(x, name)
    along = _Along(name, array if array.ndim else ax.reshape(array, 1), axis, group)
    lengths = along.among(sizes)
    counts, has_result = along.counts(lengths), root in (None, group.rank)
    label = along.label(name, lengths) + ("" if root is None else f" to rank {root}")
    return collective(
        transfers.join_on_all if root is None else transfers.join_on_root,
        along.vector(),
        Route(group, label, has_result * sum(counts), counts, peer=root or 0),
        async_op,
        lambda y: along.array(y, sum(lengths)) if has_result else None,
    )


@rows.composite()
def all_gather(
    x: ArrayLike,
    *,
    axis: int = 0,
    sizes: Sizes = None,
    group: Group | None = None,
    async_op: bool = False,
) -> Result:
    """Every rank's `x`, concatenated. `sizes` has their lengths along `axis`, if those differ."""
    return _gather(
        "all_gather", x, axis, sizes, None, group_for_call(group, "all_gather"), async_op
    )


@rows.composite()
def gather(
    x: ArrayLike,
    root: int = 0,
    *,
    axis: int = 0,
    sizes: Sizes = None,
    group: Group | None = None,
    async_op: bool = False,
) -> Result:
    """What `all_gather` gives on rank `root`, and None on the others."""
    group = group_for_call(group, "gather")
    return _gather(
        "gather", x, axis, sizes, checked_rank(root, group, "gather", "root"), group, async_op
    )


@rows.composite()
def scatter(
    x: ArrayLike,
    root: int = 0,
    *,
    axis: int = 0,
    sizes: Sizes = None,
    group: Group | None = None,
    async_op: bool = False,
) -> Result:
    """This rank's part of the `x` of rank `root`, cut evenly or into `sizes`.

    On the other ranks, `x` gives only the shape, dtype and device of the whole.
    """
    group = group_for_call(group, "scatter")
    root = checked_rank(root, group, "scatter", "root")
    along = _Along("scatter", numeric_operand(x, "scatter"), axis, group)
    lengths = along.parts(sizes)
    counts, label = along.counts(lengths), f"{along.label('scatter', lengths)} from rank {root}"
    return collective(
        transfers.split_from_root,
        along.vector() if group.rank == root else nothing(along.x.dtype),
        Route(group, label, counts[group.rank], counts, peer=root),
        async_op,
        lambda y: along.array(y, lengths[group.rank]),
    )


@rows.composite()
def reduce_scatter(
    x: ArrayLike,
    op: Reduction = "sum",
    *,
    axis: int = 0,
    sizes: Sizes = None,
    group: Group | None = None,
    async_op: bool = False,
) -> Result:
    """This rank's part of what `all_reduce` gives, cut evenly or into `sizes`."""
    group = group_for_call(group, "reduce_scatter")
    how = _Reducing("reduce_scatter", x, op, group)
    along = _Along("reduce_scatter", how.x, axis, group)
    lengths = along.parts(sizes)
    counts, label = along.counts(lengths), along.label(how.label, lengths)
    incoming = () if how.is_sum else (counts[group.rank],) * group.size
    return collective(
        transfers.sum_and_split if how.is_sum else transfers.swap_parts,
        along.vector(),
        Route(group, label, sum(incoming) or counts[group.rank], counts, incoming),
        async_op,
        lambda y: along.array(how.finish(y), lengths[group.rank]),
    )


@rows.composite()
def all_to_all(
    x: ArrayLike,
    *,
    axis: int = 0,
    concat_axis: int | None = None,
    send_sizes: Sizes = None,
    recv_sizes: Sizes = None,
    group: Group | None = None,
    async_op: bool = False,
) -> Result:
    """Cuts `x` into a part for each rank, and concatenates the parts that come to this one.

    They are cut along `axis`, evenly or into `send_sizes`, and joined along `concat_axis`, which
    defaults to `axis`. Given only `send_sizes`, the ranks first tell each other their `recv_sizes`.
    """
    group = group_for_call(group, "all_to_all")
    along = _Along("all_to_all", numeric_operand(x, "all_to_all"), axis, group)
    sent = along.parts(send_sizes, "send_sizes")
    is_even = send_sizes is None and recv_sizes is None
    join = along.axis if concat_axis is None else axis_of(concat_axis, along.x.ndim, "concat_axis")
    if join != along.axis and not is_even:
        raise ValueError("all_to_all: uneven parts must be joined along the axis they were cut on")
    if recv_sizes is None:
        recv_sizes = sent if is_even else all_to_all(host_counts(sent), group=group)
    received = along.checked(recv_sizes, "recv_sizes")
    if received[group.rank] != sent[group.rank]:
        raise ValueError(
            f"all_to_all: send_sizes={sent} and recv_sizes={received} disagree on what rank "
            f"{group.rank} keeps"
        )

    def finish(y: Any) -> Any:
        result = along.array(y, sum(received))
        if join == along.axis:
            return result
        return ax.concatenate(ax.split(result, group.size, along.axis), join)

    incoming, label = along.counts(received), along.label("all_to_all", sent if is_even else None)
    route = Route(group, label, sum(incoming), along.counts(sent), incoming)
    return collective(transfers.swap_parts, along.vector(), route, async_op, finish)


def host_counts(integers: Any) -> Any:
    """Bookkeeping, which stays on the CPU whatever the default device is."""
    return ax.asarray(numpy.asarray(integers, numpy.int64), device="cpu")


def barrier(*, group: Group | None = None, async_op: bool = False) -> Handle | None:
    """Waits until every rank has called it."""
    group = group_for_call(group, "barrier")
    route = Route(group, f"collective {group.next_serial(None)}, barrier", 0)
    empty = numpy.empty(0, bool)
    handle = Handle(group.start("barrier", empty, empty, route, not async_op))
    return handle if async_op else handle.wait()
