"""Transfers between ranks. Taken over all the ranks each is linear, and its adjoint is another."""

from __future__ import annotations

from typing import Any

from arrayx_signatures.core.communication import Route, hooks
from arrayx_signatures.table.distributed import _transfers as transfers

from .declare import rule


def _declare(op: Any, adjoint: Any) -> None:
    def push(t: Any, route: Route) -> Any:
        return hooks.follow(op, t, route.derived("tangent"))

    def pull(g: Any, shape: tuple[int], route: Route) -> Any:
        if op is transfers.swap_parts:
            route = route._replace(counts=route.incoming, incoming=route.counts)
        return hooks.follow(adjoint, g, route.derived("cotangent", length=shape[0]))

    rule(op, {"x": push}, {"x": pull})


for _one, _other in (
    (transfers.sum_on_all, transfers.sum_on_all),
    (transfers.sum_on_root, transfers.copy_from_root),
    (transfers.join_on_all, transfers.sum_and_split),
    (transfers.join_on_root, transfers.split_from_root),
    (transfers.swap_parts, transfers.swap_parts),
    (transfers.send_vector, transfers.receive_vector),
):
    _declare(_one, _other)
    _declare(_other, _one)
