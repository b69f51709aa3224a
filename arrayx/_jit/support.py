"""The dtypes and operations that can be deferred. Each answer is worked out once."""

from __future__ import annotations

import functools
from typing import Any

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core._native import Op, registered_ops, ufunc
from arrayx_signatures.core.devices import backend_of
from arrayx_signatures.core.rows import Family, ax
from arrayx_signatures.core.specs import Spec, is_half, results_of

from .expressions import is_fusable
from .instructions import POSITIONS, DType

_launch = lazy.Module("arrayx_signatures.core.planning.launch")
DTYPES = frozenset(map(numpy.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()))
"""Those of every device."""


def is_deferrable(dtype: DType, device: str | None = None) -> bool:
    """With no device, whether it is on any."""
    if dtype in DTYPES:
        return True
    is_number = dtype.isnative and dtype.char != "V"
    return is_number and is_half(dtype) and (device is None or backend_of(device).compiles_halves)


@functools.lru_cache(maxsize=4096, typed=True)
def resolve(op: ufunc, *types: DType | str) -> tuple[DType, ...] | None:
    """A ufunc's loop. "int" and "float" stand for Python's numbers."""
    strong = [kind for kind in types if not isinstance(kind, str)]
    if op.nout > 1 or not all(map(is_deferrable, strong)):
        return None
    kinds = [{"int": int, "float": float}[x] if isinstance(x, str) else x for x in types]
    try:
        loop = op.resolve_dtypes((*kinds, None))
    except TypeError:
        return None
    # A comparison takes any Python integer. One that the other dtype cannot hold is declined later.
    loop = tuple(strong[0] if kind.hasobject and strong else kind for kind in loop)
    may_raise = op is ax.power and loop[0].kind == "i"
    return loop if all(map(is_deferrable, loop)) and not may_raise else None


@functools.cache
def casts(source: DType, target: DType) -> bool:
    return is_deferrable(target) and bool(numpy.can_cast(source, target, "same_kind"))


@functools.cache
def reduced_dtype(op: Op[..., Any], dtype: DType) -> DType:
    axes = {"axes": (0,)} if op.row.family is Family.REDUCTION else {"axis": 0}
    return results_of(op, Spec((1,), dtype), **axes, keepdims=False)[0].dtype


def _inputs(name: str, dtype: DType) -> tuple[DType, ...]:
    op = registered_ops().get(name)
    return (dtype,) * (3 if op is ax.prims.where else getattr(op, "nin", 1))


def needs_no_host(device: str, name: str, dtype: DType) -> bool:
    """Whether a device defers it. What cannot fuse would only cost it one more launch, to copy."""
    if not backend_of(device).task_elements:
        return False
    if name == ax.matmul.row.name:
        return _launch.stand_in(device, name, dtype) is not None
    return name not in POSITIONS and is_fusable(name, _inputs(name, dtype), dtype)
