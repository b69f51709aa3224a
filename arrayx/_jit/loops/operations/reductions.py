"""Sums, extremes and what is made of them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy

from arrayx_signatures.core.kernel_ir import REDUCTIONS, identity

from ...instructions import DType
from ..builder import UNROLLED
from ..context.state import State
from ..ir import BOOL, FLOAT, HALF, INT, Value
from ..values import (
    NONE,
    Abstract,
    Array,
    Complex,
    Element,
    Expression,
    Index,
    Masked,
    Number,
    Unsupported,
    converted,
    from_parts,
    parts_of,
    real_dtype,
    size_of,
)
from . import arrays, broadcasting, creation, elements, shaping, ufuncs
from .registry import axes_of, axis_of, fixed, is_none, lowers, supported

_IN_ORDER = 8  # NumPy adds fewer terms than this one by one
_NAMES = {op: name for name, op in REDUCTIONS.items()}


def _start(c: State, op: str, dtype: DType) -> Element:
    real = real_dtype(dtype)
    return converted(c.constant(identity(_NAMES[op], real), real), dtype)


def _combined(c: State, op: str, total: Any, term: Any, may_regroup: bool) -> Element:
    if isinstance(total, Complex):
        if op == "multiply":
            return elements.multiply_complex(total, term)
        return from_parts(
            _combined(c, op, *pair, may_regroup) for pair in zip(total, term, strict=True)
        )
    if total.dtype == BOOL:
        return total | term if op in ("add", "maximum") else total & term  # type: ignore[no-any-return]
    if total.dtype.kind == "f" and may_regroup and op != "multiply":
        return c.term("accumulate", total.dtype, total, term, detail=op)
    return total.apply(op, term)  # type: ignore[no-any-return]


def fold(
    c: State, op: str, dtype: DType, count: Value, loop: Callable[[Callable[[Element], None]], None]
) -> Element:
    """Combine the `count` terms that `loop` gives to its argument."""
    is_long = count.high >= _IN_ORDER
    # Single precision would lose digits that NumPy's pairwise sum keeps.
    is_widened = op == "add" and dtype.kind in "fc" and count.high > 64
    wide = numpy.result_type(dtype, FLOAT) if is_widened else dtype
    slots = [c.slot(part) for part in parts_of(_start(c, op, wide))]

    def add(term: Element) -> None:
        total = _combined(c, op, from_parts(map(c.get, slots)), converted(term, wide), is_long)
        for slot, part in zip(slots, parts_of(total), strict=True):
            c.set(slot, part)

    loop(add)
    return converted(from_parts(map(c.get, slots)), dtype)


def reduced(c: State, op: str, source: Expression, axes: tuple[int, ...]) -> Abstract:
    """A scalar, or an array without these axes. The source has the result's dtype."""
    if c.marks_derivatives and op in ("maximum", "minimum") and source.dtype.kind == "f":
        return _shared_extreme(c, op, source, axes)
    return _reduced(c, op, source, axes)


def _frozen(c: State, source: Abstract) -> Expression:
    return broadcasting.pointwise(c, lambda x: x.apply("frozen"), source.dtype, [source])  # type: ignore[no-any-return]


def _shared_extreme(c: State, op: str, source: Expression, axes: tuple[int, ...]) -> Abstract:
    """An extreme, with the derivative of the mean of the elements that tie for it."""
    dtype, array = source.dtype, source if source.is_load else arrays.settle(c, source)
    best = spread = arrays.settle(c, _reduced(c, op, _frozen(c, array), axes))
    for axis in sorted(axes) if isinstance(best, Array) else ():
        spread = shaping.with_new_axis(c, spread, axis)

    def total(term: Callable[[Value], Value]) -> Abstract:
        def if_best(x: Value, y: Value) -> Value:
            return x.like(0).where(x.equals(y) | x.is_nan(), term(x))

        return _reduced(c, "add", broadcasting.pointwise(c, if_best, dtype, [array, spread]), axes)

    def shared(x: Value, winners: Value, count: Value) -> Any:
        return elements.derived(x, "positive", winners / count)

    parts = [best, total(lambda x: x), total(lambda x: x.like(1))]
    return arrays.scalar_or_array(c, broadcasting.pointwise(c, shared, dtype, parts))


