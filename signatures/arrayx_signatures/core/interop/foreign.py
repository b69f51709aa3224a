"""Ops for functions that have no row: NumPy's outlying modules, and other libraries' ufuncs."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy

from ... import lazy
from .._native import Method, Op, registered_ops, row_for, ufunc
from ..rows import KEYWORD_ONLY, Family, Kind, Row, describe

scipy_special = lazy.Module("scipy.special")

special_primitives: lazy.Registry[Op[..., Any]] = lazy.Registry()
"""By name, the functions of `scipy.special` that have a derivative rule but no row."""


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


def bare_ufunc(function: Any) -> Any:
    """The ufunc that SciPy wraps if SCIPY_ARRAY_API is set; anything else as it is."""
    inner = inspect.unwrap(function) if inspect.isfunction(function) else function
    return inner if type(inner) is numpy.ufunc else function


def adapt_special_function(name: str) -> Op[..., Any]:
    """An elementwise function of SciPy's as a primitive, which no device or compiler knows."""
    function = bare_ufunc(getattr(scipy_special, name))
    row = Row(
        f"scipy.special.{name}", Kind.PRIMITIVE, function, Family.ELEMENTWISE, is_adapted=True
    )
    op = special_primitives[name] = (ufunc if type(function) is numpy.ufunc else Op)(row, function)
    describe(op, function, function, "scipy.special", name)
    return op


def row_for_special_function(function: Any) -> Op[..., Any] | None:
    """The primitive for one of SciPy's ufuncs. Those load only when SciPy has."""
    if "scipy.special" not in sys.modules:
        return row_for(function)
    registered_ops().load_source("special.")
    if (op := row_for(function)) is None:
        special_primitives.load_all()
        op = special_primitives.get(function.__name__)
    return op if op is not None and op.reference is function else None


def reports_special_errors() -> bool:
    """Whether SciPy's own `errstate` asks for more than its default, which raises for memory."""
    actions = scipy_special.geterr()
    return any(action != "ignore" for kind, action in actions.items() if kind != "memory")


def _row(function: Callable[..., Any], name: str, body: Callable[..., Any] | None) -> Row:
    name = name.removeprefix("arrayx.")
    if body is not None:
        return Row(name, Kind.COMPOSITE, body, is_adapted=True)
    return Row(name, Kind.HOST, function, first_out=KEYWORD_ONLY, is_adapted=True)
