"""The table of routes: where a call goes if it would otherwise drop a derivative."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ... import lazy
from ..nested import Arguments, Keywords

Call = tuple[Callable[..., Any], Arguments, Keywords]


class Route(NamedTuple):
    """`redirect(function, args, kwargs)` gives the call to make in place of that one.

    It is asked if an argument carries a derivative, in a container too; or `always`, if the
    derivative may be elsewhere. It has returned before the call, which so gains no frame.
    """

    redirect: Callable[[Any, Arguments, Keywords], Call]
    always: bool = False


def to(twin: Callable[..., Any]) -> Route:
    """The route to a function that takes the same arguments."""
    return Route(lambda function, args, kwargs: (twin, args, kwargs))


Entry = Route | Callable[[Any], Route | None] | None
"""A route, a function that finds the callee's, or None for an exception to a wider entry."""

by_name: lazy.Registry[Entry] = lazy.Registry()
"""Under a public name, or under that of a class, module or package for everything in it."""

by_identity: dict[int, tuple[Any, Route]] = {}
"""Each function, which this keeps alive, and its route."""

sparse_writes: Any = None
"""The module that takes writes to a sparse matrix's `data`, which lies in a layer above."""


def entry_for(name: str) -> Entry:
    """That of the longest part of a dotted name which has one."""
    by_name.load_source(f"{name}.")
    while name and name not in by_name:
        name = name.rpartition(".")[0]
    return by_name.get(name)


def route_for(callee: Any, name: str) -> Route | None:
    if id(callee) in by_identity:
        return by_identity[id(callee)][1]
    entry = entry_for(name)
    return entry if entry is None or isinstance(entry, Route) else entry(callee)