def _reduced(c: State, op: str, source: Expression, axes: tuple[int, ...]) -> Abstract:
    if source.dtype == HALF:
        raise Unsupported("NumPy has its own ways to reduce float16")
    order, dtype = source.order or arrays.c_order(len(source.shape)), source.dtype
    inner = tuple(axis for axis in order if axis in axes)
    kept = [axis for axis in range(len(order)) if axis not in axes]
    count = functools.reduce(Value.__mul__, [source.shape[axis] for axis in axes], c.constant(1))
    if op in ("maximum", "minimum"):
        c.guard(count > 0)
    c.note_saving(source, passes=0.3)
    if not kept:
        with c.doubting():
            total = fold(
                c,
                op,
                dtype,
                count,
                lambda add: arrays.for_each(c, source, order, lambda i: add(source.element(i))),
            )
        return Number.of(total)
    shape = tuple(source.shape[axis] for axis in kept)
    layout = tuple(kept.index(axis) for axis in order if axis in kept)

    def element(index: Index) -> Element:
        given = dict(zip(kept, index, strict=True))
        at = tuple(given.get(axis, index[0]) for axis in range(len(order)))
        return fold(
            c,
            op,
            dtype,
            count,
            lambda add: arrays.nest(
                c, source.shape, inner, lambda i: add(source.element(i)), False, at
            ),
        )

    reads = source.aligned + source.scattered
    each = Expression(
        dtype, shape, element, source.is_ours, (), reads, layout, True, source.may_fail
    )
    if count.high <= UNROLLED:
        return each
    if order[-1] in axes or source.shape[order[-1]].high <= UNROLLED:
        return arrays.settle(c, each)
    return _reduced_by_rows(c, op, source, order, kept, each)


def _reduced_by_rows(
    c: State, op: str, source: Expression, order: arrays.Order, kept: list[int], like: Expression
) -> Array:
    """The innermost axis is kept, so whole rows are combined, in their order in memory."""
    result = arrays.allocate(c, like.dtype, like.shape, like.is_ours, like.order)
    arrays.write(c, result, broadcasting.filled(c, _start(c, op, like.dtype), like.shape))

    def add(index: Index) -> None:
        at = tuple(index[axis] for axis in kept)
        total = _combined(c, op, arrays.load(c, result, at), source.element(index), False)
        arrays.store(c, result, at, total)

    def from_depth(depth: int, at: Any) -> None:
        then = add if depth + 1 == len(order) else functools.partial(from_depth, depth + 1)
        arrays.nest(c, source.shape, (order[depth],), then, order[depth] in kept, at)

    with c.doubting():
        from_depth(0, None)
    return result


@functools.cache
def _result_dtype(name: str, dtype: DType) -> DType:
    return supported(getattr(numpy, name)(numpy.ones(1, dtype)).dtype)


def _keeping(c: State, result: Abstract, axes: tuple[int, ...], keepdims: Abstract) -> Abstract:
    for axis in sorted(axes) if not is_none(keepdims) and fixed(keepdims) else ():
        result = shaping.with_new_axis(c, creation.in_memory(c, result), axis)
    return result


def _declare(names: str, op: str) -> None:
    name = names.split()[0]

    @lowers(f"{names} ndarray.{name}")
    def reduce(
        c: State, a: Abstract, axis: Abstract = NONE, *, keepdims: Abstract = NONE
    ) -> Abstract:
        is_masked = isinstance(a, Masked) and a.result is None and name in ("sum", "any", "all")
        if is_masked and is_none(axis) and is_none(keepdims):
            source = arrays.expression(
                c, broadcasting.cast(c, a.whole, _result_dtype(name, a.whole.dtype))
            )
            neutral = Number.of(_start(c, op, source.dtype))
            a = broadcasting.pointwise(c, elements.chosen, source.dtype, [a.mask, source, neutral])
        source = creation.as_array(c, a)
        if source.dtype.kind == "c" and name in ("max", "min"):
            raise Unsupported("it orders complex numbers")
        source = arrays.expression(
            c, broadcasting.cast(c, source, _result_dtype(name, source.dtype))
        )
        axes = axes_of(axis, len(source.shape))
        result = _keeping(c, reduced(c, op, source, axes), axes, keepdims)
        return result if isinstance(result, Number) else replace(result, is_ours=source.is_ours)

    _REDUCE[name] = reduce


_REDUCE: dict[str, Callable[..., Abstract]] = {}
for _names, _op in {
    "sum": "add",
    "prod": "multiply",
    "max amax": "maximum",
    "min amin": "minimum",
    "any": "maximum",
    "all": "minimum",
}.items():
    _declare(_names, _op)


@lowers("cumsum ndarray.cumsum")
def _cumsum(c: State, a: Abstract, axis: Abstract = NONE) -> Array:
    source = creation.as_array(c, a)
    if source.dtype == HALF or (is_none(axis) and len(source.shape) != 1):
        raise Unsupported("it is of float16, or along all the axes as one")
    along = 0 if is_none(axis) else axis_of(axis, len(source.shape))
    sums = arrays.copy(c, broadcasting.cast(c, source, _result_dtype("cumsum", source.dtype)))
    steps = (sums.shape[along] - 1).at_least(0)
    before, after = (shaping.part(sums, along, c.constant(start), steps) for start in (0, 1))

    def add(index: Index) -> None:
        terms = arrays.load(c, before, index), arrays.load(c, after, index)
        arrays.store(c, after, index, _combined(c, "add", *terms, False))

    with c.doubting():
        arrays.nest(c, after.shape, sums.order, add, False)
    return sums


