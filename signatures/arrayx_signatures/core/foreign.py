"""Ops for functions that have no row: NumPy's outlying modules, and other libraries' ufuncs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ._native import Method, Op, ufunc
from .rows import KEYWORD_ONLY, Kind, Row, describe


def adapt(function: Callable[..., Any], module: str, name: str) -> Op[..., Any]:
    """`function`, taking and returning arrayx arrays."""
    op: Op[..., Any] = Op(_host_row(function, f"{module}.{name}"), function)
    describe(op, function, module, name)
    return op


def adapt_method(function: Callable[..., Any], module: str, qualname: str) -> Method:
    method = Method(_host_row(function, f"{module}.{qualname}"), function)
    describe(method, function, module, qualname)
    return method


@functools.lru_cache(maxsize=1024)
def adapt_ufunc(function: Any) -> ufunc:
    name = function.__name__
    op = ufunc(Row(f"ufunc {name}", Kind.ROUTINE, function), function)
    describe(op, function, "arrayx", name)
    return op


def _host_row(function: Callable[..., Any], name: str) -> Row:
    return Row(name.removeprefix("arrayx."), Kind.HOST, function, first_out=KEYWORD_ONLY)
