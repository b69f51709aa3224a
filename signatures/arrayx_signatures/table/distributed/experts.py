"""Sending tokens to experts on other ranks, and bringing their outputs back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

from ...core.communication import Group
from ...core.hints import ArrayLike, Result
from ...core.rows import ax
from ...core.specs import is_narrow
from .._checks import check_shape
from ..helpers import at_least_single, cast, constant
from ._transfers import group_for_call, numeric_operand, rows
from .collectives import all_to_all, host_counts


@dataclass(frozen=True, eq=False)
class ExpertRouting:
    """Where `moe_dispatch` sent each token, for `moe_combine`."""

    group: Group
    sent: tuple[int, ...]
    received: tuple[int, ...]
    departures: NDArray[numpy.intp]
    """For each token and choice, its place among the rows that were sent."""
    arrivals: NDArray[numpy.intp]
    """For each row that was received, its place among the experts' tokens."""

    def __dir__(self) -> list[str]:
        return []  # no field is public


@rows.composite()
def moe_dispatch(
    x: ArrayLike, expert_ids: ArrayLike, num_experts: int, *, group: Group | None = None
) -> Result:
    """The tokens for this rank's experts, how many each has, and the routing for `moe_combine`.

    `x` has a row for each token, and `expert_ids` a row of its choices. Each rank holds an equal
    run of the experts. The tokens come in order of expert, then of rank, then of position.
    """
    group, tokens = group_for_call(group, "moe_dispatch"), numeric_operand(x, "moe_dispatch")
    choices = numeric_operand(expert_ids, "moe_dispatch")
    if choices.dtype.kind not in "iu":
        raise TypeError(f"moe_dispatch: expert_ids must be integers, not {choices.dtype}")
    if tokens.ndim != 2 or choices.ndim != 2 or len(choices) != len(tokens):
        raise ValueError(
            "moe_dispatch needs x of shape (tokens, features) and expert_ids of shape (tokens, k), "
            f"but got {tokens.shape} and {choices.shape}"
        )
    if num_experts < 1 or num_experts % group.size:
        raise ValueError(
            f"moe_dispatch: num_experts={num_experts} is not a multiple of {group.size} ranks"
        )
    ids = constant(choices).ravel().astype(numpy.intp)
    if ids.size and not 0 <= ids.min() <= ids.max() < num_experts:
        raise ValueError(f"moe_dispatch: expert_ids must be from 0 to {num_experts - 1}")

    # Both have a row for each rank, and a column for each of the receiver's experts.
    outgoing = numpy.bincount(ids, minlength=num_experts).reshape(group.size, -1)
    incoming = constant(all_to_all(host_counts(outgoing), group=group))
    sent, received = (tuple(counts.sum(1).tolist()) for counts in (outgoing, incoming))
    order = numpy.argsort(ids, kind="stable")
    leaving = tokens[order // max(choices.shape[1], 1)]
    arrived = all_to_all(leaving, send_sizes=sent, recv_sizes=received, group=group)
    experts = numpy.repeat(numpy.arange(num_experts) % incoming.shape[1], incoming.ravel())
    by_expert = numpy.argsort(experts, kind="stable")
    departures = numpy.argsort(order).reshape(choices.shape)
    routing = ExpertRouting(group, sent, received, departures, numpy.argsort(by_expert))
    return arrived[by_expert], ax.asarray(incoming.sum(0), device=tokens.device), routing


@rows.composite()
def moe_combine(y: ArrayLike, routing: ExpertRouting, weights: ArrayLike | None = None) -> Result:
    """For each of this rank's tokens, the weighted sum of its experts' outputs.

    `y` has a row for each token that `moe_dispatch` gave, and `weights` the shape of `expert_ids`.
    """
    if not isinstance(routing, ExpertRouting):
        raise TypeError(f"moe_combine: routing must come from moe_dispatch, but is {routing!r}")
    outputs = numeric_operand(y, "moe_combine")
    check_shape("moe_combine", "y", outputs, len(routing.arrivals), "features")
    if weights is not None:
        check_shape("moe_combine", "weights", weights, *routing.departures.shape)
    returned = all_to_all(
        outputs[routing.arrivals],
        send_sizes=routing.received,
        recv_sizes=routing.sent,
        group=routing.group,
    )
    terms = at_least_single(returned[routing.departures])
    if weights is not None:
        terms = terms * numeric_operand(weights, "moe_combine")[..., None]
    return cast(terms.sum(1), outputs.dtype if is_narrow(outputs.dtype) else None)
