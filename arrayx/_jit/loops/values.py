"""What the compiler knows of a Python value: its type, and the IR values that make it up."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy

from ..instructions import DType
from ._runtime import KINDS
from .ir import FLOAT, INT, Row, Value

Abstract = Any
"""An instance of one of this module's classes."""
Index = tuple[Value, ...]

PYTHONS = (bool, int, float, complex)
TAGS = {kind: tag for tag, kind in enumerate(KINDS)}
DTYPES = frozenset(map(numpy.dtype, KINDS))


class Unsupported(Exception):
    """The statement is left to Python. The message says why, for `explain`."""


class Complex(NamedTuple):
    real: Value
    imag: Value

    @property
    def dtype(self) -> DType:
        return numpy.dtype(f"c{2 * self.real.dtype.itemsize}")


Element = Value | Complex


def parts_of(element: Element) -> tuple[Value, ...]:
    return element if isinstance(element, Complex) else (element,)


def from_parts(parts: Any) -> Element:
    first, *others = parts
    return Complex(first, *others) if others else first


def real_dtype(dtype: DType) -> DType:
    return numpy.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def word_dtype(dtype: DType) -> DType:
    """What a real number travels as, to and from Python."""
    return FLOAT if dtype.kind in "fc" else dtype if dtype == numpy.uint64 else INT


@dataclass(frozen=True, eq=False)
class Number:
    """Python's or NumPy's. After `s = 0; s += a[i]` it is either, and `tag` says which.

    `element` holds it exactly, in a dtype that need not be its own.
    """

    element: Element
    kinds: tuple[type, ...]
    tag: Value

    @staticmethod
    def of(element: Element, kind: type | None = None) -> Number:
        kind = kind or element.dtype.type
        return Number(element, (kind,), parts_of(element)[0].owner.constant(TAGS[kind]))

    @property
    def known(self) -> Any:
        """The number itself, if it is a constant."""
        parts = [part.known for part in parts_of(self.element)]
        if len(self.kinds) > 1 or None in parts:
            return None
        return self.kinds[0](complex(*parts) if issubclass(self.kinds[0], _COMPLEX) else parts[0])

    @property
    def dtype(self) -> DType:
        """That of its last type, which is NumPy's if any is."""
        return numpy.dtype(self.kinds[-1])

    def has_only(self, dtype_kinds: str) -> bool:
        return all(numpy.dtype(kind).kind in dtype_kinds for kind in self.kinds)


_COMPLEX = (complex, numpy.complexfloating)


@dataclass(frozen=True, eq=False)
class Wrapped:
    """The low 64 bits of a Python integer, which are all of it if `conditions` hold.

    The check is put off, since a mask often follows and makes it needless.
    """

    bits: Value
    conditions: tuple[Value, ...]
    is_natural: bool = False
    """Whether the true number is known not to be negative."""


@dataclass(frozen=True, eq=False)
class Array:
    """A view of the memory of the object in `holder`. Offsets and strides count bytes."""

    dtype: DType
    base: Value
    offset: Value
    shape: Index
    strides: Index
    holder: Value
    is_whole: Value
    """Whether it is that object itself."""
    is_ours: Value
    """Whether Python would see arrayx's type, and not NumPy's."""
    origins: frozenset[int]
    """The inputs and allocations whose memory it may be."""
    order: tuple[int, ...]
    """The axes, from the longest step to the shortest."""
    rows: frozenset[Row] = frozenset()
    """Those of other views that it lies in."""
    is_read_only: bool = False
    """Though its owner is not."""

    def in_row(self, axis: int, position: Value) -> frozenset[Row]:
        return frozenset(
            [
                Row(
                    self.base,
                    self.offset,
                    self.shape,
                    self.strides,
                    self.dtype.itemsize,
                    axis,
                    position,
                )
            ]
        )

    def view(self, shape: Index, strides: Index, **changes: Any) -> Array:
        changes.setdefault("order", tuple(range(len(shape))))
        changes["is_whole"] = self.base.owner.truth(False)
        return replace(self, shape=shape, strides=strides, **changes)


@dataclass(eq=False)
class Read:
    """An array that an expression reads. It may be swapped for a copy, to avoid an overlap."""

    array: Array


@dataclass(eq=False)
class Expression:
    """An array that has yet to be computed, so that a statement can be one loop."""

    dtype: DType
    shape: Index
    element: Callable[[Index], Element]
    is_ours: Value
    aligned: tuple[Read, ...] = ()
    """What it reads at the index that it is asked for."""
    scattered: tuple[Read, ...] = ()
    """What it reads anywhere else."""
    order: tuple[int, ...] | None = None
    """How NumPy would lay it out; None if any order will do."""
    uses_index: bool = False
    """Whether it needs the index for more than its aligned reads."""
    may_fail: bool = False
    is_load: bool = False
    result: Array | None = None
    """Set once it has been computed."""


