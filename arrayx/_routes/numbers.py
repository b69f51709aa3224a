"""Twins of the functions that take and give Python's numbers: `math`, `cmath`, `float`, `item`.

Each first runs the original on the values, which raises whatever Python would.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy

import arrayx as ax
from arrayx_signatures.core._native import (
    Scalar,
    active_levels,
    innermost_level,
    is_arrayx,
    values_of,
)
from arrayx_signatures.core.nested import Arguments, Keywords, map_call
from arrayx_signatures.core.rewriting._detours import holds_derivative
from arrayx_signatures.core.rewriting.routes import Call, Route, to

from . import VALUES, declare

Formula = Callable[..., Any]


def _value(leaf: Any) -> Any:
    return values_of(leaf)[()] if is_arrayx(leaf) else leaf


def _as_number(kind: type, value: Any) -> Any:
    """What `kind(value)` gives, as a tracked scalar if it carries a derivative."""
    if not holds_derivative(value):
        return kind(value)
    scalar = value if type(value) is Scalar else value.reshape(())[()]
    return scalar if scalar.dtype == kind else scalar.astype(kind)[()]


_real = functools.partial(_as_number, float)
_complex = functools.partial(_as_number, complex)


def _examples(x: Any) -> Any:
    """NumPy's array of the value of `x` in every example of the running batches."""
    if (level := innermost_level([x])) is None:
        return values_of(x)
    return level.below(lambda: _examples(level.batch_of(x) if level.batches else x))


def _accepts_batch(function: Formula, x: Any) -> bool:
    """Whether `x` is a batch, and no example raises. Reading `x` itself would make `vmap` loop."""
    if type(x) is not Scalar or not any(level.batches for level in active_levels()):
        return False
    try:
        return bool([*map(function, _examples(x).flat)])
    except (ArithmeticError, TypeError, ValueError):
        return False


def _like_python(formula: Formula, convert: Formula = _real) -> Route:
    def twin(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != 1 or not _accepts_batch(function, *args):
            map_call(function, _value, args, kwargs)
        return formula(*map(convert, args), **kwargs)

    return Route(lambda function, args, kwargs: (twin, (function, *args), kwargs))


def _rounding(step: Formula) -> Route:
    """Gives Python's integer, but also runs `step`, by which the rules of integrals see a jump."""

    def redirect(function: Any, args: Arguments, kwargs: Keywords) -> Call:
        if kwargs or len(args) != 1:  # `round` to some digits gives a float
            return function, args, kwargs
        if is_arrayx(x := args[0]) and x.dtype.kind == "f":
            step(x)
        return VALUES.redirect(function, args, kwargs)

    return Route(redirect)


def _of_iterables(formula: Formula) -> Route:
    """For a function of iterables, which must be run to see whether they hold a derivative."""
    route = _like_python(formula, lambda values: list(map(_real, values)))

    def redirect(function: Any, args: Arguments, kwargs: Keywords) -> Call:
        args = tuple(list(each) if isinstance(each, Iterable) else each for each in args)
        call = function, args, kwargs
        return route.redirect(*call) if holds_derivative(args) else call

    return Route(redirect, always=True)


def _log(x: Any, base: Any = None) -> Any:
    return ax.log(x) if base is None else ax.log(x) / ax.log(base)


def _hypot(*lengths: Any) -> Any:
    return functools.reduce(ax.hypot, lengths) if len(lengths) > 1 else abs(lengths[0])


def _fsum(terms: list[Any]) -> Any:
    total, exact = ax.sum(terms), math.fsum(map(_value, terms))
    return exact + (total - ax.stop_gradient(total)) if math.isfinite(_value(total)) else total


def _remainder(x: Any, y: Any) -> Any:
    nearest, toward_zero = math.remainder(_value(x), _value(y)), ax.fmod(x, y)
    if nearest == _value(toward_zero):
        return toward_zero
    return toward_zero - numpy.sign(_value(x)) * abs(y)


def _frexp(x: Any) -> tuple[Any, int]:
    exponent = math.frexp(_value(x))[1]
    return ax.ldexp(x, -exponent), exponent


def _from_parts(real: Any = 0.0, imag: Any = 0.0) -> Any:
    real, imag = (x.reshape(()) if is_arrayx(x) else x for x in (real, imag))
    if ax.iscomplexobj(real) or ax.iscomplexobj(imag):
        return _complex(real) + 1j * _complex(imag)
    # Arithmetic would lose the sign of a zero, which picks the side of a branch cut.
    number = ax.zeros((), complex, device=(real if is_arrayx(real) else imag).device)
    number.real, number.imag = real, imag
    return number[()]


def _item(array: Any, *index: Any) -> Any:
    numpy.broadcast_to(False, array.shape).item(*index)  # for NumPy's errors
    index = index[0] if len(index) == 1 and isinstance(index[0], tuple) else index
    element = array[index] if len(index) == array.ndim else array.flat[index[0] if index else 0]
    return _complex(element) if array.dtype.kind == "c" else _real(element)


def _tolist(array: Any) -> Any:
    return [_tolist(row) for row in array] if array.ndim else _item(array)


_SHARED = "acos acosh asin asinh atan atanh cos cosh exp log10 sin sinh sqrt tan tanh"
_REAL = "atan2 cbrt copysign degrees exp2 expm1 fabs fmod log1p log2 modf pow radians"

for _name in _SHARED.split():
    declare("cmath", _name, _like_python(getattr(ax, _name), _complex))
for _name in f"{_SHARED} {_REAL}".split():
    declare("math", _name, _like_python(getattr(ax, _name)))
for _name, _route in {
    "dist": _of_iterables(lambda p, q: _hypot(*(a - b for a, b in zip(p, q, strict=True)))),
    "erf": _like_python(lambda x: ax.special.erf(x)),
    "erfc": _like_python(lambda x: ax.special.erfc(x)),
    "fma": _like_python(lambda x, y, z: x * y + z),
    "frexp": _like_python(_frexp),
    "fsum": _of_iterables(_fsum),
    "gamma": _like_python(lambda x: ax.special.gamma(x)),
    "hypot": _like_python(_hypot),
    "ldexp": _like_python(lambda x, exponent: ax.ldexp(x, int(exponent))),
    "lgamma": _like_python(lambda x: ax.special.gammaln(x)),
    "log": _like_python(_log),
    "nextafter": _like_python(ax.nextafter),
    "remainder": _like_python(_remainder),
}.items():
    declare("math", _name, _route)
declare("math", "isclose isfinite isinf isnan ulp", VALUES)
for _name in "ceil", "floor", "trunc":
    declare("math", _name, _rounding(getattr(ax, _name)))

declare("cmath", "log", _like_python(_log, _complex))
declare("cmath", "phase", _like_python(ax.angle, _complex))
declare("cmath", "polar", _like_python(lambda z: (abs(z), ax.angle(z)), _complex))
declare("cmath", "rect", _like_python(lambda r, phi: _from_parts(r * ax.cos(phi), r * ax.sin(phi))))
declare("cmath", "isclose isfinite isinf isnan", VALUES)

declare("builtins", "int", _rounding(ax.trunc))
declare("builtins", "round", _rounding(ax.rint))
declare("builtins", "float", _like_python(lambda x: x))
declare("builtins", "complex", _like_python(_from_parts, lambda x: x))
declare("arrayx.ndarray", "item", to(_item))
declare("arrayx.ndarray", "tolist", to(_tolist))
