"""Routes from plain NumPy's functions, classes and methods to arrayx's."""

from __future__ import annotations

import types
from typing import Any

import numpy

import arrayx as ax
from arrayx_signatures.core._native import Op, ufunc_for
from arrayx_signatures.core.interop.duck_arrays import by_position, masked_functions
from arrayx_signatures.core.interop.duck_arrays.matrices import as_matrix
from arrayx_signatures.core.interop.foreign import row_for_special_function
from arrayx_signatures.core.nested import Arguments, Keywords
from arrayx_signatures.core.refusals import refused_by
from arrayx_signatures.core.rewriting import callees
from arrayx_signatures.core.rewriting._detours import holds_derivative
from arrayx_signatures.core.rewriting.routes import Call, Route, by_name, to
from arrayx_signatures.core.rows import Kind

from .. import _scaled_draws
from .._namespaces.mirror import counterpart
from . import declare


def _by_counterpart(function: Any) -> Route | None:
    ours = counterpart(function)
    if isinstance(ours, type) and issubclass(ours, numpy.number | numpy.bool):
        return to(lambda value: ax.asarray(value).astype(ours)[()])
    if ours is function:
        return None
    if (route := callees.route_for(ours)) is None:
        return to(ours)

    def redirect(function: Any, args: Arguments, kwargs: Keywords) -> Call:
        is_tracked = holds_derivative((args, kwargs))
        return route.redirect(ours if is_tracked and route.always else function, args, kwargs)

    return Route(redirect, route.always)


def _ufunc(function: Any) -> Route:
    if type(function) is numpy.ufunc:
        return to(row_for_special_function(function) or ufunc_for(function))
    return Route(_ufunc_method)


def _ufunc_method(method: Any, args: Arguments, kwargs: Keywords) -> Call:
    is_bound = isinstance(method, types.BuiltinMethodType)
    return (
        getattr(ufunc_for(method.__self__), method.__name__) if is_bound else method,
        args,
        kwargs,
    )


def _array_method(method: Any, args: Arguments, kwargs: Keywords) -> Call:
    everything = (method.__self__, *args) if hasattr(method, "__self__") else args
    ours = getattr(ax.ndarray, method.__name__, None)
    # NumPy's array could not hold what was written to it, and a subclass has its own meaning.
    if isinstance(ours, Op) and not ours.row.writes and type(everything[0]) is numpy.ndarray:
        return ours, everything, kwargs
    return method, args, kwargs


def _index_trick(method: Any, args: Arguments, kwargs: Keywords) -> Call:
    trick, key = args
    parts = key if type(key) is tuple else (key,)
    ends = [(x.start, x.stop, x.step) for x in parts if type(x) is slice]
    if not holds_derivative((parts, ends)) or (ours := counterpart(trick)) is trick:
        return method, args, kwargs
    return ours.__getitem__, (key,), kwargs


_CONSTANTS = {float, int, numpy.random.Generator, numpy.random.RandomState}


def _random(function: Any) -> Route | None:
    # A shuffle only moves what it is given. Else the derivative may be in a Series.
    return None if getattr(function, "__name__", "shuffle") == "shuffle" else Route(_draw, True)


def _draw(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    """Our methods can draw from NumPy's generators, as the module's functions are bound to one."""
    for each in (*args, *kwargs.values()):  # a plain loop, as every draw under a transform runs it
        if type(each) not in _CONSTANTS and holds_derivative([by_position(each)]):
            break
    else:
        return function, args, kwargs
    args = (function.__self__, *args) if hasattr(function, "__self__") else args
    ours = _scaled_draws.method(args[0], function.__name__) if args else None
    if not isinstance(ours, Op) or ours.row.kind is Kind.HOST:
        raise refused_by(f"numpy.random's {function.__name__}")
    return ours, args, kwargs


def _masked(callee: Any) -> Route | None:
    is_object = getattr(callee, "__name__", "") == "__call__"  # as `numpy.ma.sqrt` is
    if not is_object and id(callee) not in masked_functions.twins():
        return _by_counterpart(callee)

    def redirect(function: Any, args: Arguments, kwargs: Keywords) -> Call:
        twin = masked_functions.twins().get(id(args[0] if is_object else function))
        if twin and masked_functions.is_tracked(args, kwargs):
            return twin, args[is_object:], kwargs
        return function, args, kwargs

    return Route(redirect, always=True)  # the derivative may be inside a masked array


def _poly1d(coefficients: Any, *args: Any, **kwargs: Any) -> Any:
    return numpy.poly1d(ax.asarray(coefficients), *args, **kwargs)


def _matrix(data: Any, dtype: Any = None, copy: bool = True) -> Any:
    array = ax.array(by_position(data), dtype, copy=copy or None)
    if array.ndim > 2:
        raise ValueError("matrix must be 2-dimensional")
    return as_matrix(array)


def _vectorized(vectorized: Any, /, *args: Any, **kwargs: Any) -> Any:
    ours = object.__new__(ax.vectorize)
    vars(ours).update(vars(vectorized))
    return ours(*args, **kwargs)


def _series(series: Any, x: Any) -> Any:
    numpys = next(kind for kind in type(series).__mro__ if kind.__module__.startswith("numpy."))
    return counterpart(numpys)(series.coef, series.domain, series.window)(x)


by_name["numpy"] = _by_counterpart
declare("numpy", "poly1d", lambda callee: to(_poly1d) if callee is numpy.poly1d else None)
declare("numpy", "matrix", lambda callee: to(_matrix) if callee is numpy.matrix else None)
declare("numpy", "asmatrix", to(lambda data, dtype=None: _matrix(data, dtype, False)))
declare("numpy", "ma", _masked)
declare("numpy", "random", _random)
declare("numpy", "ufunc", _ufunc)
declare(
    "numpy", "ndarray", lambda method: None if method is numpy.ndarray else Route(_array_method)
)
declare("numpy.lib", "vectorize.__call__", to(_vectorized))
declare("numpy.lib", "AxisConcatenator.__getitem__ nd_grid.__getitem__", Route(_index_trick, True))
declare("numpy.polynomial", "ABCPolyBase.__call__", to(_series))
