"""Primitives written in other rows. `table/decompositions/` fills this one table.

A device runs a decomposition when it lacks the primitive's kernel. `jit` traces it, and fuses the
primitive if that ends in operations which its code generators know.
"""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy

from .. import lazy
from .specs import is_half, results_of

Function = TypeVar("Function", bound=Callable[..., Any])
DType = numpy.dtype[Any]


class DoesNotApply(Exception):
    """A decomposition cannot serve these operands."""


class Decomposition(NamedTuple):
    function: Callable[..., Any]
    kinds: str
    replaces_kernel: bool
    fuses: bool


TABLE: lazy.Registry[list[Decomposition]] = lazy.Registry()

_in_progress: contextvars.ContextVar[tuple[Any, ...]] = contextvars.ContextVar(
    "decompositions_in_progress", default=()
)


def decomposes(
    names: str, kinds: str = "f", *, replaces_kernel: bool = False, fuses: bool = True
) -> Callable[[Function], Function]:
    """Declare a formula for the rows of these names, on operands of these dtype kinds.

    Several for one row are tried in order. With `replaces_kernel`, no kernel is asked for.
    One that is less exact than the CPU's function has `fuses=False`, which keeps it from `jit`.
    """

    def declare(function: Function) -> Function:
        for name in names.split():
            TABLE.setdefault(name, []).append(
                Decomposition(function, kinds, replaces_kernel, fuses)
            )
        return function

    return declare


def kind_of(dtype: DType) -> str:
    return "f" if dtype.kind == "V" else dtype.kind  # bfloat16


@functools.cache
def _for(name: str, kind: str) -> list[Decomposition]:
    TABLE.load_source(name)
    return [found for found in TABLE.get(name, ()) if kind in found.kinds]


def replacement_for(name: str, dtype: DType) -> Callable[..., Any] | None:
    return next((x.function for x in _for(name, kind_of(dtype)) if x.replaces_kernel), None)


def may_fuse(name: str, dtype: DType) -> bool:
    return all(found.fuses for found in _for(name, kind_of(dtype)))


def decompose(name: str, dtype: DType, *operands: Any, **parameters: Any) -> Any:
    """The primitive's result, which may have yet to be cast and broadcast."""
    pending = _in_progress.get()
    # Some formulas are each other's inverse, for devices that have just one of the pair.
    if (name, dtype) not in pending:
        token = _in_progress.set((*pending, (name, dtype)))
        try:
            for found in _for(name, kind_of(dtype)):
                try:
                    return found.function(*operands, **parameters)
                except DoesNotApply:
                    continue
        finally:
            _in_progress.reset(token)
    raise DoesNotApply


def in_single(op: Any, formula: Callable[..., Any], /, *operands: Any, **parameters: Any) -> Any:
    """A formula for `op`, with half precision widened, and each result rounded once at the end."""
    narrow = [hasattr(x, "dtype") and is_half(x.dtype) for x in operands]
    if not any(narrow):
        return formula(*operands, **parameters)
    wide = [x.astype("f") if widens else x for x, widens in zip(operands, narrow, strict=True)]
    found = formula(*wide, **parameters)
    specs = results_of(op, *operands, **parameters)
    rounded = [
        x if x is None or x.dtype == spec.dtype else x.astype(spec.dtype)
        for x, spec in zip(found if type(found) is tuple else [found], specs, strict=True)
    ]
    return tuple(rounded) if type(found) is tuple else rounded[0]
