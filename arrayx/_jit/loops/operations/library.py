"""Calls of functions that are not the user's, and the attributes of arrays and numbers."""

from __future__ import annotations

import functools
import inspect
import types
from dataclasses import replace
from typing import Any

import numpy

from arrayx_signatures.core._native import Op, ndarray, registered_ops, row_for, ufunc
from arrayx_signatures.core.rows import Kind, ax

from ..context import joins
from ..context.inputs import constant
from ..context.state import State
from ..ir import Value
from ..values import (
    ARRAYS,
    PYTHONS,
    TAGS,
    Abstract,
    Array,
    Complex,
    Constant,
    Expression,
    Masked,
    Method,
    Number,
    Sequence,
    Unsupported,
    arrays_in,
    converted,
    describe,
    real_dtype,
    size_of,
)
from . import (
    arrays,
    broadcasting,
    containers,
    creation,
    draws,
    indexing,
    operators,
    products,
    pythons,  # noqa: F401
    requests,
    shaping,
    subset,
    ufuncs,
)
from .registry import LOWERINGS, checked, lowers

Keywords = dict[str, Abstract]

_PURE_MODULES = ("math", "cmath", "scipy.linalg", "scipy.special", "scipy.fft", "numpy.lib.scimath")
_PURE_BUILTINS = ("builtins.round", "builtins.pow", "builtins.sum", "builtins.max", "builtins.min")
_NUMBER_METHODS = (
    "conjugate",
    "conj",
    "item",
    "copy",
    "astype",
    "bit_length",
    "bit_count",
    "is_integer",
)
_signature = functools.cache(inspect.signature)


def is_namespace(value: Any) -> bool:
    """Whether its attributes are read at each entry, as a module's or a plain class's are."""
    return type(value) in (types.ModuleType, type)


def is_written_here(function: Abstract) -> bool:
    return getattr(getattr(function, "value", None), "__module__", None) == subset.__name__


def attribute(c: State, owner: Abstract, name: str) -> Abstract:
    owner = checked(c, owner)
    if isinstance(owner, Number):
        return _of_number(c, owner, name)
    if isinstance(owner, Constant) and isinstance(owner.value, numpy.dtype | numpy.ufunc | ufunc):
        if hasattr(owner.value, name):
            found = getattr(owner.value, name)
            return Method(owner, name) if callable(found) and name != "type" else constant(c, found)
    if not isinstance(owner, ARRAYS) or not hasattr(numpy.ndarray, name):
        raise Unsupported(f"the attribute {name} of {describe(owner)} is not compiled")
    if callable(getattr(numpy.ndarray, name)):
        return Method(owner, name)
    array = arrays.settle(c, owner)
    match name:
        case "shape":
            return Sequence(tuple(Number.of(length, int) for length in array.shape))
        case "size":
            return Number.of(size_of(array), int)
        case "ndim":
            return constant(c, len(array.shape))
        case "dtype":
            return Constant(array.dtype)
        case "T":
            return shaping.transpose(c, array)
        case "real" if array.dtype.kind != "c":
            return array
        case "real" | "imag" if array.dtype.kind == "c":
            dtype = real_dtype(array.dtype)
            offset = array.offset + dtype.itemsize * (name == "imag")
            return array.view(
                array.shape, array.strides, dtype=dtype, offset=offset, order=array.order
            )
    raise Unsupported(f"the attribute {name} of an array is not compiled")


def _of_number(c: State, number: Number, name: str) -> Abstract:
    if not all(hasattr(kind, name) for kind in number.kinds):
        raise Unsupported(f"{describe(number)} has no attribute {name}")
    if name in _NUMBER_METHODS:
        return Method(number, name)
    if name in ("size", "ndim", "shape", "dtype") and not number.kinds[1:]:
        return constant(c, getattr(number.kinds[0](0), name))
    if name not in ("real", "imag"):
        raise Unsupported(f"the attribute {name} of a number is not compiled")
    if number.kinds[1:]:
        arrays.settle_pending(c)
        return joins.by_cases(c, number, lambda case: _of_number(c, case, name))
    kind, element = type(getattr(number.kinds[0](0), name)), number.element
    if isinstance(element, Complex):
        return Number.of(getattr(element, name), kind)
    part = element if name == "real" else element.like(0)
    return Number.of(converted(part, numpy.dtype(int)) if number.kinds == (bool,) else part, kind)


@lowers("real")
def _real(c: State, val: Abstract) -> Abstract:
    return attribute(c, val, "real")


@lowers("imag")
def _imag(c: State, val: Abstract) -> Abstract:
    return attribute(c, val, "imag")


@lowers("shape")
def _shape(c: State, a: Abstract) -> Abstract:
    return attribute(c, creation.as_array(c, a), "shape")


