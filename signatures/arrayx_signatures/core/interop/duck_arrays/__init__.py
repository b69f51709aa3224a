"""Calls that mix a tracked or device array with a duck array.

A duck array adds a meaning to its numbers: an index, named axes, a mask or a unit. A call must
keep that meaning wherever NumPy would, or be refused.

pandas     A result is a Series or a DataFrame whose columns hold tracked arrays.
masked     A result is a tracked array beside its mask.
matrix     A result is a stand-in for a `numpy.matrix`, wherever NumPy's is one.
xarray     Its own `__array_ufunc__` runs, and keeps a tracked array as it is.
any other  Its own `__array_ufunc__` runs, and is refused if it converts a tracked array.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy

from .... import lazy
from ..._native import Op, is_arrayx, is_special, leaves_in, registered_ops, ufunc
from ...nested import Arguments, Keywords, map_call
from ...rows import Kind, ax
from . import masked, matrices
from .kinds import is_duck, is_duck_type, library_of

__all__ = [
    "by_position",
    "call",
    "holds_special",
    "is_duck",
    "is_duck_type",
    "map_held",
    "numbers_of",
    "with_numbers",
]

_pandas, _xarray = lazy.Module(f"{__name__}.tables"), lazy.Module(f"{__name__}.named")
_masked_functions = lazy.Module(f"{__name__}.masked_functions")

# NumPy leaves these functions to a method of their first argument.
_BY_METHOD = frozenset(
    """all amax amin any argmax argmin argsort around cumprod cumsum fix isneginf isposinf max mean
    min prod repeat round squeeze std sum take transpose var""".split()
)
# These put xarray's names on their result.
_NAMED_BY_XARRAY = frozenset(
    """array_split compress delete diagflat dsplit flip hsplit imag insert isreal linalg.cholesky
    linalg.eig linalg.eigh linalg.inv linalg.lstsq linalg.pinv linalg.qr linalg.solve linalg.svd
    nonzero ones_like real reshape split swapaxes vsplit zeros_like""".split()
)
# These read the numbers of any array, and nothing else.
_READ_NUMBERS = frozenset(
    """array asarray ascontiguousarray asfortranarray bincount convolve copyto einsum full getitem
    interp ndarray.fill outer place put put_along_axis putmask select setitem tensordot ufunc.at
    vdot where""".split()
)


def call(
    op: Op[..., Any], args: Arguments, kwargs: Keywords, spelling: Callable[..., Any] | None = None
) -> Any:
    """The result, or NotImplemented if no operand is special. `spelling` is the operator used."""
    leaves = leaves_in((*args, *kwargs.values()))
    is_for_masks = op.row.is_adapted and masked.TrackedMaskedArray in map(type, leaves)
    if is_for_masks and (twin := _masked_functions.twins().get(id(op.reference))):
        return twin(*args, **kwargs)
    if op.draws and op.row.is_adapted and any(_has_labels(x) and holds_special(x) for x in leaves):
        return map_call(op, by_position, args, kwargs)
    is_numpys = op.reference is not None and (type(op) is ufunc or not op.row.is_adapted)
    if not is_numpys or not any(map(holds_special, leaves)):
        return NotImplemented
    name, ducks = op.row.name, list(filter(is_duck, leaves))
    has_matrix = name not in _READ_NUMBERS and any(map(matrices.is_matrix, ducks))
    if has_matrix or matrices.TrackedNumpyMatrix in map(type, ducks):
        return matrices.call(spelling or op, spelling or op.reference, args, kwargs)
    if type(op) is ufunc and any(map(is_duck, args[: op.nin])):
        return _call_ufunc(op, args, kwargs, spelling or op.reference)
    if op is ax.linalg.matmul:
        return ax.matmul(*args)
    if op.row in (ax.clip.row, registered_ops()["ndarray.clip"].row):
        return _clip(ducks[0], *args, **kwargs)
    if (result := masked.call(name, args, kwargs)) is not NotImplemented:
        return result
    first = args[0] if args else kwargs.get(op.row.positional[0])
    has_names = any(library_of(type(duck)) == "xarray" for duck in ducks)
    if (name in _BY_METHOD and _has_labels(first)) or (name in _NAMED_BY_XARRAY and has_names):
        numpys = getattr(op.reference, "_implementation", op.reference)
        return _naming(name, ducks[0], numpys, args, kwargs)
    if op.row.kind is not Kind.HOST and any(map(is_duck, op.row.written(args, kwargs))):
        raise TypeError(f"{name} cannot write a tracked or device array to a {_name(ducks[0])}")
    result = map_call(op, functools.partial(_numbers, name), args, kwargs)
    may_keep_type = name not in _READ_NUMBERS and not (op.row.writes or op.row.calls_back)
    if may_keep_type and any(map(masked.is_masked_array, ducks)):
        return masked.typed_as_by(op.reference, args, kwargs, result)
    return result


def by_position(value: Any) -> Any:
    """The numbers of a pandas or xarray object, without its labels; anything else as it is."""
    if type(value) is matrices.TrackedNumpyMatrix:
        return value.A
    if not _has_labels(value):
        return value
    if library_of(type(value)) == "xarray":
        return value.data if is_special(value.data) else numpy.asarray(value)
    return _pandas.values_of(value)


def numbers_of(value: Any) -> Any:
    """Like `by_position`, but a masked array gives its numbers too, with zeros if masked."""
    return value.filled(0) if masked.is_masked_array(value) else by_position(value)


def with_numbers(model: Any, array: Any) -> Any:
    """The inverse of `numbers_of`: `array` with the labels or the mask of `model`."""
    if masked.is_masked_array(model):
        return masked.with_values(model, array)
    if type(model) is matrices.TrackedNumpyMatrix:
        return matrices.as_matrix(array)
    if not _has_labels(model):
        return array
    if _is_from_pandas(model):
        return _pandas.labelled_like(model, array, "a transform")
    return _xarray.marked(model.copy(deep=False, data=array))


def map_held(function: Callable[[Any], Any], value: Any) -> Any:
    """A duck array with `function` applied to the arrayx arrays in it; anything else as it is."""
    if not (is_duck(value) and any(map(is_arrayx, _contents(value)))):
        return value
    if type(value) is masked.TrackedMaskedArray:
        return with_numbers(value, function(value._values))
    if type(value) is matrices.TrackedNumpyMatrix:
        return matrices.as_matrix(function(value.A))
    if _is_from_pandas(value):
        return _pandas.map_tracked(function, value)
    if _has_labels(value):
        return with_numbers(value, function(value.data))
    return value.map(functools.partial(map_held, function), keep_attrs=True)  # a Dataset


def _call_ufunc(op: ufunc, args: Arguments, kwargs: Keywords, spelling: Any) -> Any:
    name, inputs, options = op.row.name, args[: op.nin], dict(kwargs)
    ducks = list(filter(is_duck, inputs))
    out = options.pop("out", args[op.nin :])
    targets = [target for target in (out if type(out) is tuple else (out,)) if target is not None]
    if targets:
        if "where" in options or op.nout > 1 or is_duck(targets[0]):
            raise TypeError(f"{name} cannot take this out or where beside a {_name(ducks[0])}")
        result = _call_ufunc(op, inputs, options, spelling)
        ax.copyto(targets[0], _numbers(name, result))
        return with_numbers(result, targets[0])  # so in NumPy too, `x += series` gives a Series
    if all(map(masked.is_masked_array, ducks)):
        return masked.elementwise(op, inputs, options, spelling)
    if all(map(_is_from_pandas, ducks)):
        return _pandas.elementwise(op, inputs, options)
    for duck in ducks:
        hook = type(duck).__array_ufunc__
        if hook is not numpy.ndarray.__array_ufunc__ and not masked.is_masked_array(duck):
            result = _naming(name, duck, hook, (duck, op.reference, "__call__", *inputs), options)
            if result is not NotImplemented:
                return _xarray.marked(result) if library_of(type(result)) == "xarray" else result
    raise _refusal(name, ducks[0])


def _clip(duck: Any, a: Any, a_min: Any = None, a_max: Any = None, *rest: Any, **named: Any) -> Any:
    lower, upper = named.pop("min", a_min), named.pop("max", a_max)
    if any(option is not None for option in (*rest, *named.values())):
        raise TypeError(f"clip takes only bounds beside a {_name(duck)}")
    if _is_from_pandas(a):
        lower, upper = _pandas.bound(a, lower, -numpy.inf), _pandas.bound(a, upper, numpy.inf)
    raised = a if lower is None else ax.maximum(a, lower)
    return raised if upper is None else ax.minimum(raised, upper)


def _numbers(name: str, value: Any) -> Any:
    """An argument as the row of this name reads it."""
    if not is_duck(value):
        return value
    if _has_labels(value):
        return by_position(value)
    if masked.is_masked_array(value):
        return masked.numbers(name, value, ignores_mask=name in _READ_NUMBERS)
    if name in _READ_NUMBERS:
        return numpy.asarray(value)
    raise _refusal(name, value)


def _naming(name: str, duck: Any, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Run another library's code, which may be refused when it converts a tracked array."""
    try:
        return function(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"{name} of a {_name(duck)}: {error}") from error


