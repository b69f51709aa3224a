"""Arrays in memory: making them, looping over them, and computing expressions into them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ...instructions import DType
from ..builder import UNROLLED
from ..context.state import Refused, State
from ..ir import BOOL, INT, LONGEST, POINTER, Access, Allocation, Check, Value
from ..values import (
    Abstract,
    Array,
    Call,
    Element,
    Expression,
    Index,
    Masked,
    Number,
    Read,
    Sequence,
    Unsupported,
    converted,
    dense_strides,
    describe,
    from_parts,
    parts_of,
    real_dtype,
    size_of,
)
from .registry import checked

Order = tuple[int, ...]
_STRETCH = 32
TINY = 16
"""Arrays of up to this many elements are too short for vector loops to pay."""


def c_order(ndim: int) -> Order:
    return tuple(range(ndim))


def is_tiny(shape: Index) -> bool:
    return functools.reduce(lambda size, n: size * n.high, shape, 1) <= TINY


def _free_holder(c: State) -> tuple[int, Value]:
    """A new origin, and one of its holders: it has one, and another for each result still live."""
    c.allocations += 1
    origin = -c.allocations
    live = list({x.holder: None for arrays in c.carried for x in arrays if origin in x.origins})
    for k in range(len(live) + 1):
        if (origin, k) not in c.buffers:
            c.buffers[origin, k] = c.inputs.new_holder()
    holder = c.constant(c.buffers[origin, len(live)])
    for k in range(len(live)):
        spare = c.constant(c.buffers[origin, k])
        holder = holder.where(~functools.reduce(Value.__or__, map(spare.equals, live)), spare)
    return origin, holder


def adopted(c: State, array: Array) -> Array:
    """A call's result, moved to a holder that the next call will not overwrite."""
    origin, holder = _free_holder(c)
    c.emit("adopt", array.holder, holder)
    return replace(array, holder=holder, origins=frozenset([origin]))


def allocate(
    c: State, dtype: DType, shape: Index, is_ours: Value, order: Order | None = None
) -> Array:
    order, size = order or c_order(len(shape)), c.constant(dtype.itemsize)
    for length in shape:
        c.guard(size.fits("multiply", length) & (size * length).apply("below", LONGEST, gives=BOOL))
        size = size * length
    origin, holder = _free_holder(c)
    strides = dense_strides(shape, c.constant(dtype.itemsize), order)
    detail = Allocation(c.exit_here(), dtype=dtype)
    base = c.emit("allocate", holder, size, *shape, *strides, dtype=POINTER, detail=detail)
    about = holder, c.truth(True), is_ours, frozenset([origin]), order
    return Array(dtype, base, c.constant(0), shape, strides, *about)


def offset_of(array: Array, index: Iterable[Value]) -> Value:
    offset = array.offset
    for position, stride in zip(index, array.strides, strict=False):
        offset = offset + position * stride
    return offset


def load(c: State, array: Array, index: Index = ()) -> Element:
    offset, real = offset_of(array, index), real_dtype(array.dtype)
    return from_parts(
        c.emit(
            "load", array.base, offset + start, dtype=real, detail=Access(array.origins, array.rows)
        )
        for start in range(0, array.dtype.itemsize, real.itemsize)
    )


def store(c: State, array: Array, index: Index, element: Element) -> None:
    offset = offset_of(array, index)
    for k, part in enumerate(parts_of(element)):
        c.emit(
            "store",
            array.base,
            offset + k * part.dtype.itemsize,
            part,
            detail=Access(array.origins, array.rows),
        )


def note_write(c: State, array: Array) -> None:
    inputs = [holder for holder in array.origins if holder in c.inputs.arrays]
    if array.is_read_only or not all(c.inputs.is_writable(holder) for holder in inputs):
        raise Unsupported("it writes to an array that is read-only, or has an element twice")
    c.note_store(inputs)


def expression(c: State, value: Abstract) -> Expression:
    value = checked(c, getattr(value, "result", None) or value)
    if isinstance(value, Expression):
        return value
    if isinstance(value, Masked):
        value = settle(c, value)
    if isinstance(value, Number) and len(value.kinds) == 1:
        element = converted(value.element, dtype := value.dtype)
        return Expression(dtype, (), lambda index: element, c.truth(False))
    if not isinstance(value, Array):
        raise Unsupported(f"{describe(value)} is not an array")
    read = Read(value)
    made = Expression(
        value.dtype, value.shape, lambda i: load(c, read.array, i), value.is_ours, (read,)
    )
    made.order, made.is_load = value.order, True
    return made


def is_dense(array: Array, order: Order) -> bool:
    """Whether it is known to be."""
    dense = dense_strides(array.shape, array.base.owner.constant(array.dtype.itemsize), order)
    steps = zip(array.shape, array.strides, dense, strict=True)
    is_last_a_step = array.strides[order[-1]].known == array.dtype.itemsize
    return is_last_a_step and all(n.known == 1 or step is wanted for n, step, wanted in steps)


