"""The registry of planners."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy

from .._native import Op
from ..decompositions import DoesNotApply, decompose
from ..devices import backend_of, find_kernel
from ..rows import Family, Kind

Function = TypeVar("Function", bound=Callable[..., Any])


class NeedsHost(Exception):
    """The device cannot compute this call."""

    def __init__(self, *, is_rare: bool = False) -> None:
        self.is_rare = is_rare
        """It has a kernel, but the input is empty or faulty, and NumPy is to say what happens."""


_planners: dict[str | Family, Callable[..., Any]] = {}
_required_kernels: dict[str | Family, str] = {}


def plans(*rows: str | Family, kernel: str = "") -> Callable[[Function], Function]:
    """Declare a planner: it takes the op, the device, and those arguments that it can handle.

    With `kernel`, it is skipped unless the device has that kernel for the first operand's dtype.
    """

    def declare(planner: Function) -> Function:
        _planners.update(dict.fromkeys(rows, planner))
        _required_kernels.update(dict.fromkeys(rows, kernel))
        return planner

    return declare


def required_kernel(op: Op[..., Any]) -> str:
    """The `kernel` that the op's planner was declared with, or an empty string."""
    return _required_kernels.get(op.row.name, "")


def planner_for(
    op: Op[..., Any], device: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Callable[..., Any]:
    planner = _planners.get(op.row.name) or _planners.get(op.row.family)
    if planner is None:
        raise NeedsHost
    kernel = required_kernel(op)
    if kernel and not find_kernel(backend_of(device), device, kernel, args[0].dtype):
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


def by_decomposition(name: str, dtype: numpy.dtype[Any], *operands: Any, **parameters: Any) -> Any:
    try:
        return decompose(name, dtype, *operands, **parameters)
    except DoesNotApply:
        raise NeedsHost from None
