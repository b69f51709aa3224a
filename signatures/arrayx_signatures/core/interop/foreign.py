"""Ops for functions that have no row: NumPy's outlying modules, and other libraries' ufuncs."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from ... import lazy
from .._native import Method, Op, registered_ops, row_for, ufunc
from ..rows import KEYWORD_ONLY, Kind, Row, describe

scipy_special = lazy.Module("scipy.special")


def adapt(
    function: Callable[..., Any], module: str, name: str, body: Callable[..., Any] | None = None
) -> Op[..., Any]:
    """`function`, taking and returning arrayx arrays. A `body` serves tracked and device ones."""
    op: Op[..., Any] = Op(_row(function, f"{module}.{name}", body), function)
    describe(op, function, function, module, name)
    return op


def adapt_method(
    function: Callable[..., Any], module: str, qualname: str, body: Callable[..., Any] | None = None
) -> Method:
    method = Method(_row(function, f"{module}.{qualname}", body), function)
    describe(method, function, function, module, qualname)
    return method


@functools.lru_cache(maxsize=1024)
def adapt_ufunc(function: Any) -> ufunc:
    name = function.__name__
    op = ufunc(Row(f"ufunc {name}", Kind.ROUTINE, function, is_adapted=True), function)
    describe(op, function, function, "arrayx", name)
    return op


def row_for_special_function(function: Any) -> Op[..., Any] | None:
    """The row for one of SciPy's ufuncs. Those rows load only when SciPy has."""
    if "scipy.special" in sys.modules:
        registered_ops().load_source("special.")
    return row_for(function)


def reports_special_errors() -> bool:
    """Whether SciPy's own `errstate` asks for more than its default, which raises for memory."""
    actions = scipy_special.geterr()
    return any(action != "ignore" for kind, action in actions.items() if kind != "memory")


def _row(function: Callable[..., Any], name: str, body: Callable[..., Any] | None) -> Row:
    name = name.removeprefix("arrayx.")
    if body is not None:
        return Row(name, Kind.COMPOSITE, body, is_adapted=True)
    return Row(name, Kind.HOST, function, first_out=KEYWORD_ONLY, is_adapted=True)
