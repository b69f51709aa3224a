"""The registries of planners and formulas."""

from __future__ import annotations

import contextvars
import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy

from .._native import Op
from ..rows import Family, Kind

Function = TypeVar("Function", bound=Callable[..., Any])


class NeedsHost(Exception):
    """The device cannot compute this call."""

    def __init__(self, *, is_rare: bool = False) -> None:
        self.is_rare = is_rare
        """It has a kernel, but the input is empty or faulty, and NumPy is to say what happens."""


_planners: dict[str | Family, Callable[..., Any]] = {}
_formulas: dict[tuple[str, str], Callable[..., Any]] = {}
_in_progress: contextvars.ContextVar[tuple[Any, ...]] = contextvars.ContextVar(
    "formulas_in_progress", default=()
)


def plans(*rows: str | Family) -> Callable[[Function], Function]:
    """Declare a planner: it takes the op, the device, and those arguments that it can handle."""

    def declare(planner: Function) -> Function:
        _planners.update(dict.fromkeys(rows, planner))
        return planner

    return declare


def planner_for(
    op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Callable[..., Any]:
    planner = _planners.get(op.row.name) or _planners.get(op.row.family)
    if planner is None:
        raise NeedsHost
    if op.row.kind is not Kind.PRIMITIVE and not _accepts(planner, len(args), tuple(kwargs)):
        raise NeedsHost
    return planner


@functools.cache
def _accepts(planner: Callable[..., Any], count: int, keywords: tuple[str, ...]) -> bool:
    try:
        inspect.signature(planner).bind(*[None] * (count + 2), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


def kind_of(dtype: numpy.dtype[Any]) -> str:
    return "f" if dtype.kind == "V" else dtype.kind  # bfloat16


def formula(names: str, kinds: str = "f") -> Callable[[Function], Function]:
    """Declare how primitives follow from other rows, for a device that lacks their kernels."""

    def declare(function: Function) -> Function:
        _formulas.update({(name, kind): function for name in names.split() for kind in kinds})
        return function

    return declare


def by_formula(name: str, dtype: numpy.dtype[Any], *operands: Any, **parameters: Any) -> Any:
    _load_formulas(name.startswith("special."))
    function, pending = _formulas.get((name, kind_of(dtype))), _in_progress.get()
    # Some formulas are each other's inverse, for devices that have just one of the pair.
    if function is None or (name, dtype) in pending:
        raise NeedsHost
    token = _in_progress.set((*pending, (name, dtype)))
    try:
        return function(*operands, **parameters)
    finally:
        _in_progress.reset(token)


@functools.cache
def _load_formulas(is_special: bool) -> None:
    for family in ("special",) if is_special else ("bits", "complexes", "linalg", "reals"):
        importlib.import_module(f"{__package__}.formulas.{family}")
