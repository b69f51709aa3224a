"""What the interpolants share."""

from __future__ import annotations

import copy
from typing import Any

import numpy

import arrayx as ax
from arrayx_grad.scipy_rules.constants import StandIn, plain
from arrayx_signatures import lazy
from arrayx_signatures.core.refusals import public_name, refused_by

from ..twins import NoRule

_sparse = lazy.Module("arrayx.scipy.sparse")
_OPTIONS = "axis bounds_error extrapolate k method".split()
_ASSIGNABLE = "bounds_error c extrapolate fill_value values".split()


class Interpolant(StandIn):
    """SciPy's object, and those of its attributes that may be tracked."""

    _scipys: Any

    def __init__(self, scipys: Any, **attributes: Any) -> None:
        vars(self).update(attributes, _scipys=scipys)

    def _plain(self) -> Any:
        return self._scipys

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._scipys)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_scipys":
            raise AttributeError(name)
        value = getattr(self._scipys, name)
        if name not in _OPTIONS:
            raise refused_by(f"{public_name(type(self._scipys))}.{name}")
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _ASSIGNABLE:
            self._scipys = copy.deepcopy(self._scipys)  # a copy of the stand-in may share it
            setattr(self._scipys, name, plain(value))
        elif not name.startswith("_") and hasattr(self._scipys, name):
            raise refused_by(f"assigning to {public_name(type(self._scipys))}.{name}")
        vars(self)[name] = value


def require_kind(scipys: Any, kind: type) -> None:
    """Refuse another class that shares a method, and a subclass that changes how it works."""
    added = (base for base in type(scipys).__mro__ if not base.__module__.startswith("scipy."))
    names = (name for base in added for name in vars(base) if not name.endswith("__"))
    changes_it = any(name.startswith("_") and hasattr(kind, name) for name in names)
    if changes_it or not isinstance(scipys, kind):
        raise NoRule(f"a {type(scipys).__name__}")


def shared(c: Any, like: Any) -> Any:
    """Coefficients that are a view of the caller's if SciPy's are, so that both see a write."""
    return ax.ascontiguousarray(c, like.dtype)


def double(x: Any) -> Any:
    """A copy in the precision that SciPy interpolates in."""
    x = ax.asarray(x)
    return x.astype(complex if x.dtype.kind == "c" else float)


def against(x: Any, values: Any, axes: int = 1) -> Any:
    """`x`, ready to broadcast against the axes of `values` that follow its first few."""
    return x if values.ndim <= axes else ax.reshape(x, numpy.shape(x) + (1,) * (values.ndim - axes))


def in_place_of(axis: int, values: Any, x: Any) -> Any:
    """Move the leading axes of `values`, which are those of the points `x`, to `axis`."""
    if axis:
        values = ax.moveaxis(values, range(x.ndim), range(axis, axis + x.ndim))
    return ax.asarray(values)


def interval_of(x: Any, ends: Any) -> Any:
    """Which of the intervals between `ends` each point is in. The outer two have no limit."""
    first, last = int(ends.searchsorted(ends[0], "right")), int(ends.searchsorted(ends[-1]))
    return ends[first:last].searchsorted(x, "right") + (first - 1)


def clamped(x: Any, first: Any, last: Any) -> Any:
    """Unlike `clip`, it leaves a point that is at an end all of its own derivative."""
    return ax.where(x < first, first, ax.where(x > last, last, x))


def wrapped(x: Any, first: Any, last: Any) -> Any:
    return first + (x - first) % (last - first)


def only_between(first: Any, last: Any, x: Any, values: Any) -> Any:
    """NaN, for the points that are outside."""
    return ax.where(against((first <= x) & (x <= last), values, x.ndim), values, numpy.nan)


def solve(rows: Any, columns: Any, entries: Any, right: Any) -> Any:
    """The solution of a sparse system, for each index into the trailing axes of `right`."""
    size = len(right)
    places = tuple(numpy.ravel(each) for each in numpy.broadcast_arrays(rows, columns))
    matrix = _sparse.coo_array((entries.ravel().astype(right.dtype), places), shape=(size, size))
    return _sparse.linalg.spsolve(matrix.tocsc(), right.reshape(size, -1)).reshape(right.shape)


def end_conditions(bc_type: Any) -> list[Any]:
    """One for each end, with a derivative's order and value in place of a name for them."""
    named = {"clamped": (1, 0.0), "natural": (2, 0.0)}
    ends = [bc_type] * 2 if bc_type is None or isinstance(bc_type, str) else bc_type
    return [named.get(end, end) if isinstance(end, str) else end for end in ends]