def _count(c: State, source: Array | Expression, axis: Abstract) -> Value:
    count = size_of(
        replace(source, shape=tuple(source.shape[k] for k in axes_of(axis, len(source.shape))))
    )
    c.guard(count > 0)
    return count


@lowers("mean ndarray.mean")
def _mean(c: State, a: Abstract, axis: Abstract = NONE, *, keepdims: Abstract = NONE) -> Abstract:
    source = creation.as_array(c, a)
    source = broadcasting.cast(c, source, _result_dtype("mean", source.dtype))
    count = Number.of(_count(c, source, axis), int)
    return ufuncs.apply(
        c, "divide", numpy.divide, [_REDUCE["sum"](c, source, axis, keepdims=keepdims), count]
    )


def _squares(c: State, value: Abstract) -> Abstract:
    def square(element: Any) -> Element:
        return functools.reduce(Value.__add__, [part * part for part in parts_of(element)])

    return broadcasting.pointwise(c, square, real_dtype(value.dtype), [value])


@lowers("var ndarray.var")
def _var(
    c: State,
    a: Abstract,
    axis: Abstract = NONE,
    *,
    ddof: Abstract = NONE,
    keepdims: Abstract = NONE,
) -> Abstract:
    array = creation.in_memory(c, a)
    mean = _mean(c, array, axis, keepdims=NONE if is_none(axis) else Number.of(c.truth(True), bool))
    if not array.shape or type(lost := 0 if is_none(ddof) else fixed(ddof)) is not int:
        raise Unsupported("it has no axes, or a fraction for ddof")
    count = _count(c, array, axis) - lost
    c.guard(count > 0)
    squares = _squares(c, ufuncs.apply(c, "subtract", numpy.subtract, [array, mean]))
    total = _REDUCE["sum"](c, squares, axis, keepdims=keepdims)
    return ufuncs.apply(c, "divide", numpy.divide, [total, Number.of(count, int)])


@lowers("std ndarray.std")
def _std(
    c: State,
    a: Abstract,
    axis: Abstract = NONE,
    *,
    ddof: Abstract = NONE,
    keepdims: Abstract = NONE,
) -> Abstract:
    return ufuncs.apply(c, "sqrt", numpy.sqrt, [_var(c, a, axis, ddof=ddof, keepdims=keepdims)])


@lowers("linalg.norm")
def _norm(c: State, x: Abstract, *, axis: Abstract = NONE, keepdims: Abstract = NONE) -> Abstract:
    source = creation.as_array(c, x)
    if not is_none(axis) and len(axes_of(axis, len(source.shape))) not in (1, 2):
        raise Unsupported("a norm is over one axis or two")
    squares = _squares(
        c, source if source.dtype.kind in "fc" else broadcasting.cast(c, source, FLOAT)
    )
    return ufuncs.apply(
        c, "sqrt", numpy.sqrt, [_REDUCE["sum"](c, squares, axis, keepdims=keepdims)]
    )


@lowers("count_nonzero")
def _count_nonzero(c: State, a: Abstract) -> Number:
    mask = arrays.expression(c, broadcasting.cast(c, creation.as_array(c, a), BOOL))
    return Number.of(arrays.count_true(c, mask), type(numpy.count_nonzero(numpy.ones(1))))


def _declare_position(name: str, op: str) -> None:
    @lowers(f"{name} ndarray.{name}")
    def position(c: State, a: Abstract, axis: Abstract = NONE) -> Abstract:
        array = creation.in_memory(c, a)
        if is_none(axis) and len(array.shape) != 1:
            array = shaping.ravel(c, array)
        along = axes_of(axis, len(array.shape))
        if array.dtype.kind == "c" or not (is_none(axis) or isinstance(axis, Number)):
            raise Unsupported("it orders complex numbers, or has several axes")
        best = _reduced(c, op, _frozen(c, array), along)
        if not isinstance(best, Number):
            best = shaping.with_new_axis(c, arrays.settle(c, best), along[0])

        def is_best(x: Value, y: Value) -> Value:
            return x.equals(y) | x.is_nan()

        found = broadcasting.pointwise(c, is_best, BOOL, [array, best])

        def place(index: Index) -> Value:
            return array.shape[along[0]].where(found.element(index), index[along[0]])

        # Two passes, which are vectorised as a single search would not be.
        return reduced(
            c, "minimum", replace(found, dtype=INT, element=place, uses_index=True), along
        )


_declare_position("argmax", "maximum")
_declare_position("argmin", "minimum")
