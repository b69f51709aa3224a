"""Routes from plain NumPy's functions, classes and methods to arrayx's."""

from __future__ import annotations

import types
from typing import Any

import numpy

import arrayx as ax
from arrayx_signatures.core._native import Op, ufunc_for
from arrayx_signatures.core.interop.foreign import row_for_special_function
from arrayx_signatures.core.nested import Arguments, Keywords
from arrayx_signatures.core.refusals import refused_by
from arrayx_signatures.core.rewriting import callees
from arrayx_signatures.core.rewriting._detours import holds_derivative
from arrayx_signatures.core.rewriting.routes import Call, Route, by_name, to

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


def _random(function: Any) -> Route | None:
    def refuse(function: Any, args: Arguments, kwargs: Keywords) -> Call:
        raise refused_by(f"numpy.random's {function.__name__}")

    # A shuffle only moves what it is given.
    return None if getattr(function, "__name__", "shuffle") == "shuffle" else Route(refuse)


def _poly1d(coefficients: Any, *args: Any, **kwargs: Any) -> Any:
    return numpy.poly1d(ax.asarray(coefficients), *args, **kwargs)


def _vectorized(vectorized: Any, /, *args: Any, **kwargs: Any) -> Any:
    ours = object.__new__(ax.vectorize)
    vars(ours).update(vars(vectorized))
    return ours(*args, **kwargs)


def _series(series: Any, x: Any) -> Any:
    numpys = next(kind for kind in type(series).__mro__ if kind.__module__.startswith("numpy."))
    return counterpart(numpys)(series.coef, series.domain, series.window)(x)


by_name["numpy"] = _by_counterpart
declare("numpy", "poly1d", lambda callee: to(_poly1d) if callee is numpy.poly1d else None)
declare("numpy", "random", _random)
declare("numpy", "ufunc", _ufunc)
declare(
    "numpy", "ndarray", lambda method: None if method is numpy.ndarray else Route(_array_method)
)
declare("numpy.lib", "vectorize.__call__", to(_vectorized))
declare("numpy.lib", "AxisConcatenator.__getitem__ nd_grid.__getitem__", Route(_index_trick, True))
declare("numpy.polynomial", "ABCPolyBase.__call__", to(_series))