@lowers("isscalar")
def _isscalar(c: State, element: Abstract) -> Abstract:
    if not isinstance(checked(c, element), (Number, Sequence, *ARRAYS)):
        raise Unsupported(f"it asks about {describe(element)}")
    return constant(c, isinstance(checked(c, element), Number))


@lowers("ndim")
def _ndim(c: State, a: Abstract) -> Abstract:
    return constant(c, len(creation.as_array(c, a).shape))


@lowers("ndarray.item")
def _item(c: State, a: Abstract) -> Abstract:
    array = creation.in_memory(c, a)
    c.guard(size_of(array).equals(1))
    kind = type(array.dtype.type(0).item())
    is_kept = array.dtype == numpy.uint64
    return Number.of(
        converted(arrays.load(c, array), array.dtype if is_kept else numpy.dtype(kind)), kind
    )


@lowers("size")
def _size(c: State, a: Abstract) -> Abstract:
    return attribute(c, creation.as_array(c, a), "size")


def _with_type(value: Abstract, is_ours: Value) -> Abstract:
    match value:
        case Array() | Expression():
            return replace(getattr(value, "result", None) or value, is_ours=is_ours)
        case Masked(whole, mask, None):
            return Masked(replace(whole, is_ours=is_ours), mask)
        case Sequence(items, kind):
            return Sequence(tuple(_with_type(item, is_ours) for item in items), kind)
    return value


def _any_is_ours(c: State, values: list[Abstract]) -> Value:
    found = arrays_in(arrays.settle(c, Sequence(tuple(values))))
    return functools.reduce(Value.__or__, [array.is_ours for array in found], c.truth(False))


def _lowered(c: State, name: str, args: list[Abstract], kwargs: Keywords) -> Abstract:
    if name == "where" and len(args) == 1 and not kwargs:
        return indexing.nonzero(c, *args)
    if name not in LOWERINGS:
        raise Unsupported(f"{name} is not compiled")
    try:
        _signature(LOWERINGS[name]).bind(c, *args, **kwargs)
    except TypeError:
        raise Unsupported(f"{name} is not compiled with these arguments") from None
    return LOWERINGS[name](c, *args, **kwargs)


def _changes_nothing(row: Any, args: list[Abstract], kwargs: Keywords) -> bool:
    is_plain = row.kind is not Kind.HOST and not (row.writes or row.view_of or row.calls_back)
    return is_plain and "out" not in kwargs and not 0 <= row.first_out < len(args)


def call(c: State, function: Abstract, args: list[Abstract], kwargs: Keywords) -> Abstract:
    args = [operators.one_type(c, x) for x in args] if not _takes_anything(function) else args
    if isinstance(function, Method):
        return _call_method(c, function.receiver, str(function.function), args, kwargs)
    if not isinstance(function, Constant):
        raise Unsupported(f"a call of {describe(function)} is not compiled")
    callee = function.value
    if isinstance(callee, numpy.ufunc | ufunc):
        return _call_ufunc(c, callee, args, kwargs)
    if (
        isinstance(callee, type)
        and callee in TAGS
        and callee not in PYTHONS
        and len(args) == 1
        and not kwargs
    ):
        return creation.scalar_of(c, callee, args[0])
    if (op := callee if isinstance(callee, Op) else row_for(callee)) is None:
        return _call_pythons(c, callee, args, kwargs)
    is_ours, name = c.truth(op is callee), op.row.name
    if op.draws:
        drawn = draws.draw(c, draws.global_generator(c), name.removeprefix("random."), args, kwargs)
        c.pin(drawn := _with_type(drawn, is_ours))
        return drawn
    try:
        return _with_type(_lowered(c, name, args, kwargs), is_ours)
    except Unsupported:
        if not _changes_nothing(op.row, args, kwargs):
            raise
    return requests.call(c, function, args, kwargs, is_ours)


def _takes_anything(function: Abstract) -> bool:
    return isinstance(function, Method) and function.function == "append"


def _call_pythons(c: State, callee: Any, args: list[Abstract], kwargs: Keywords) -> Abstract:
    module = str(getattr(callee, "__module__", None))
    name = f"{module}.{getattr(callee, '__name__', None)}"
    try:
        result = _lowered(c, name, args, kwargs)
        return _with_type(result, c.truth(True)) if callee is ndarray else result
    except Unsupported:
        is_pure = name in _PURE_BUILTINS or any(
            f"{module}.".startswith(f"{x}.") for x in _PURE_MODULES
        )
        if not is_pure or any(key.startswith(("out", "overwrite")) for key in kwargs):
            if name in LOWERINGS:
                raise
            raise Unsupported(f"{name.removeprefix('builtins.')} is not compiled") from None
    return requests.call(c, Constant(callee), args, kwargs, c.truth(False))


