"""Sending tokens to experts on other ranks, and bringing their outputs back.

Each token joins some *queues*. The first queues are those of the ranks that hold a shared expert,
one to a rank, and then each routed expert has one.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy

from ...core.communication import Group
from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast, constant
from ._arrays import Booleans, FloatMatrix, Floats, Places, Rank, Tensor
from ._process_groups import check_own_rank, check_size, group_named
from ._rows import operator
from ._steps import RESERVED, check_count, check_shape, checked_indices, require_default, zeros

Choices = Annotated[Places, Rank(2)]
Active = Annotated[Booleans, Rank(1, 2)]


def _group(kind: str, name: Any, size: int, rank: int) -> Group:
    group = group_named(f"group_{kind}", "hccl_world_group" if name is None else name)
    check_size(f"{kind}_world_size", size, group)
    check_own_rank(f"{kind}_rank_id", rank, group)
    return group


def _tensor_group(name: Any, size: int, rank: int, experts: int) -> Group | None:
    """The ranks that each hold a part of this one's expert, if there are others."""
    if size in (0, 1):
        check_count("tp_rank_id", rank, 0, 0)
        if name not in (None, ""):
            group_named("group_tp", name)
        return None
    group = _group("tp", name, size, rank)
    if experts > 1:
        raise ValueError(f"tp_world_size above 1 needs one expert on each rank, not {experts}")
    return group