def _refusal(name: str, duck: Any) -> TypeError:
    return TypeError(
        f"{name} cannot combine a {_name(duck)} with a tracked or device array; "
        "if only its numbers are meant, convert it with asarray"
    )


def holds_special(value: Any) -> bool:
    """Whether it is a tracked, deferred or device array, or a duck array with one in it."""
    return any(map(is_special, _contents(value)))


def _contents(value: Any) -> Iterator[Any]:
    if type(value) is masked.TrackedMaskedArray:
        yield value._values
    elif type(value) is matrices.TrackedNumpyMatrix:
        yield value.A
    elif _is_from_pandas(value):
        yield from _pandas.tracked_columns(value)
    elif _has_labels(value):
        yield getattr(value, "variable", value)._data  # `data` would load a file
    elif library_of(type(value)) == "xarray" and hasattr(value, "data_vars"):
        yield from (part.variable._data for part in value.data_vars.values())
    else:
        yield value


def _has_labels(value: Any) -> bool:
    is_named = library_of(type(value)) == "xarray" and hasattr(type(value), "data")
    return is_named or _is_from_pandas(value)


def _is_from_pandas(value: Any) -> bool:
    return library_of(type(value)) == "pandas" and is_duck(value)


def _name(duck: Any) -> str:
    return type(duck).__name__.removeprefix("Tracked")
