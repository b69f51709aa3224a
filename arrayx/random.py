"""Random numbers, as in `numpy.random`: the same streams, draw for draw."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from arrayx_signatures.core._native import announce_side_effect, is_arrayx, layout_of
from arrayx_signatures.core.internals import bit_generator_of
from arrayx_signatures.core.interop.callers import pickles_as_numpy
from arrayx_signatures.core.interop.classes import CountsNumpys
from arrayx_signatures.core.interop.foreign import adapt, adapt_method
from arrayx_signatures.core.refusals import refused_by
from arrayx_signatures.core.rows import ax

from . import _scaled_draws
from ._namespaces import mirror as _mirror
from ._namespaces.classes import constructor, for_numpy

SeedSequence = constructor(numpy.random.SeedSequence, __name__)
MT19937 = constructor(numpy.random.MT19937, __name__)
PCG64 = constructor(numpy.random.PCG64, __name__)
PCG64DXSM = constructor(numpy.random.PCG64DXSM, __name__)
Philox = constructor(numpy.random.Philox, __name__)
SFC64 = constructor(numpy.random.SFC64, __name__)


def _shuffle(shuffle: Callable[..., None], x: Any, *args: Any) -> None:
    announce_side_effect()
    if not is_arrayx(x):
        shuffle(x, *args)  # a list must arrive as itself, not as a copy with its arrays unwrapped
    else:
        len(x)  # refuses a 0-d array as NumPy does
        axis = normalize_axis_index(args[0] if args else 0, x.ndim)
        order = numpy.arange(x.shape[axis])
        shuffle(order)
        x[...] = x.take(order, axis)


# On a tracked or device array, these draw positions. NumPy draws the same ones whatever the values.


def _permutation(source: Any, x: Any, axis: int = 0) -> Any:
    x = ax.asarray(x)
    if x.ndim == 0:
        return source.permutation(operator.index(x))
    return x.take(source.permutation(x.shape[normalize_axis_index(axis, x.ndim)]), axis)


def _permuted(source: Any, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
    x = ax.asarray(x)
    positions = numpy.empty_like(layout_of(x), numpy.intp)  # the layout decides the order of draws
    positions[...] = numpy.arange(x.size).reshape(x.shape)
    result = x.ravel()[source.permuted(positions, axis=axis)]
    if out is None:
        return result
    out[...] = result
    return out


def _choice(
    source: Any,
    a: Any,
    size: Any = None,
    replace: bool = True,
    p: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    if _scaled_draws.constants.is_differentiated(p):
        raise refused_by("random's choice with p")
    a, p = ax.asarray(a), None if p is None else numpy.asarray(p)
    if a.ndim == 0:
        return source.choice(operator.index(a), size, replace, p, *args, **kwargs)
    if a.ndim > 1 and not isinstance(source, numpy.random.Generator):
        raise ValueError("a must be 1-dimensional")
    axis = args[0] if args else kwargs.pop("axis", 0)
    return a.take(source.choice(a.shape[axis], size, replace, p, *args, **kwargs), axis)


_BODIES: dict[str, Callable[..., Any]] = {
    "choice": _choice,
    "permutation": _permutation,
    "permuted": _permuted,
    **_scaled_draws.BODIES,
}


class Generator(numpy.random.Generator, metaclass=CountsNumpys):
    """A `numpy.random.Generator` whose draws are arrayx arrays."""

    _numpys = numpy.random.Generator

    def __init__(self, bit_generator: numpy.random.BitGenerator) -> None:
        super().__init__(bit_generator)
        self._plain = numpy.random.Generator(bit_generator)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Shuffle an array along an axis, or a list, in place."""
        _shuffle(self._plain.shuffle, x, axis)

    def __reduce__(self) -> tuple[Any, ...]:
        if type(self) is Generator and pickles_as_numpy():
            return self._plain.__reduce__()
        return type(self), (self.bit_generator,), None


class RandomState(numpy.random.RandomState, metaclass=CountsNumpys):
    """A `numpy.random.RandomState` whose draws are arrayx arrays."""

    _numpys = numpy.random.RandomState

    def __init__(self, seed: Any = None) -> None:
        self._plain = numpy.random.RandomState(for_numpy(seed))
        super().__init__(bit_generator_of(self._plain))

    def shuffle(self, x: Any) -> None:
        """Shuffle an array along its first axis, or a list, in place."""
        _shuffle(self._plain.shuffle, x)

    def __getstate__(self) -> dict[str, Any]:
        return self._plain.__getstate__()

    def __setstate__(self, state: Any) -> None:
        self._plain.__setstate__(state)

    def __reduce__(self) -> tuple[Any, ...]:
        if type(self) is RandomState and pickles_as_numpy():
            return self._plain.__reduce__()
        return type(self), (bit_generator_of(self._plain),), self.__getstate__()


def _forward_draws(ours: CountsNumpys) -> None:
    """Run NumPy's methods on the plain twin: they call each other, and expect NumPy arrays."""
    for name, function in vars(ours._numpys).items():
        if callable(function) and not name.startswith("_") and name not in (*vars(ours), "spawn"):
            method = adapt_method(function, __name__, f"{ours.__name__}.{name}", _BODIES.get(name))
            method.__objclass__, method.receiver, method.draws = ours, "_plain", True
            setattr(ours, name, method)


_forward_draws(Generator)
_forward_draws(RandomState)


def default_rng(seed: Any = None) -> Generator:
    """A `Generator` with the stream of NumPy's `default_rng(seed)`.

    `seed` is an integer, a sequence of them, a `SeedSequence` or a bit generator, or None for fresh
    entropy. A generator is passed through.
    """
    if Generator in type(seed).__mro__:
        return seed  # type: ignore[no-any-return]
    return Generator(numpy.random.default_rng(for_numpy(seed)).bit_generator)


def shuffle(x: Any) -> None:
    """Shuffle an array along its first axis, or a list, in place, with the global state."""
    _shuffle(numpy.random.shuffle, x)


def _with_global_state(name: str) -> Any:
    numpys = getattr(numpy.random, name)
    source = numpys.__self__ if name in _scaled_draws.BODIES else sys.modules[__name__]
    op = adapt(numpys, __name__, name, functools.partial(_BODIES[name], source))
    op.draws = True
    return op


choice, permutation = _with_global_state("choice"), _with_global_state("permutation")
globals().update({name: _with_global_state(name) for name in _scaled_draws.BODIES})
_mirror.mirror(globals())
