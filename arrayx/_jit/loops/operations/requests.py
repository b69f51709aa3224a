"""Calling Python from compiled code, which then goes on.

The type of a result is found beforehand, by making the call on made-up arguments of the same
types. The real result is checked against that.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core._native import Level
from arrayx_signatures.core.rewriting.source import ignoring_warnings

from .. import _runtime as runtime
from ..context.state import LibraryCall, State
from ..context.storage import storage_of_kinds
from ..continuations import caller_at
from ..exits import Handover
from ..ir import INT, Value
from ..values import (
    TAGS,
    Abstract,
    Array,
    Call,
    Constant,
    Number,
    Object,
    Sequence,
    Unsupported,
    arrays_in,
    describe,
    leaves_of,
)
from . import arrays

Keywords = dict[str, Abstract]
DERIVATIVE = "derivative"
"""The lesson of a call whose arguments or results turn out to carry one."""
_MADE_UP_LENGTH = 4
_LONGEST_TUPLE = 8
_LARGEST = 1 << 14
_QUIET = ("ignore", None, Warning, re.compile("arrayx|numpy|scipy"), 0)


def _send(
    c: State, handover: Handover, caller: Any, names: Any, holder: int, form: Any, is_new: bool
) -> Value:
    if c.has_learnt(DERIVATIVE):
        raise Unsupported("a call of a library's function carries a derivative")
    c.requests.append(runtime.Request(handover.built, caller, tuple(names), holder, form, is_new))
    c.most_constants = max(c.most_constants, len(handover.constants))
    status = c.emit("call", *handover.values, dtype=INT, detail=len(c.requests) - 1)
    origins = [x.origins for x in arrays_in(Sequence(tuple(handover.items)))]
    lists = [x.holder for x in handover.items if isinstance(x, Object)]
    keeper = 0 if handover.borrows else [*lists, holder][0]
    c.library_calls[status] = LibraryCall(c.lesson(DERIVATIVE), frozenset().union(*origins), keeper)
    c.guard(~status.equals(int(runtime.FAILED)), None, c.exit_with_error())
    return status


def _caller(c: State) -> Any:
    frame = next(frame for frame in reversed(c.frames) if frame.is_users)
    return caller_at(c.line, frame.function.sample.__globals__)


def run(
    c: State, function: Abstract, args: list[Abstract], keeps: bool = False, holder: int = 0
) -> None:
    """Call a C function for its effect. It `keeps` its arguments, or only borrows them."""
    handover = Handover([function, *args], borrows=not keeps)
    _send(
        c,
        handover,
        None if keeps else _caller(c),
        (),
        holder or c.inputs.new_holder(),
        runtime.Form(),
        False,
    )


def call(
    c: State,
    function: Abstract,
    args: list[Abstract],
    kwargs: Keywords,
    is_ours: Value,
    twin: Any = None,
) -> Abstract:
    """Call a function that changes nothing; or if it does, one that has a harmless `twin`."""
    args, kwargs = (
        [arrays.settle(c, x) for x in args],
        {k: arrays.settle(c, x) for k, x in kwargs.items()},
    )
    given = Sequence((*args, *kwargs.values()))
    if c.marks_derivatives and any(isinstance(x, Object) for x in leaves_of(given)):
        raise Unsupported("a library's function is given a list, which may carry derivatives")
    is_fixed = _has_fixed_shapes(given) and not c.has_learnt("shapes vary")
    sample = _sample(c, twin or function.value, args, kwargs)
    holder = c.inputs.new_holder()
    form, read = _expected(c, sample, holder, is_fixed, is_ours)
    if twin is not None:
        arrays.settle_pending(c)
    handover = Handover([function, *given.items], borrows=True)
    is_direct = twin is not None and not kwargs and type(sample) in TAGS
    status = _send(
        c, handover, None if is_direct else _caller(c), kwargs, holder, form, not is_direct
    )
    if twin is not None:
        c.note_store([])
        c.pin(Object(holder, None))
    elif _is_discrete(sample):
        c.library_calls[status] = c.library_calls[status]._replace(origins=frozenset())
    c.guard(status.equals(int(runtime.ACCEPTED)), c.lesson("shapes vary"))
    result = read()
    if twin is not None:
        c.pin(result)
    return result


def _is_discrete(result: Any) -> bool:
    """As that of `allclose` or `argsort` is, which takes no derivative from the arrays given."""
    if isinstance(result, tuple):
        return all(map(_is_discrete, result))
    return numpy.dtype(getattr(result, "dtype", type(result))).kind in "biu"


def _is_small(value: Array | Number) -> bool:
    """Whether a made-up argument may be just like it. The call may never really be made."""
    if isinstance(value, Array):
        return math.prod(length.known or 1 for length in value.shape) <= _LARGEST
    return value.known is not None and (value.has_only("fc") or abs(int(value.known)) <= 1024)


def _has_fixed_shapes(value: Abstract) -> bool:
    match value:
        case Array():
            return all(length.known is not None for length in value.shape) and _is_small(value)
        case Number():
            return _is_small(value) or value.has_only("fc")
        case Sequence(items) | Call(_, items):
            return all(map(_has_fixed_shapes, items))
    return not isinstance(value, Object)


def _made_up(value: Abstract, position: int, lengths: dict[Value, int]) -> Any:
    match value:
        case Number(element, kinds):
            if _is_small(value):
                return value.known
            return kinds[-1](position + 1 if element.dtype.kind in "iu" else (position + 1) / 8)
        case Array(dtype):
            shape = [lengths[n] for n in value.shape]
            if dtype.kind in "iub":
                return numpy.full(shape, dtype.kind == "b", dtype)
            if len(shape) > 1 and shape[-1] == shape[-2]:  # which any factorisation takes
                return numpy.broadcast_to(numpy.eye(shape[-1], dtype=dtype), shape).copy()
            return numpy.linspace(0.1, 0.9, numpy.prod(shape, dtype=int), dtype=dtype).reshape(
                shape
            )
        case Sequence(items, kind):
            made = [_made_up(item, position, lengths) for item in items]
            return made if kind is list else tuple(made)
        case Call(function, items):
            return function(*[_made_up(item, k, lengths) for k, item in enumerate(items)])
        case Constant(constant) if not callable(constant) or isinstance(constant, type):
            return constant
        case Object(_, list() as items) if all(type(item) in TAGS for item in items):
            return list(items) or [0.5]
    raise Unsupported(f"an argument is {describe(value)}")


class _Trial(Level):
    """Stops a made-up call before it draws or communicates, as dropout would."""

    def before_side_effect(self) -> None:
        raise ValueError("it has a side effect")


def _sample(c: State, function: Callable[..., Any], args: list[Abstract], kwargs: Keywords) -> Any:
    given = arrays_in(Sequence((*args, *kwargs.values())))
    axes, most = (
        [n for array in given for n in array.shape],
        _LARGEST if all(map(_is_small, given)) else 32,
    )
    # A length that varies most likely matches one that does not.
    for length in dict.fromkeys([_MADE_UP_LENGTH, *[min(n.known, most) for n in axes if n.known]]):
        lengths = {n: length if n.known is None else min(n.known, most) for n in axes}
        made = [_made_up(x, k, lengths) for k, x in enumerate(args)]
        named = {name: _made_up(x, len(args), lengths) for name, x in kwargs.items()}
        key = c.frame.node, function, _signature([made, list(named.values())])
        if key not in c.samples:
            try:
                with numpy.errstate(all="ignore"), ignoring_warnings(_QUIET), _Trial():
                    c.samples[key] = function(*made, **named)
                if runtime.shares_memory(c.samples[key], [*made, *named.values()]):
                    c.samples[key] = ValueError("it is a view")
            except Exception as error:
                c.samples[key] = error
        if not isinstance(sample := c.samples[key], Exception):
            return sample
    raise Unsupported(f"its result cannot be foreseen: {sample}")


def _signature(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_signature, value))
    return (value.dtype, value.shape) if isinstance(value, numpy.ndarray) else repr(value)


def _expected(c: State, sample: Any, holder: int, is_fixed: bool, is_ours: Value) -> Any:
    """The form of a result like this one, and what then reads it."""
    if type(sample) in TAGS:
        return c.inputs.number_form({type(sample)}, storage_of_kinds([type(sample)]))
    if isinstance(sample, tuple) and len(sample) <= _LONGEST_TUPLE:
        holders = [c.inputs.new_holder() for _ in sample]
        pairs = [
            _expected(c, x, k, is_fixed, is_ours) for x, k in zip(sample, holders, strict=True)
        ]
        form: runtime.Form = runtime.Instance(
            type(sample), tuple(zip(holders, [x[0] for x in pairs], strict=True))
        )
        return form, lambda: Sequence(tuple(read() for _, read in pairs), type(sample))
    if (layout := runtime.usable_layout(sample)) is None:
        raise Unsupported(f"it gives {describe(Constant(sample))}")
    shape = list(layout.shape) if is_fixed else [None] * layout.ndim
    is_dense = layout.flags.c_contiguous and not c.has_learnt("shapes vary")
    form, read = c.inputs.array_form(
        holder, None, layout, shape, None if is_dense else [None] * layout.ndim
    )

    def read_array() -> Array:
        array = read(is_ours)
        c.library_calls[array.base] = LibraryCall(c.lesson(DERIVATIVE))
        return arrays.adopted(c, array)

    return form, read_array
