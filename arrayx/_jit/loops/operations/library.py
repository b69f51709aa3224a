"""Calls of functions that are not the user's."""

from __future__ import annotations

import functools
import inspect
import itertools
import types
from dataclasses import replace
from typing import Any

import numpy

from arrayx_signatures.core._native import Op, ndarray, registered_ops, row_for, ufunc
from arrayx_signatures.core.rows import Kind, ax

from ..context import joins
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
    describe,
)
from . import (
    arrays,
    attributes,
    broadcasting,
    carries,  # noqa: F401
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
from .registry import LOWERINGS, fixed

Keywords = dict[str, Abstract]

_PURE_MODULES = ("math", "cmath", "scipy.linalg", "scipy.special", "scipy.fft", "numpy.lib.scimath")
_PURE_BUILTINS = ("builtins.round", "builtins.pow", "builtins.sum", "builtins.max", "builtins.min")
_signature = functools.cache(inspect.signature)


def is_namespace(value: Any) -> bool:
    """Whether its attributes are read at each entry, as a module's or a plain class's are."""
    return type(value) in (types.ModuleType, type)


def is_written_here(function: Abstract) -> bool:
    return getattr(getattr(function, "value", None), "__module__", None) == subset.__name__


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


def _writes(row: Any, args: list[Abstract], kwargs: Keywords) -> bool:
    if not row.writes or row.writes_if is bool:
        return bool(row.writes)
    try:  # as `median` does only if it is asked to
        given = _signature(row.declaration).bind(*args, **kwargs).arguments
    except TypeError:
        return True
    parameters = _signature(row.declaration).parameters
    options = {
        name: fixed(x) for name, x in given.items() if type(parameters[name].default) is bool
    }
    return bool(row.writes_if({name: x.default for name, x in parameters.items()} | options))


def _changes_nothing(row: Any, args: list[Abstract], kwargs: Keywords) -> bool:
    is_plain = row.kind is not Kind.HOST and not (row.calls_back or _writes(row, args, kwargs))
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
    if isinstance(callee, type) and issubclass(callee, tuple) and "_fields" in vars(callee):
        return containers.named_tuple(c, callee, args, kwargs)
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
        if not is_pure or _may_write(callee, args, kwargs):
            if name in LOWERINGS:
                raise
            raise Unsupported(f"{name.removeprefix('builtins.')} is not compiled") from None
    return requests.call(c, Constant(callee), args, kwargs, c.truth(False))


def _may_write(callee: Any, args: list[Abstract], kwargs: Keywords) -> bool:
    parameters = _signature(callee).parameters if inspect.isfunction(callee) else ()
    names = *itertools.islice(parameters, len(args)), *kwargs
    return any(name.startswith(("out", "overwrite")) for name in names)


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
    if (
        isinstance(owner, Constant)
        and name in ("reduce", "accumulate")
        and len(args) < 3
        and "out" not in kwargs
        and "O" not in "".join(owner.value.types[:1])
    ):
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
        return number if name == "copy" else attributes.item(c, number)
    if number.kinds[1:]:
        arrays.settle_pending(c)
        return joins.by_cases(c, number, lambda case: _call_on_number(c, case, name, args, kwargs))
    if name.startswith("conj") and isinstance(number.element, Complex) and not (args or kwargs):
        return replace(number, element=Complex(number.element.real, -number.element.imag))
    return requests.call(
        c, Constant(getattr(number.kinds[0], name)), [number, *args], kwargs, c.truth(False)
    )