class _Routes:
    """Where this rank's tokens go."""

    def __init__(
        self, group: Group, ids: Any, active: Any, experts: int, shared: int, hosts: int, name: str
    ) -> None:
        """`hosts` ranks hold the `shared` experts. `name` is that of its argument."""
        check_count(name, hosts, 0, group.size - 1)
        check_count("shared_expert_num", shared, min(hosts, 1))
        if hosts % max(shared, 1):
            raise ValueError(f"{name} must be a multiple of shared_expert_num, not {hosts}")
        if experts < 1 or experts % (group.size - hosts):
            raise ValueError(f"moe_expert_num must be a multiple of {group.size - hosts} ranks")
        self.group, self.shared = group, shared if hosts else 0
        self.copies = hosts // max(shared, 1)
        self.widths = [1] * hosts + [experts // (group.size - hosts)] * (group.size - hosts)
        self.local = self.widths[group.rank]

        live = numpy.ones(ids.shape, bool)
        if active is not None:
            check_shape("x_active_mask", active, *ids.shape[: active.ndim])
            live &= numpy.asarray(constant(active)).reshape(len(ids), -1 if len(ids) else 1)
        checked_indices("expert_ids", ids[live], experts)
        # Each token has a column for each shared expert, after those of its choices.
        extra = numpy.tile(numpy.arange(self.shared), (len(ids), 1))
        self.experts = numpy.hstack([ids + shared, extra])
        own_hosts = extra * self.copies + group.rank % max(self.copies, 1)
        self.queues = numpy.hstack([ids + hosts, own_hosts])
        self.live = numpy.hstack([live, live.any(1, keepdims=True).repeat(self.shared, 1)])
        self.counts = numpy.bincount(self.queues[self.live], minlength=hosts + experts)
        self.starts = self.counts.cumsum() - self.counts
        self.sent = numpy.add.reduceat(self.counts, numpy.cumsum([0, *self.widths[:-1]]))
        order = numpy.argsort(self.queues[self.live], kind="stable")
        self.leaving = tuple(axis[order] for axis in self.live.nonzero())
        self.turns = numpy.zeros_like(self.queues)
        self.turns[self.leaving] = numpy.arange(len(order)) - self.starts[self.queues[self.leaving]]

    def capacity(self, global_bs: int) -> int:
        """The most tokens that can come to this rank."""
        (tokens, columns), size = self.queues.shape, self.group.size
        if global_bs:
            check_count("global_bs", global_bs, tokens)
        total = global_bs or tokens * size
        if self.group.rank < self.copies * self.shared:
            return -(-total // size) * -(-size // self.copies)
        return total * min(self.local, columns - self.shared)

    def swap(self, x: Any, sent: Any, received: Any) -> Any:
        return ax.distributed.all_to_all(x, send_sizes=sent, recv_sizes=received, group=self.group)


def _regrouped(counts: Any) -> Any:
    """The order that takes rows grouped by the first axis of `counts` to groups by its second."""
    labels = numpy.indices(counts.shape)[1].ravel()
    return numpy.argsort(labels.repeat(counts.ravel()), kind="stable")


def _on_cpu(counts: Any) -> Any:
    return ax.asarray(counts, numpy.int64, device="cpu")


@operator("distributed.moe_dispatch", fuses=False)
def MoeDistributeDispatch(
    x: FloatMatrix,
    expert_ids: Choices,
    ep_world_size: int,
    ep_rank_id: int,
    moe_expert_num: int,
    expert_scales: Floats | None = None,
    scales: Floats | None = None,
    x_active_mask: Active | None = None,
    group_ep: Any = None,
    group_tp: Any = None,
    tp_world_size: int = 0,
    tp_rank_id: int = 0,
    expert_shard_type: int = 0,
    shared_expert_num: int = 0,
    shared_expert_rank_num: int = 0,
    quant_mode: Literal[0, 2] = 0,
    global_bs: int = 0,
    expert_token_nums_type: Literal[0, 1] = 0,
) -> tuple[Array, ...]:
    """Send each token to the ranks of its experts. `group_ep=None` means the world.

    It returns expand_x, dynamic_scales, expand_idx, expert_token_nums, ep_recv_counts,
    tp_recv_counts and expand_scales. The tokens come in order of expert, rank and position, and are
    padded with zeros to the most that could come. Ranks with different numbers of tokens need
    `global_bs`. `quant_mode` 2 sends int8 of each token times its expert's row of `scales`.

    Inferred: the shapes are those for Ascend 910_93, but with a scale for every row. `expand_idx`
    counts the earlier choices of the same expert, and `ep_recv_counts` is cumulative, by expert and
    then by rank. Rank r sends to the copy of a shared expert that is r modulo their number. A token
    or a choice that `x_active_mask` clears is not sent.
    """
    require_default("expert_shard_type", expert_shard_type, 0, RESERVED)
    check_shape("expert_ids", expert_ids, len(x), "k")
    group = _group("ep", group_ep, ep_world_size, ep_rank_id)
    sharing = shared_expert_num, shared_expert_rank_num, "shared_expert_rank_num"
    routes = _Routes(group, expert_ids, x_active_mask, moe_expert_num, *sharing)
    tensor_group = _tensor_group(group_tp, tp_world_size, tp_rank_id, max(routes.widths))
    room = routes.capacity(global_bs) * max(tp_world_size, 1)

    leaving = {"tokens": x[routes.leaving[0]]}
    if scales is not None:
        if not quant_mode:
            raise ValueError("scales needs a quant_mode of 2")
        check_shape("scales", scales, shared_expert_num + moe_expert_num, x.shape[1])
        scales = scales[routes.experts[routes.leaving]]
    if quant_mode:
        leaving["tokens"], leaving["steps"] = ax.nn.dynamic_quantize(leaving["tokens"], scales)
    if expert_scales is not None:
        leaving["weights"] = _weights(expert_scales, routes)[routes.leaving]

    incoming = routes.swap(_on_cpu(routes.counts), routes.widths, [routes.local] * group.size)
    incoming = constant(incoming).reshape(group.size, routes.local)
    order, counts = _regrouped(incoming), incoming.T[None]
    if tensor_group:
        counts = constant(ax.distributed.all_gather(_on_cpu(counts), group=tensor_group))
    totals, per_expert = counts.sum((1, 2)), counts.sum((0, 2))
    if totals.sum() > room:
        raise ValueError(f"expert_ids bring {totals.sum()} tokens, but global_bs allows {room}")

    def delivered(name: str) -> Any:
        if name not in leaving:
            return zeros(x, room, dtype=numpy.float32)
        rows = routes.swap(leaving[name], routes.sent, incoming.sum(1))[order]
        if tensor_group:
            rows = ax.distributed.all_gather(rows, sizes=totals, group=tensor_group)
        return ax.concatenate([rows, zeros(rows, room - len(rows), *rows.shape[1:])])

    def integers(values: Any, dtype: Any = numpy.int32) -> Any:
        return ax.asarray(values.ravel(), dtype, device=x.device)

    return (
        delivered("tokens"),
        delivered("steps"),
        integers(routes.turns[:, : expert_ids.shape[1]]),
        integers(per_expert if expert_token_nums_type else per_expert.cumsum(), numpy.int64),
        integers(counts.reshape(len(counts), -1).cumsum(1)),
        integers(totals),
        delivered("weights"),
    )


def _weights(expert_scales: Any, routes: _Routes) -> Any:
    """Shared experts have a weight of 1."""
    tokens, columns = routes.queues.shape
    check_shape("expert_scales, like expert_ids,", expert_scales, tokens, columns - routes.shared)
    weights = at_least_single(expert_scales)
    return ax.concatenate([weights, zeros(weights, tokens, routes.shared) + 1], 1)


@operator("distributed.moe_combine", fuses=False)
def MoeDistributeCombine(
    expand_x: FloatMatrix,
    expert_ids: Choices,
    expand_idx: Places,
    ep_send_counts: Places,
    expert_scales: Floats,
    ep_world_size: int,
    ep_rank_id: int,
    moe_expert_num: int,
    tp_send_counts: Places | None = None,
    x_active_mask: Active | None = None,
    activate_scale: Tensor | None = None,
    weight_scale: Tensor | None = None,
    group_list: Tensor | None = None,
    expand_scales: Annotated[Floats, Rank(1)] | None = None,
    group_ep: Any = None,
    group_tp: Any = None,
    tp_world_size: int = 0,
    tp_rank_id: int = 0,
    expert_shard_type: int = 0,
    shared_expert_num: int = 0,
    shared_export_rank_num: int = 0,
    global_bs: int = 0,
    out_dtype: int = 0,
    common_quant_mode: int = 0,
    group_list_type: int = 0,
) -> Array:
    """For each token that `MoeDistributeDispatch` sent, the weighted sum of its experts' outputs.

    Shared experts have a weight of 1, and the parts of an expert in `group_tp` are added up first.
    `expand_scales`, which repeats `expert_scales`, and `global_bs` change nothing.
    """
    arrays = {
        "activate_scale": activate_scale,
        "weight_scale": weight_scale,
        "group_list": group_list,
    }
    for name, array in arrays.items():
        require_default(name, array, None, RESERVED)
    require_default("expert_shard_type", expert_shard_type, 0, RESERVED)
    require_default("out_dtype", out_dtype, 0, RESERVED)
    require_default("common_quant_mode", common_quant_mode, 0, RESERVED)
    require_default("group_list_type", group_list_type, 0, RESERVED)
    group = _group("ep", group_ep, ep_world_size, ep_rank_id)
    sharing = shared_expert_num, shared_export_rank_num, "shared_export_rank_num"
    routes = _Routes(group, expert_ids, x_active_mask, moe_expert_num, *sharing)
    tensor_group = _tensor_group(group_tp, tp_world_size, tp_rank_id, max(routes.widths))
    routes.capacity(global_bs)
    weights = _weights(expert_scales, routes)

    check_shape("expand_idx", expand_idx, expert_ids.size)
    routes.turns[:, : expert_ids.shape[1]] = expand_idx.reshape(expert_ids.shape)
    queues, turns = routes.queues[routes.live], routes.turns[routes.live]
    if ((turns < 0) | (turns >= routes.counts[queues])).any():
        raise ValueError("expand_idx must count among the choices of each expert in expert_ids")
    parts = max(tp_world_size, 1)
    check_shape("ep_send_counts", ep_send_counts, parts * routes.local * group.size)
    counts = numpy.diff(ep_send_counts.reshape(parts, -1), prepend=0).reshape(parts, -1, group.size)
    totals, outgoing = counts.sum((1, 2)), counts[tp_rank_id]
    is_own_right = outgoing[:, group.rank].sum() == routes.sent[group.rank]
    if counts.min() < 0 or totals.sum() > len(expand_x) or not is_own_right:
        raise ValueError("ep_send_counts must be the running count of the tokens in expand_x")
    if tensor_group and tp_send_counts is not None and tp_send_counts.tolist() != totals.tolist():
        raise ValueError(f"tp_send_counts must be {totals.tolist()}, as ep_send_counts says")

    rows = expand_x[: totals.sum()]
    if tensor_group:
        rows = ax.distributed.reduce_scatter(rows, sizes=totals, group=tensor_group)
    rows = at_least_single(routes.swap(rows[_regrouped(outgoing)], outgoing.sum(0), routes.sent))
    # What was not sent reads one more row, of zeros.
    places = numpy.full_like(routes.queues, len(rows))
    places[routes.live] = routes.starts[queues] + turns
    terms = ax.concatenate([rows, zeros(rows, 1, rows.shape[1])])[places] * weights[..., None]
    return cast(terms.sum(1), expand_x.dtype)
