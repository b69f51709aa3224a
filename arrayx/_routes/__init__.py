"""The entries of the table of routes. Each part loads when a call first needs it.

plain_numpy   NumPy's functions, which go to arrayx's
scipy_twins   SciPy's, where arrayx has a rule
python        the standard library's, and those that only show or save values
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from arrayx_signatures.core._native import Scalar, is_arrayx, is_special, values_of
from arrayx_signatures.core.interop.duck_arrays import is_duck, map_held
from arrayx_signatures.core.nested import Arguments, Keywords
from arrayx_signatures.core.rewriting import routes
from arrayx_signatures.core.rewriting._detours import forget, holds_derivative, routed
from arrayx_signatures.core.rows import ax


def add_route(function: Callable[..., Any] | str, twin: Callable[..., Any] | None = None) -> None:
    """Say what a transform does with a call to `function` whose arguments carry a derivative.

    The call goes to `twin`. With no twin, `function` gets the values, as from `stop_gradient`,
    which suits one that only shows or saves them. `function` may also be a dotted name: that of a
    function, or of a class, module or package for every function in it.
    """
    if not (isinstance(function, str) or callable(function)):
        raise TypeError(f"add_route needs a function or a name, not {type(function).__name__}")
    if not (twin is None or callable(twin)):
        raise TypeError(f"add_route needs a function as the twin, not {type(twin).__name__}")
    route = routes.Route(lambda _, args, kwargs: (routed(twin), args, kwargs)) if twin else VALUES
    if isinstance(function, str):
        routes.entry_for(function)  # arrayx's own must not load later, and replace it
        routes.by_name[function] = route
    else:
        function = getattr(function, "__func__", function)
        routes.by_identity[id(function)] = function, route
    forget()


def declare(module: str, names: str, entry: routes.Entry) -> None:
    routes.by_name.update({f"{module}.{name}": entry for name in names.split()})


def without_derivatives(value: Any) -> Any:
    """With a snapshot in place of each array that carries one, in containers too."""
    if not holds_derivative(value):
        return value
    if is_arrayx(value):
        snapshot = ax.snapshot(value)
        is_number = type(value) is Scalar and is_arrayx(snapshot) and not is_special(snapshot)
        return values_of(snapshot)[()] if is_number else snapshot
    if is_duck(value):
        return map_held(ax.snapshot, value)
    if isinstance(value, dict):
        return {key: without_derivatives(item) for key, item in value.items()}
    items = list(map(without_derivatives, value))
    return getattr(value, "_make", tuple)(items) if isinstance(value, tuple) else items


def _on_values(function: Any, args: Arguments, kwargs: Keywords) -> routes.Call:
    return function, without_derivatives(args), without_derivatives(kwargs)


def calling_back(position: int, keyword: str = "") -> routes.Route:
    """The route of a function that calls this one of its arguments, or each in that list."""

    def redirect(function: Any, args: Arguments, kwargs: Keywords) -> routes.Call:
        if position < len(args):
            args = (*args[:position], _routed_each(args[position]), *args[position + 1 :])
        elif keyword in kwargs:
            kwargs = kwargs | {keyword: _routed_each(kwargs[keyword])}
        return function, args, kwargs

    return routes.Route(redirect, always=True)


def _routed_each(callbacks: Any) -> Any:
    return list(map(routed, callbacks)) if type(callbacks) is list else routed(callbacks)


VALUES = routes.Route(_on_values)