@dataclass(eq=False)
class Masked:
    """`whole[mask]`, kept at full size so that `z[m] = z[m] * c[m]` is one loop."""

    whole: Expression
    mask: Array | Expression
    result: Array | None = None


@dataclass(frozen=True, eq=False)
class Sequence:
    """A tuple, or a list that nothing changes."""

    items: tuple[Abstract, ...]
    kind: type = tuple


@dataclass(frozen=True, eq=False)
class Constant:
    """None, a string, a dtype, a module, a library's function, or a number too large for words."""

    value: Any


@dataclass(eq=False)
class Object:
    """Anything else that was there at entry. Its type is that of `sample`."""

    holder: int
    sample: Any


@dataclass(frozen=True, eq=False)
class Method:
    receiver: Abstract
    function: Object | str
    """A Python function, or the name of a built-in method."""


@dataclass(frozen=True, eq=False)
class Call:
    """`function(*items)`, for a range, a slice, or what a `for` steps through."""

    function: Callable[..., Any]
    items: tuple[Abstract, ...]


@dataclass(frozen=True, eq=False)
class Record(Call):
    """A new dictionary with strings for keys, which nothing changes."""

    keys: tuple[str, ...] = ()

    @staticmethod
    def of(entries: dict[str, Abstract]) -> Record:
        keys = tuple(entries)
        return Record(
            lambda *items: dict(zip(keys, items, strict=True)), tuple(entries.values()), keys
        )


def is_mutable(value: Abstract) -> bool:
    """Whether it matters which object it is. Each handover would make it anew."""
    return isinstance(value, Record) or (isinstance(value, Sequence) and value.kind is list)


@dataclass(frozen=True, eq=False)
class Mixed:
    """One of several values that have nothing in common. `tag` is its position."""

    options: tuple[Abstract, ...]
    tag: Value = field(repr=False)


ABSENT = Constant(object())
"""For a variable that compiled code has not set."""
NONE = Constant(None)
ARRAYS = (Array, Expression, Masked)


def mapped(value: Abstract, change: Callable[[Any], Any]) -> Abstract:
    """It with `change` applied to each of its IR values."""
    match value:
        case Number():
            element = from_parts(map(change, parts_of(value.element)))
            return Number(element, value.kinds, change(value.tag))
        case Array():
            names = "base", "offset", "holder", "is_whole", "is_ours"
            fields = {name: change(getattr(value, name)) for name in names}
            shape, strides = (tuple(map(change, x)) for x in (value.shape, value.strides))
            return replace(value, shape=shape, strides=strides, **fields)
        case Sequence() | Call():
            items = tuple(mapped(item, change) for item in value.items)
            return value if items == value.items else replace(value, items=items)
        case Method():
            return Method(mapped(value.receiver, change), value.function)
        case Mixed():
            return Mixed(tuple(mapped(x, change) for x in value.options), change(value.tag))
    return value


def mutables_in(value: Abstract) -> list[Abstract]:
    items = getattr(value, "options", value.items if isinstance(value, Sequence | Call) else ())
    return [value] * is_mutable(value) + [x for item in items for x in mutables_in(item)]


def leaves_of(value: Abstract) -> list[Abstract]:
    match value:
        case Sequence(items) | Call(_, items) | Mixed(items):
            return [leaf for item in items for leaf in leaves_of(item)]
        case Method(receiver):
            return leaves_of(receiver)
    return [value]


def arrays_in(value: Abstract) -> list[Array]:
    return [leaf for leaf in leaves_of(value) if isinstance(leaf, Array)]


def size_of(value: Array | Expression) -> Value:
    one: Value = value.is_ours.owner.constant(1)
    return functools.reduce(Value.__mul__, value.shape, one)


def dense_strides(shape: Index, itemsize: Value, order: tuple[int, ...]) -> Index:
    strides, stride = list(shape), itemsize
    for axis in reversed(order):
        strides[axis], stride = stride, stride * shape[axis]
    return tuple(strides)


def describe(value: Abstract) -> str:
    """Its type, as a message would name it."""
    match value:
        case Number():
            return " or ".join(kind.__name__ for kind in value.kinds)
        case Array() | Expression() | Masked():
            return "an array"
        case Constant(sample) | Object(_, sample):
            dtype = f" of {sample.dtype}" if hasattr(type(sample), "strides") else ""
            return type(sample).__name__ + dtype
        case Sequence():
            return value.kind.__name__
        case Call():
            return "dict" if isinstance(value, Record) else value.function.__name__
        case Mixed():
            return " or ".join(describe(x) for x in value.options if x is not ABSENT)
    return "int" if type(value) is Wrapped else "a method"


def converted(element: Element, dtype: DType) -> Element:
    """As `astype` gives it."""
    if dtype.kind == "b" and isinstance(element, Complex):
        return element.real.cast(dtype) | element.imag.cast(dtype)
    real, *imag = [part.cast(real_dtype(dtype)) for part in parts_of(element)]
    return Complex(real, imag[0] if imag else real.like(0)) if dtype.kind == "c" else real
