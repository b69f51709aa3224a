# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from collections.abc import Sequence
from typing import Any

from .hints import Array, ArrayLike, Axes, DTypeLike, File, Out, Result, Shape

class NdarrayMethods:
    def __add__(self, other: ArrayLike, /) -> Array: ...
    def __radd__(self, other: ArrayLike, /) -> Array: ...
    def __iadd__(self, other: ArrayLike, /) -> Array: ...
    def __sub__(self, other: ArrayLike, /) -> Array: ...
    def __rsub__(self, other: ArrayLike, /) -> Array: ...
    def __isub__(self, other: ArrayLike, /) -> Array: ...
    def __mul__(self, other: ArrayLike, /) -> Array: ...
    def __rmul__(self, other: ArrayLike, /) -> Array: ...
    def __imul__(self, other: ArrayLike, /) -> Array: ...
    def __truediv__(self, other: ArrayLike, /) -> Array: ...
    def __rtruediv__(self, other: ArrayLike, /) -> Array: ...
    def __itruediv__(self, other: ArrayLike, /) -> Array: ...
    def __floordiv__(self, other: ArrayLike, /) -> Array: ...
    def __rfloordiv__(self, other: ArrayLike, /) -> Array: ...
    def __ifloordiv__(self, other: ArrayLike, /) -> Array: ...
    def __mod__(self, other: ArrayLike, /) -> Array: ...
    def __rmod__(self, other: ArrayLike, /) -> Array: ...
    def __imod__(self, other: ArrayLike, /) -> Array: ...
    def __divmod__(self, other: ArrayLike, /) -> tuple[Array, Array]: ...
    def __rdivmod__(self, other: ArrayLike, /) -> tuple[Array, Array]: ...
    def __pow__(self, other: ArrayLike, /) -> Array: ...
    def __rpow__(self, other: ArrayLike, /) -> Array: ...
    def __ipow__(self, other: ArrayLike, /) -> Array: ...
    def __neg__(self) -> Array: ...
    def __pos__(self) -> Array: ...
    def __abs__(self) -> Array: ...
    def take(self, indices: ArrayLike, axis: int | None=..., out: Array | None=..., mode: str=...) -> Result:
        """The elements at `indices` along an axis."""
    def choose(self, choices: Any, out: Array | None=..., mode: str=...) -> Result:
        """At each position, the element of the choice that `a` numbers."""
    def put(self, ind: ArrayLike, v: ArrayLike, mode: str=...) -> None:
        """Set the elements at flat indices."""
    def nonzero(self) -> tuple[Array, ...]:
        """The indices of the non-zero elements, one array for each axis."""
    def repeat(self, repeats: ArrayLike, axis: int | None=...) -> Array:
        """Each element repeated in place."""
    def __eq__(self, other: Any, /) -> Array: ...  # type: ignore[override]
    def __ne__(self, other: Any, /) -> Array: ...  # type: ignore[override]
    def __lt__(self, other: Any, /) -> Array: ...
    def __le__(self, other: Any, /) -> Array: ...
    def __gt__(self, other: Any, /) -> Array: ...
    def __ge__(self, other: Any, /) -> Array: ...
    def __and__(self, other: ArrayLike, /) -> Array: ...
    def __rand__(self, other: ArrayLike, /) -> Array: ...
    def __iand__(self, other: ArrayLike, /) -> Array: ...
    def __or__(self, other: ArrayLike, /) -> Array: ...
    def __ror__(self, other: ArrayLike, /) -> Array: ...
    def __ior__(self, other: ArrayLike, /) -> Array: ...
    def __xor__(self, other: ArrayLike, /) -> Array: ...
    def __rxor__(self, other: ArrayLike, /) -> Array: ...
    def __ixor__(self, other: ArrayLike, /) -> Array: ...
    def __invert__(self) -> Array: ...
    def __lshift__(self, other: ArrayLike, /) -> Array: ...
    def __rlshift__(self, other: ArrayLike, /) -> Array: ...
    def __ilshift__(self, other: ArrayLike, /) -> Array: ...
    def __rshift__(self, other: ArrayLike, /) -> Array: ...
    def __rrshift__(self, other: ArrayLike, /) -> Array: ...
    def __irshift__(self, other: ArrayLike, /) -> Array: ...
    def reshape(self, /, *shape: Shape, order: str=..., copy: bool | None=...) -> Array:
        """The elements in another shape; a view where the strides allow."""
    def transpose(self, /, *axes: Shape | None) -> Array:
        """A view with the axes reordered; reversed by default."""
    def flatten(self, /, order: str=...) -> Array:
        """A copy of the elements as a vector."""
    def copy(self, /, order: str=...) -> Array:
        """An array with the same elements in memory of its own."""
    def astype(self, /, dtype: DTypeLike, order: str=..., casting: Any=..., subok: bool=..., copy: bool=...) -> Array:
        """The elements converted to another dtype."""
    def to_device(self, device: str, /, *, stream: None=...) -> Array:
        """The array on another device; itself if it is there already."""
    def conjugate(self, /) -> Array:
        """The complex conjugate; a real array itself."""
    def conj(self, /) -> Array:
        """The same as `conjugate`."""
    def clip(self, /, min: ArrayLike | None=..., max: ArrayLike | None=..., out: Array | None=..., **kwargs: Any) -> Result:
        """The values limited to an interval."""
    def compress(self, /, condition: ArrayLike, axis: int | None=..., out: Array | None=...) -> Array:
        """The slices along an axis for which `condition` holds."""
    def fill(self, /, value: Any) -> None:
        """Set every element to one value."""
    def sort(self, /, axis: int=..., kind: str | None=..., order: str | Sequence[str] | None=..., *, stable: bool | None=..., descending: bool | None=...) -> None:
        """Sort in place."""
    def partition(self, kth: ArrayLike, /, axis: int=..., kind: str=..., order: str | Sequence[str] | None=..., descending: bool | None=...) -> None:
        """Put the `kth` element in its sorted place, with the smaller ones before it."""
    def view(self, /, *args: Any, **kwargs: Any) -> Any:
        """The same memory, read as another `dtype` or through another array `type`."""
    def byteswap(self, /, inplace: bool=...) -> Array:
        """The elements with their bytes reversed."""
    def getfield(self, /, dtype: DTypeLike, offset: int=...) -> Array:
        """A view of the bytes at an offset within each element."""
    def setfield(self, val: ArrayLike, /, dtype: DTypeLike, offset: int=...) -> None:
        """Set the bytes at an offset within each element."""
    def setflags(self, /, write: bool | None=..., align: bool | None=..., uic: bool | None=...) -> None:
        """Change whether the array may be written, or counts as aligned."""
    def item(self, /, *index: int | tuple[int, ...]) -> Any:
        """One element as a Python scalar."""
    def tolist(self, /) -> Any:
        """The elements as nested lists of Python scalars."""
    def tobytes(self, /, order: str=...) -> bytes:
        """The raw bytes of the elements."""
    def tofile(self, fid: File, /, sep: str=..., format: str=...) -> None:
        """Write the raw bytes, or the elements as separated text, to a file."""
    def dump(self, /, file: File) -> None:
        """Pickle the elements to a file, as a NumPy array."""
    def dumps(self, /) -> bytes:
        """The pickle of the elements, as a NumPy array."""
    def mean(self, axis: Axes | None=..., dtype: DTypeLike | None=..., out: Array | None=..., keepdims: bool=..., *, where: ArrayLike=...) -> Result:
        """The arithmetic mean."""
    def var(self, axis: Axes | None=..., dtype: DTypeLike | None=..., out: Array | None=..., ddof: float=..., keepdims: bool=..., *, where: ArrayLike=..., mean: ArrayLike=..., correction: float=...) -> Result:
        """The variance, with divisor N - `ddof`."""
    def std(self, axis: Axes | None=..., dtype: DTypeLike | None=..., out: Array | None=..., ddof: float=..., keepdims: bool=..., *, where: ArrayLike=..., mean: ArrayLike=..., correction: float=...) -> Result:
        """The standard deviation, with divisor N - `ddof`."""
    def round(self, decimals: int=..., out: Array | None=...) -> Result:
        """The values rounded to some decimals, halves to even."""
    def __matmul__(self, other: ArrayLike, /) -> Array: ...
    def __rmatmul__(self, other: ArrayLike, /) -> Array: ...
    def __imatmul__(self, other: ArrayLike, /) -> Array: ...
    def dot(self, b: ArrayLike, out: Array | None=...) -> Result:
        """The sum of products over the last axis of `a` and the second last of `b`."""
    def sum(self, axis: Axes | None=..., dtype: DTypeLike | None=..., out: Array | None=..., keepdims: bool=..., initial: ArrayLike=..., where: ArrayLike=...) -> Result:
        """The sum of the elements."""
    def prod(self, axis: Axes | None=..., dtype: DTypeLike | None=..., out: Array | None=..., keepdims: bool=..., initial: ArrayLike=..., where: ArrayLike=...) -> Result:
        """The product of the elements."""
    def max(self, axis: Axes | None=..., out: Array | None=..., keepdims: bool=..., initial: ArrayLike=..., where: ArrayLike=...) -> Result:
        """The largest element; NaN if there is one."""
    def min(self, axis: Axes | None=..., out: Array | None=..., keepdims: bool=..., initial: ArrayLike=..., where: ArrayLike=...) -> Result:
        """The smallest element; NaN if there is one."""
    def all(self, axis: Axes | None=..., out: Array | None=..., keepdims: bool=..., *, where: ArrayLike=...) -> Result:
        """Whether every element is true."""
    def any(self, axis: Axes | None=..., out: Array | None=..., keepdims: bool=..., *, where: ArrayLike=...) -> Result:
        """Whether some element is true."""
    def argmax(self, axis: int | None=..., out: Array | None=..., *, keepdims: bool=...) -> Result:
        """The index of the first largest element."""
    def argmin(self, axis: int | None=..., out: Array | None=..., *, keepdims: bool=...) -> Result:
        """The index of the first smallest element."""
    def trace(self, offset: int=..., axis1: int=..., axis2: int=..., dtype: DTypeLike | None=..., out: Array | None=...) -> Result:
        """The sum of a diagonal."""
    def cumsum(self, axis: int | None=..., dtype: DTypeLike | None=..., out: Array | None=...) -> Array:
        """Running sums."""
    def cumprod(self, axis: int | None=..., dtype: DTypeLike | None=..., out: Array | None=...) -> Array:
        """Running products."""
    def ravel(self, order: str=...) -> Array:
        """The elements of `a` as a contiguous vector."""
    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """A view with two axes exchanged."""
    def squeeze(self, axis: Axes | None=...) -> Array:
        """A view without axes of length 1."""
    def diagonal(self, offset: int=..., axis1: int=..., axis2: int=...) -> Array:
        """A read-only view of a diagonal, which becomes the last axis."""
    def argsort(self, axis: int | None=..., kind: str | None=..., order: str | Sequence[str] | None=..., *, stable: bool | None=..., descending: bool | None=...) -> Array:
        """The indices that put `a` in order."""
    def argpartition(self, kth: ArrayLike, axis: int | None=..., kind: str=..., order: str | Sequence[str] | None=..., descending: bool | None=...) -> Array:
        """The indices that partition `a`."""
    def searchsorted(self, v: ArrayLike, side: str=..., sorter: ArrayLike | None=...) -> Result:
        """Where values would go to keep a sorted vector in order."""

class UfuncMethods:
    def reduce(self, array: ArrayLike, /, axis: Axes | None=..., dtype: DTypeLike | None=..., out: Out=..., **options: Any) -> Result:
        """Combine the elements along some axes into one."""
    def accumulate(self, array: ArrayLike, /, axis: int=..., dtype: DTypeLike | None=..., out: Out=...) -> Array:
        """Combine the elements along an axis, keeping every partial result."""
    def reduceat(self, array: ArrayLike, /, indices: ArrayLike, axis: int=..., dtype: DTypeLike | None=..., out: Out=...) -> Array:
        """Reduce each of the segments that start at `indices`."""
    def outer(self, a: ArrayLike, b: ArrayLike, /, **options: Any) -> Result:
        """Apply the ufunc to every pair of an element of `a` and one of `b`."""
    def at(self, a: Array, indices: Any, b: ArrayLike | None=..., /) -> None:
        """Apply the ufunc in place at `indices`, once for each time that an index occurs."""
