"""Methods of `ndarray` that are not simply a function with the array as first argument."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from ..core import _native
from ..core.devices import resolve_device
from ..core.hints import Array, ArrayLike, DTypeLike, File, Result, Shape
from ..core.rows import Namespace, Reads, ax
from .helpers import direction

rows = Namespace("ndarray.", numpy.ndarray, owner=_native.ndarray)


@rows.composite(fuses=True, view_of="a")
def reshape(a: Array, /, *shape: Shape, order: str = "C", copy: bool | None = None) -> Array:
    """The elements in another shape; a view where the strides allow."""
    lengths: Any = shape[0] if len(shape) == 1 else shape
    return ax.reshape(a, lengths, order=order, copy=copy)


@rows.composite(fuses=True, view_of="a")
def transpose(a: Array, /, *axes: Shape | None) -> Array:
    """A view with the axes reordered; reversed by default."""
    order: Any = axes[0] if len(axes) == 1 else axes or None
    return ax.transpose(a, order)


@rows.composite(fuses=True)
def flatten(a: Array, /, order: str = "C") -> Array:
    """A copy of the elements as a vector."""
    return ax.copy(ax.ravel(a, order))


@rows.composite(fuses=True)
def copy(a: Array, /, order: str = "C") -> Array:
    """An array with the same elements in memory of its own."""
    result = ax.copy(a, order)
    return result[()] if type(a) is _native.Scalar else result


@rows.composite(fuses=True, view_of="a")
def astype(
    a: Array,
    /,
    dtype: DTypeLike,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Array:
    """The elements converted to another dtype."""
    if not numpy.can_cast(a.dtype, dtype, casting):
        raise TypeError(f"astype cannot cast {a.dtype} to {numpy.dtype(dtype)} by rule {casting!r}")
    result = ax.astype(a, dtype, copy=copy)
    return result if order == "K" else ax.asarray(result, order=order)


@rows.composite(reference=None)
def to_device(a: Array, device: str, /, *, stream: None = None) -> Array:
    """The array on another device; itself if it is there already."""
    if stream is not None:
        raise ValueError("The stream argument in to_device() is not supported")
    device = resolve_device(device)
    if device == a.device:
        return a
    return ax.asarray(ax.transfer(a, device_name=device))


@rows.composite(keeps="real", fuses=True, view_of="a")
def conjugate(a: Array, /) -> Array:
    """The complex conjugate; a real array itself."""
    return ax.conjugate(a) if a.dtype.kind == "c" else a


@rows.composite(keeps="real", fuses=True, view_of="a")
def conj(a: Array, /) -> Array:
    """The same as `conjugate`."""
    return conjugate(a)


@rows.composite(fuses=True, masks_out=True)
def clip(
    a: Array,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: Array | None = None,
    **kwargs: Any,
) -> Result:
    """The values limited to an interval."""
    return ax.clip(a, min, max, out, **kwargs)


@rows.composite()
def compress(
    a: Array, /, condition: ArrayLike, axis: int | None = None, out: Array | None = None
) -> Array:
    """The slices along an axis for which `condition` holds."""
    return ax.compress(condition, a, axis, out)


@rows.composite(fuses=True, writes="a")
def fill(a: Array, /, value: Any) -> None:
    """Set every element to one value."""
    if numpy.ndim(value) != 0:
        raise ValueError("fill takes a single value, not a sequence")
    a[...] = value


@rows.composite(writes="a")
def sort(
    a: Array,
    /,
    axis: int = -1,
    kind: str | None = None,
    order: str | Sequence[str] | None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> None:
    """Sort in place."""
    a[...] = ax.sort(a, axis, kind, order, stable=stable, **direction(descending))


@rows.composite(writes="a")
def partition(
    a: Array,
    kth: ArrayLike,
    /,
    axis: int = -1,
    kind: str = "introselect",
    order: str | Sequence[str] | None = None,
    descending: bool | None = None,
) -> None:
    """Put the `kth` element in its sorted place, with the smaller ones before it."""
    a[...] = ax.partition(a, kth, axis, kind, order, **direction(descending))


@rows.composite(view_of="a")
def view(a: Array, /, *args: Any, **kwargs: Any) -> Any:
    """The same memory, read as another `dtype` or through another array `type`."""
    named = {name: _native.to_numpy(value) for name, value in kwargs.items()}
    a = ax.asarray(a)
    layout = _native.layout_of(a).view(*_native.to_numpy(args), **named)
    if type(layout) is not numpy.ndarray:
        return numpy.asarray(a, copy=False).view(*args, **kwargs)
    return _native.view_of(a, layout)


@rows.routine(writes="a", writes_if=lambda given: given.get("inplace"))
def byteswap(a: Array, /, inplace: bool = False) -> Array:
    """The elements with their bytes reversed."""


@rows.host(view_of="a")
def getfield(a: Array, /, dtype: DTypeLike, offset: int = 0) -> Array:
    """A view of the bytes at an offset within each element."""


@rows.host(writes="a")
def setfield(a: Array, val: ArrayLike, /, dtype: DTypeLike, offset: int = 0) -> None:
    """Set the bytes at an offset within each element."""


@rows.host(reads=Reads.LAYOUT)
def setflags(
    a: Array, /, write: bool | None = None, align: bool | None = None, uic: bool | None = None
) -> None:
    """Change whether the array may be written, or counts as aligned."""


@rows.host(returns_arrays=False)
def item(a: Array, /, *index: int | tuple[int, ...]) -> Any:
    """One element as a Python scalar."""


@rows.host(returns_arrays=False)
def tolist(a: Array, /) -> Any:
    """The elements as nested lists of Python scalars."""


@rows.host()
def tobytes(a: Array, /, order: str = "C") -> bytes:
    """The raw bytes of the elements."""


@rows.host()
def tostring(a: Array, /, order: str = "C") -> bytes:
    """The deprecated name of `tobytes`, until NumPy 2.3."""


@rows.host()
def tofile(a: Array, fid: File, /, sep: str = "", format: str = "%s") -> None:
    """Write the raw bytes, or the elements as separated text, to a file."""


@rows.host()
def dump(a: Array, /, file: File) -> None:
    """Pickle the elements to a file, as a NumPy array."""


@rows.host()
def dumps(a: Array, /) -> bytes:
    """The pickle of the elements, as a NumPy array."""
