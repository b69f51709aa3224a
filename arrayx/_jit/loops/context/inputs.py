"""What compiled code reads at every entry, and what it checks of that.

The first variant of a region takes shapes and whole numbers for constants, which settles most of
its checks. Later ones keep only those that are small and have not been seen to change.
"""

from __future__ import annotations

import operator
import types
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy

from arrayx_signatures.core._native import Op, carries_derivative, ndarray
from arrayx_signatures.core.rewriting.callees import is_followed

from .. import _runtime as runtime
from ..builder import Builder
from ..ir import FLOAT, INT, LONGEST, POINTER, UINT, Value, limits
from ..values import (
    ABSENT,
    TAGS,
    Abstract,
    Array,
    Call,
    Constant,
    Method,
    Number,
    Object,
    Sequence,
    Unsupported,
    dense_strides,
    from_parts,
    real_dtype,
    word_dtype,
)
from .storage import storage_of_kinds

Reader = Callable[[Any, Any], Any]

SMALL = 8
LONGEST_TUPLE = 32
_SAME = (types.NoneType, types.EllipsisType, types.ModuleType, type, numpy.ufunc, Op)
_FUNCTIONS = (types.BuiltinFunctionType, type(numpy.sum), types.FunctionType)
_FREE_NAMES = operator.attrgetter("__code__.co_freevars")
_EQUAL = (str, frozenset, numpy.dtype)


def itself(owner: Any, key: Any) -> Any:
    return key


def apply(owner: Any, function: Callable[[Any], Any]) -> Any:
    return function(owner)


@dataclass
class History:
    """What a region's earlier variants were made for, by each input's path."""

    seen: dict[Hashable, Any] = field(default_factory=dict)
    varying: set[Hashable] = field(default_factory=set)
    has_varied: bool = False

    def is_one_of_few(self, path: Hashable, text: str) -> bool:
        """As the name of a method is, and a label is not."""
        self.seen.setdefault((path, str), set()).add(text)
        return len(self.seen[path, str]) <= 3

    def is_fixed(self, path: Hashable, value: Any) -> bool:
        """Whether to compile for this very value."""
        if self.seen.setdefault(path, value) != value:
            self.varying.add(path)
        is_small = type(value) is not int or abs(value) <= SMALL
        return path not in self.varying and (is_small or not self.has_varied)