def for_each(
    c: State,
    source: Expression,
    order: Order,
    body: Callable[[Index], object],
    targets: Iterable[Array] = (),
    is_independent: bool = False,
) -> None:
    """Run `body` for each index of `source`, which `targets` also take. It may be one flat loop."""
    size, largest = size_of(source), c.knowledge.largest
    if largest is not None and size.low >= largest:
        raise Refused("its arrays are large, so their operations are fused instead", c.line)
    aligned = [*targets, *[read.array for read in source.aligned]]
    is_nest = len(order) > 1 and not all(length.high <= UNROLLED for length in source.shape)
    if is_nest and not source.uses_index and all(is_dense(x, order) for x in aligned):
        zeros, last = [c.constant(0)] * len(order), order[-1]
        c.repeat(size, lambda k: body((*zeros[:last], k, *zeros[last + 1 :])), is_independent)
    else:
        nest(c, source.shape, order, body, is_independent)


def nest(
    c: State,
    shape: Index,
    axes: Order,
    body: Callable[[Index], object],
    is_independent: bool,
    at: Any = None,
) -> None:
    """Loops over these axes. The others stay as they are in `at`."""
    index = at or (c.constant(0),) * len(shape)
    if not axes:
        body(index)
        return
    axis = axes[0]

    def inner(k: Value) -> None:
        nest(c, shape, axes[1:], body, is_independent, (*index[:axis], k, *index[axis + 1 :]))

    c.repeat(shape[axis], inner, is_independent)


def write(c: State, target: Array, source: Expression) -> None:
    """For a source of the target's shape and dtype, which reads it nowhere but in step."""

    def body(index: Index) -> None:
        store(c, target, index, source.element(index))

    c.start = Check(c.exit_here())
    try:
        with c.doubting():
            for_each(c, source, target.order, body, [target], is_independent=True)
    finally:
        c.start = None


def copy(c: State, value: Abstract, order: Order | None = None) -> Array:
    source = expression(c, value)
    write(
        c,
        array := allocate(c, source.dtype, source.shape, source.is_ours, order or source.order),
        source,
    )
    return array


def settle(c: State, value: Abstract) -> Abstract:
    """The value as a variable would have it, with nothing left to compute or check."""
    if isinstance(value, Expression | Masked):
        if value.result is None:
            value.result = (
                copy(c, value) if isinstance(value, Expression) else _compressed(c, value)
            )
        return value.result
    if isinstance(value, Sequence | Call):
        items = tuple(settle(c, item) for item in value.items)
        return value if items == value.items else replace(value, items=items)
    return checked(c, value)


def settle_pending(c: State) -> None:
    """Compute the operands that are waiting, before a branch or a write comes between."""
    c.frame.pending[:] = [(node, settle(c, value)) for node, value in c.frame.pending]


def count_true(c: State, mask: Expression) -> Value:
    total = c.slot(c.constant(0))

    def body(index: Index) -> None:
        c.set(total, c.get(total) + converted(mask.element(index), INT))  # type: ignore[operator]

    with c.doubting():
        for_each(c, mask, mask.order or c_order(len(mask.shape)), body)
    return c.get(total).within(0, LONGEST)


def where_true(c: State, mask: Array, body: Callable[[Index, Value], object]) -> None:
    """Run `body` with each index that the mask picks, and how many came before it."""
    taken = c.slot(c.constant(0))

    def take(index: Index) -> None:
        body(index, before := c.get(taken))
        c.set(taken, before + 1)

    def test(index: Index) -> None:
        c.when(load(c, mask, index), lambda: take(index))  # type: ignore[arg-type]

    def test_stretch(index: Index) -> None:
        """Most of a mask is often false, which is quick to see for many elements at once."""
        outer, start = index[:-1], index[-1] * _STRETCH
        length, found = (mask.shape[-1] - start).at_most(_STRETCH), c.slot(c.truth(False))
        c.repeat(length, lambda k: c.set(found, c.get(found) | load(c, mask, (*outer, start + k))))  # type: ignore[operator]
        c.when(c.get(found), lambda: c.repeat(length, lambda k: test((*outer, start + k))))

    with c.doubting():
        if mask.shape[-1].high < 2 * _STRETCH:
            nest(c, mask.shape, c_order(len(mask.shape)), test, False)
        else:
            stretches = (mask.shape[-1] + (_STRETCH - 1)).apply("quotient", _STRETCH)
            nest(c, (*mask.shape[:-1], stretches), c_order(len(mask.shape)), test_stretch, False)


def _compressed(c: State, masked: Masked) -> Array:
    mask, whole = settle(c, masked.mask), masked.whole
    result = allocate(c, whole.dtype, (count_true(c, expression(c, mask)),), whole.is_ours)
    where_true(c, mask, lambda index, k: store(c, result, (k,), whole.element(index)))
    return result


def scalar_or_array(c: State, value: Expression) -> Abstract:
    """A ufunc or a reduction gives a scalar in place of an array with no axes."""
    return value if value.shape else Number.of(value.element(()))