def _call_ufunc(c: State, callee: Any, args: list[Abstract], kwargs: Keywords) -> Abstract:
    inputs, outputs = (
        args[: callee.nin],
        [*args[callee.nin :], *[kwargs[k] for k in kwargs if k == "out"]],
    )
    options = {name: value for name, value in kwargs.items() if name != "out"}
    is_usual = len(inputs) == callee.nin and all(isinstance(x, Array) for x in outputs)
    if not is_usual or len(outputs) > 1 or (outputs and options) or "where" in options:
        raise Unsupported(f"{callee.__name__} is not compiled with these arguments")
    if set(callee.types) == {f"{'O' * callee.nin}->{'O' * callee.nout}"}:
        raise Unsupported("the ufunc is written in Python")
    if outputs:
        arrays.settle_pending(c)
    inputs = [_as_array_if_list(c, x) for x in inputs]
    op = callee if type(callee) is ufunc else row_for(callee)
    try:
        if options or callee.nout > 1 or op is None:
            raise Unsupported
        if op is ax.matmul:
            result = products.matmul(c, *inputs)
        elif callee.signature is None:
            result = ufuncs.apply(c, op.row.name, op.reference or op, inputs)
        else:
            raise Unsupported
    except Unsupported:
        result = requests.call(c, Constant(callee), inputs, options, _any_is_ours(c, inputs))
    if outputs:
        if callee.signature is not None and len(getattr(result, "shape", ())) != len(
            outputs[0].shape
        ):
            raise Unsupported("the output has other axes")
        c.pin(ufuncs.into(c, outputs[0], result))
        return outputs[0]
    return _with_type(result, c.truth(True)) if op is callee else result


def _as_array_if_list(c: State, value: Abstract) -> Abstract:
    return creation.as_array(c, value) if containers.is_a(value, list) else value


def _call_method(
    c: State, owner: Abstract, name: str, args: list[Abstract], kwargs: Keywords
) -> Any:
    if containers.is_a(owner, list) and name == "append" and len(args) == 1 and not kwargs:
        return containers.append(c, owner, args[0])
    if draws.is_generator(owner):
        return draws.draw(c, owner, name, args, kwargs)
    if isinstance(owner, Number):
        return _call_on_number(c, owner, name, args, kwargs)
    if isinstance(owner, Constant) and name == "outer" and len(args) == 2 and not kwargs:
        first, second = (creation.in_memory(c, x) for x in args)
        for _ in second.shape:
            first = shaping.with_new_axis(c, first, len(first.shape))
        return _call_ufunc(c, owner.value, [first, second], {})
    if isinstance(owner, Constant) and name in ("reduce", "accumulate") and len(args) < 3:
        if "out" not in kwargs and "O" not in "".join(owner.value.types[:1]):
            is_ours = c.truth(type(owner.value) is ufunc) | _any_is_ours(c, args)
            return requests.call(c, Constant(getattr(owner.value, name)), args, kwargs, is_ours)
    if not isinstance(owner, ARRAYS):
        raise Unsupported(f"the method {name} of {describe(owner)} is not compiled")
    is_ours = owner.whole.is_ours if isinstance(owner, Masked) else owner.is_ours
    if name in ("conj", "conjugate") and not (args or kwargs):
        is_real = broadcasting.dtype_of(owner).kind != "c"
        return owner if is_real else ufuncs.apply(c, "conjugate", numpy.conjugate, [owner])
    try:
        return _with_type(_lowered(c, f"ndarray.{name}", [owner, *args], kwargs), is_ours)
    except Unsupported:
        method = getattr(
            registered_ops().get(f"ndarray.{name}") or registered_ops().get(name), "row", None
        )
        if method is None or not _changes_nothing(method, [owner, *args], kwargs):
            raise
    return requests.call(c, Constant(getattr(numpy.ndarray, name)), [owner, *args], kwargs, is_ours)


def _call_on_number(
    c: State, number: Number, name: str, args: list[Abstract], kwargs: Keywords
) -> Any:
    if name in ("copy", "item") and not (args or kwargs):
        return number if name == "copy" else _item(c, number)
    if number.kinds[1:]:
        arrays.settle_pending(c)
        return joins.by_cases(c, number, lambda case: _call_on_number(c, case, name, args, kwargs))
    if name.startswith("conj") and isinstance(number.element, Complex) and not (args or kwargs):
        return replace(number, element=Complex(number.element.real, -number.element.imag))
    return requests.call(
        c, Constant(getattr(number.kinds[0], name)), [number, *args], kwargs, c.truth(False)
    )