class Inputs:
    def __init__(self, builder: Builder, roots: tuple[Any, ...], history: History) -> None:
        self.builder, self.history = builder, history
        self.samples: list[Any] = [roots]
        """By holder: what it has now."""
        self.steps: list[runtime.Input] = []
        self.words = int(runtime.FIRST_FREE_WORD)
        self.arrays: list[int] = []
        self.overlaps: set[tuple[int, int]] = set()
        self.objects: list[int] = []
        self.fixed: dict[Hashable, Hashable] = {}
        """The path of each number that was taken for a constant, by where it was read."""
        self.loaded: dict[tuple[int, Reader, Any], Abstract] = {}
        self.holders: dict[Hashable, int] = {}
        """Of what each place had at entry."""
        self.tracked: set[int] = set()
        """The holders of the arrays, numbers and lists that carry derivatives."""
        self.number_forms: dict[runtime.NumberForm, int] = {}
        """The holder of the number that each is for, or of its list."""
        self.bases: dict[Value, int] = {}
        """The holder of each array's address."""
        self._paths: list[Hashable] = [()]
        self._by_identity: dict[int, tuple[int, Abstract]] = {}

    def new_holder(self, sample: Any = None, path: Hashable = None) -> int:
        self.samples.append(sample)
        self._paths.append(path)
        return len(self.samples) - 1

    def new_words(self, count: int) -> int:
        self.words += count
        return self.words - count

    def word(self, position: int, dtype: numpy.dtype[Any] = INT) -> Value:
        return self.builder.emit("word", dtype=dtype, detail=position)

    def forget_samples(self) -> None:
        """Exits keep abstract values, which must not keep the user's objects alive."""
        for value in self.loaded.values():
            if isinstance(value, Object):
                value.sample = None
        self.samples.clear()

    def is_writable(self, holder: int) -> bool:
        return runtime.may_be_written(runtime.usable_layout(self.samples[holder]))

    def holder_of(self, value: Object | Constant) -> int:
        return value.holder if isinstance(value, Object) else self._by_identity[id(value.value)][0]

    def load(
        self, source: int, read: Reader, key: Any, may_fix: bool = True, also: type | None = None
    ) -> Abstract:
        """What `read` finds in the object of a holder. A number may `also` be of another type."""
        if (place := (source, read, key)) not in self.loaded:
            sample = runtime.plain_number(found := read(self.samples[source], key))
            if sample is runtime.COMPUTED:
                raise Unsupported(f"the attribute {key} is computed by code that is not compiled")
            holder = self.new_holder(sample, path := (self._paths[source], read, key))

            self.holders[place] = holder
            is_tracked = type(found) is not type(sample) and carries_derivative(found)
            if is_tracked:
                self.tracked.add(holder)

            def expect(form: runtime.Form) -> None:
                self.steps.append(runtime.Input(read, source, key, holder, form))

            with self.builder.elsewhere(self.builder.prologue):
                if type(sample) not in TAGS:
                    self.loaded[place] = self._other(holder, expect, may_fix)
                elif (
                    may_fix and type(sample) in (bool, int) and self.history.is_fixed(path, sample)
                ):
                    expect(runtime.Same(sample, True))
                    self.loaded[place], self.fixed[place] = constant(self.builder, sample), path
                else:
                    self.loaded[place] = self._number(holder, also, is_tracked and may_fix, expect)
        return self.loaded[place]

    def hook(self) -> Object:
        """The lambda that has the region's cells and globals."""
        if (place := (0, operator.getitem, 0)) not in self.loaded:
            holder = self.new_holder(self.samples[0][0], place)
            self.steps.append(runtime.Input(operator.getitem, 0, 0, holder, runtime.Form()))
            self.loaded[place] = Object(holder, self.samples[holder])
            # A stand-in's lambda may have other cells than the real frame's.
            self.require(holder, apply, _FREE_NAMES)
        return self.loaded[place]  # type: ignore[no-any-return]

    def require(self, source: int, read: Reader, key: Any) -> Any:
        """What `read` finds, which must be the same at every entry."""
        if (place := (source, read, key)) not in self.loaded:
            sample = self.loaded[place] = read(self.samples[source], key)
            form = runtime.Same(sample, type(sample) in (int, str, tuple))
            self.steps.append(runtime.Input(read, source, key, self.new_holder(), form))
        return self.loaded[place]

    def _number(
        self, holder: int, also: type | None, must_be_tracked: bool, expect: Callable[..., None]
    ) -> Abstract:
        sample = self.samples[holder]
        if type(sample) is int and not limits(INT)[0] <= sample <= limits(UINT)[1]:
            expect(runtime.Same(sample, True))
            return Constant(sample)
        kinds = {type(sample)} | ({also} if also in TAGS else set())
        is_huge = type(sample) is int and sample > limits(INT)[1]
        form, number = self.number_form(kinds, UINT if is_huge else storage_of_kinds(kinds), holder)
        form.needs_derivative = must_be_tracked
        expect(form)
        return number()

    def number_form(
        self, kinds: set[Any], storage: numpy.dtype[Any], holder: int = 0
    ) -> tuple[runtime.NumberForm, Callable[[], Number]]:
        """A form, and what reads the number once that has accepted one.

        It carries a derivative if the `holder` does.
        """
        first, real = self.new_words(5), real_dtype(storage)
        ordered = tuple(sorted(kinds, key=TAGS.__getitem__))

        def read() -> Number:
            words = range(first + 1, first + 2 + (storage.kind == "c"))
            parts = [self.word(word, word_dtype(real)) for word in words]
            if self.builder.marks_derivatives and holder and real.kind == "f":
                links = [self.word(word + 2, FLOAT) for word in words]
                parts = [
                    self.builder.term("received", FLOAT, *pair, detail=holder)
                    for pair in zip(parts, links, strict=True)
                ]
            element = from_parts(part.cast(real) for part in parts)
            if len(ordered) == 1:
                return Number.of(element, ordered[0])
            return Number(element, ordered, self.word(first))

        travels_as = "c" if storage.kind == "c" else word_dtype(storage).kind
        self.number_forms[form := runtime.NumberForm(ordered, travels_as, first)] = holder
        return form, read

    def _other(self, holder: int, expect: Callable[..., None], may_fix: bool) -> Abstract:
        sample, path = self.samples[holder], self._paths[holder]
        kind, owner = (
            type(sample),
            getattr(sample, "__self__", None) if _is_method(sample) else None,
        )
        if sample is runtime.MISSING:
            expect(runtime.Same(sample))
            return ABSENT
        if issubclass(kind, _EQUAL) and (
            kind is not str or self.history.is_one_of_few(path, sample)
        ):
            expect(runtime.Same(sample, True))
            return Constant(sample)
        if owner is not None and not isinstance(owner, types.ModuleType):
            expect(runtime.Instance(kind))
            return self._method(holder)
        if issubclass(kind, _SAME) or (kind in _FUNCTIONS and not is_followed(sample)):
            expect(runtime.Same(sample))
            return self._by_identity.setdefault(id(sample), (holder, Constant(sample)))[1]
        is_tuple = kind is tuple or (issubclass(kind, tuple) and "_fields" in vars(kind))
        if (is_tuple and len(sample) <= LONGEST_TUPLE) or kind in (range, slice, runtime.Steps):
            expect(runtime.Instance(kind))
            if is_tuple:
                return Sequence(self.items(holder, may_fix), kind)
            if kind is runtime.Steps:
                function = self.require(holder, getattr, "function")
                return Call(function, self.load(holder, getattr, "items").items)
            names = "start", "stop", "step"
            return Call(kind, tuple(self.load(holder, getattr, name, may_fix) for name in names))
        if id(sample) in self._by_identity:
            expect(runtime.Alias(self._by_identity[id(sample)][0]))
            return self._by_identity[id(sample)][1]
        if (layout := runtime.usable_layout(sample)) is not None:
            value: Abstract = self._array(holder, layout, expect)
        else:
            expect(runtime.Instance(kind))
            self.objects.append(holder)
            value = Object(holder, sample)
        self._by_identity[id(sample)] = holder, value
        return value

    def items(self, holder: int, may_fix: bool = True) -> tuple[Abstract, ...]:
        positions = range(self.require(holder, apply, len))
        return tuple(self.load(holder, operator.getitem, k, may_fix) for k in positions)

    def _method(self, holder: int) -> Method:
        receiver = self.load(holder, getattr, "__self__")
        if type(self.samples[holder]) is types.MethodType:
            if is_followed(self.samples[holder].__func__):
                return Method(receiver, self.load(holder, getattr, "__func__"))
            self.require(holder, getattr, "__func__")
        return Method(receiver, self.require(holder, getattr, "__name__"))

    def _array(self, holder: int, layout: Any, expect: Callable[..., None]) -> Array:
        path, is_fixed = self._paths[holder], self.history.is_fixed
        shape = [n if is_fixed((path, axis), n) else None for axis, n in enumerate(layout.shape)]
        strides = None
        if not layout.flags.c_contiguous:
            steps = enumerate(layout.strides)
            strides = [
                n if n == layout.itemsize or is_fixed((path, ~k), n) else None for k, n in steps
            ]
        kind = type(self.samples[holder])
        form, read = self.array_form(holder, kind, layout, shape, strides)
        expect(form)
        for other in self.arrays:
            if numpy.may_share_memory(layout, runtime.usable_layout(self.samples[other])):
                self.overlaps.add((other, holder))
        self.arrays.append(holder)
        if carries_derivative(self.samples[holder]):
            self.tracked.add(holder)
        return read(self.builder.truth(kind is ndarray))

    def array_form(
        self, holder: int, kind: type | None, like: Any, shape: list[Any], strides: list[Any] | None
    ) -> tuple[runtime.Form, Callable[[Value], Array]]:
        """A form, and what reads the array once that has accepted one."""
        first, make = self.new_words(1 + 2 * like.ndim), self.builder.constant

        def lengths(numbers: list[Any], start: int, low: int) -> tuple[Value, ...]:
            return tuple(
                self.word(word).within(low, LONGEST) if number is None else make(number)
                for word, number in enumerate(numbers, start)
            )

        def read(is_ours: Value) -> Array:
            axes, order = lengths(shape, first + 1, 0), tuple(range(like.ndim))
            if strides is None:
                steps = dense_strides(axes, make(like.itemsize), order)
            else:
                steps = lengths(strides, first + 1 + like.ndim, limits(INT)[0])
                order = tuple(sorted(order, key=lambda axis: -abs(like.strides[axis])))
            base, whole = self.word(first, POINTER), self.builder.truth(True)
            origins, self.bases[base] = frozenset([holder]), holder
            return Array(
                like.dtype, base, make(0), axes, steps, make(holder), whole, is_ours, origins, order
            )

        steps = None if strides is None else tuple(strides)
        return runtime.ArrayForm(kind, like.dtype, tuple(shape), steps, first), read


def _is_method(value: Any) -> bool:
    return type(value) in (types.MethodType, types.BuiltinMethodType)


def constant(builder: Builder, value: Any) -> Abstract:
    """For a literal, or for what a function of arrayx's own refers to."""
    kind = type(value)
    if kind is tuple:
        return Sequence(tuple(constant(builder, item) for item in value))
    if kind not in TAGS or (kind is int and not limits(INT)[0] <= value <= limits(UINT)[1]):
        return Constant(value)
    dtype = UINT if kind is int and value > limits(INT)[1] else numpy.dtype(kind)
    parts = (value.real, value.imag) if dtype.kind == "c" else (value,)
    return Number.of(from_parts(builder.constant(x, real_dtype(dtype)) for x in parts), kind)
