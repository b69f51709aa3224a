"""Random numbers, from the very generator that the program uses and in the same order.

The commonest single draws call NumPy's C functions. Any other calls the method.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core.internals import bit_generator_of

from ..context.inputs import apply, itself
from ..context.state import State
from ..ir import FLOAT, INT, POINTER, UINT, Value
from ..values import Abstract, Method, Number, Object, Unsupported
from . import arrays, elements, requests
from .numbers import as_float, is_number
from .registry import integer

ctypes = lazy.Module("ctypes")

# By name, since importing `numpy.random` takes as long as compiling a loop.
_NUMPYS = ("numpy.random._generator.Generator", "numpy.random.mtrand.RandomState")
_OURS = ("arrayx.random.Generator", "arrayx.random.RandomState")
_EXPORTS = ("random_standard_uniform", "random_standard_normal", "random_bounded_uint64")
_NOT_DRAWS = "seed shuffle permuted set_state get_state setstate getstate spawn bytes".split()


def is_generator(value: Abstract) -> bool:
    return isinstance(value, Object) and _class_of(value) in (*_NUMPYS, *_OURS, "random.Random")


def _class_of(value: Object) -> str:
    return f"{type(value.sample).__module__}.{type(value.sample).__qualname__}"


def has_method(value: Abstract, name: str) -> bool:
    return is_generator(value) and callable(getattr(type(value.sample), name, None))


def global_generator(c: State) -> Object:
    return c.inputs.load(0, itself, numpy.random.random.__self__)  # type: ignore[no-any-return, attr-defined]


def _bit_generator(generator: Any) -> int:
    return bit_generator_of(generator).ctypes.bit_generator.value  # type: ignore[no-any-return]


@functools.cache
def _address(name: str) -> int:
    """NumPy exports its distributions from this module, for callers such as CFFI. Else 0."""
    library = ctypes.CDLL(sys.modules[numpy.random.Generator.__module__].__file__)
    return ctypes.cast(getattr(library, name, None), ctypes.c_void_p).value or 0


def _function(owner: Any, name: str) -> int:
    return _address(name)


class _Source:
    def __init__(self, c: State, generator: Object) -> None:
        self.c, self.is_legacy = c, isinstance(generator.sample, numpy.random.RandomState)
        self.bits = c.inputs.load(generator.holder, apply, _bit_generator, False).element.cast(
            POINTER
        )

    def _call(self, name: str, dtype: Any, *args: Value) -> Value:
        function = self.c.inputs.load(0, _function, name, False).element.cast(POINTER)
        return self.c.emit("invoke", function, self.bits, *args, dtype=dtype)

    def uniform(self) -> Value:
        return self._call("random_standard_uniform", FLOAT)

    def normal(self) -> Value:
        return self._call("random_standard_normal", FLOAT)

    def integer(self, low: Value, high: Value) -> Value:
        self.c.guard((low < high) & high.fits("subtract", low))
        mask = span = (high - low - 1).cast(UINT)
        for shift in 1, 2, 4, 8, 16, 32:
            mask |= mask.apply("right_shift", shift)
        is_masked = self.c.truth(self.is_legacy).cast(INT)
        drawn = self._call("random_bounded_uint64", UINT, low.cast(UINT), span, mask, is_masked)
        return drawn.cast(INT).within(low.low, high.high - 1)


def _natively(c: State, source: _Source, name: str, args: list[Abstract]) -> Number | None:
    match name, len(args), source.is_legacy:
        case ("random", 0, _) | ("random_sample" | "rand", 0, True):
            return Number.of(source.uniform(), float)
        case "uniform", 0 | 2, _:
            low, high = [as_float(c, x) for x in args] or [c.constant(x, FLOAT) for x in (0, 1)]
            c.guard((high - low > 0) & elements.is_finite(high - low))
            return Number.of(low + (high - low) * source.uniform(), float)
        case "standard_normal", 0, False:
            return Number.of(source.normal(), float)
        case "normal", 0 | 2, False:
            mean, scale = [as_float(c, x) for x in args] or [c.constant(x, FLOAT) for x in (0, 1)]
            c.guard(scale > 0)
            return Number.of(mean + scale * source.normal(), float)
        case ("integers", 1 | 2, False) | ("randint", 1 | 2, True):
            low, high = [c.constant(0), *[integer(c, x) for x in args]][-2:]
            return Number.of(source.integer(low, high), int if source.is_legacy else numpy.int64)
    return None


def draw(
    c: State, generator: Object, name: str, args: list[Abstract], kwargs: dict[str, Abstract]
) -> Abstract:
    if name in _NOT_DRAWS or name.startswith("_") or "out" in kwargs:
        raise Unsupported(f"{name} is not a plain draw")
    is_ours = c.truth(_class_of(generator) in _OURS)
    if is_ours.known:
        generator = c.inputs.load(generator.holder, getattr, "_plain")
    kind = type(generator.sample)
    has_functions = _class_of(generator) in _NUMPYS and all(map(_address, _EXPORTS))
    if has_functions and not kwargs and all(map(is_number, args)):
        arrays.settle_pending(c)
        if (number := _natively(c, _Source(c, generator), name, args)) is not None:
            c.note_store([])
            c.pin(number)
            return number
    spare = numpy.random.default_rng(0) if _class_of(generator) == _NUMPYS[0] else kind(0)
    return requests.call(c, Method(generator, name), args, kwargs, is_ours, getattr(spare, name))
