"""The NumPy classes and objects that need help to take or return arrayx arrays."""

from __future__ import annotations

import re
from typing import Any

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core._native import (
    active_levels,
    arrays_in,
    exported,
    innermost_level,
    is_arrayx,
    is_special,
    to_numpy,
)
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.hints import NO_VALUE
from arrayx_signatures.core.interop.classes import CountsNumpys
from arrayx_signatures.core.interop.duck_arrays import is_duck_type
from arrayx_signatures.core.interop.foreign import adapt_method
from arrayx_signatures.core.nested import map_leaves
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.helpers import is_tracked

from .rebinding import rebound

_detours = lazy.Module("arrayx_signatures.core.rewriting._detours")


def for_numpy(value: Any) -> Any:
    """With NumPy's arrays in place of ours. A device's are read-only, as a write would be lost."""

    def downloaded(leaf: Any) -> Any:
        if not is_arrayx(leaf) or leaf.device == CPU:
            return leaf
        copy = numpy.asarray(leaf)
        copy.flags.writeable = False
        return copy[()] if numpy.isscalar(leaf) else copy

    is_on_a_device = any(array.device != CPU for array in arrays_in([value]))
    return to_numpy(map_leaves(downloaded, value) if is_on_a_device else value)


class _Constructor(CountsNumpys):
    """Metaclass of a name for a compiled NumPy class that insists on NumPy's own arrays."""

    def __new__(meta, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(meta, name, bases, namespace)
        real = tuple(base._numpys if isinstance(base, meta) else base for base in bases)
        return type(name, real, namespace)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        for array in filter(is_tracked, arrays_in((*args, *kwargs.values()))):
            exported(array, cls.__name__)  # NumPy would hide this refusal behind its own
        return cls._numpys(
            *for_numpy(args), **{name: for_numpy(value) for name, value in kwargs.items()}
        )

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls._numpys, name)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._numpys

    def __hash__(cls) -> int:
        return hash(cls._numpys)


def constructor(numpys: type, module: str) -> Any:
    namespace = {"_numpys": numpys, "__doc__": numpys.__doc__, "__module__": module}
    return _Constructor(numpys.__name__, (), namespace)


nditer = constructor(numpy.nditer, "arrayx")


class ndenumerate(numpy.ndenumerate, metaclass=CountsNumpys):
    """An iterator over the index and the value of each element."""

    _numpys = numpy.ndenumerate

    def __init__(self, arr: Any) -> None:
        if is_tracked(arr):
            self.iter = arr.flat
        else:
            super().__init__(arr)


class vectorize(numpy.vectorize):
    """A Python function of scalars, applied to each element of its broadcast arguments."""

    _in_numpy = adapt_method(numpy.vectorize.__call__, "arrayx", "vectorize.__call__")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not self._may_give_tracked((*args, *kwargs.values())):
            return self._in_numpy(*args, **kwargs)
        given: dict[Any, Any] = dict(enumerate(args)) | kwargs

        def call(function: Any) -> Any:
            positional = [given[position] for position in range(len(args))]
            return function(*positional, **{name: given[name] for name in kwargs})

        mapped = {key: ax.asarray(given[key]) for key in given if key not in self.excluded}
        cores = [0] * len(mapped)
        if self.signature:
            inputs = re.findall(r"\((.*?)\)", self.signature.partition("->")[0])
            cores = [len(re.findall(r"\w+", names)) for names in inputs]
        pairs = list(zip(mapped.values(), cores, strict=True))
        shape = numpy.broadcast_shapes(*[x.shape[: x.ndim - core] for x, core in pairs])
        if 0 in shape:
            given.update({key: numpy.empty(x.shape, x.dtype) for key, x in mapped.items()})
            return call(self._in_numpy)
        spread = [ax.broadcast_to(x, shape + x.shape[x.ndim - core :]) for x, core in pairs]
        results = []
        for index in numpy.ndindex(shape):
            given.update(zip(mapped, [self._element(x, index) for x in spread], strict=True))
            results.append(call(_detours.routed(self.pyfunc)))
        several = isinstance(results[0], tuple)
        outputs = []
        for number, parts in enumerate(zip(*results, strict=True) if several else [results]):
            first = ax.asarray(parts[0])
            dtype = first.dtype if self.otypes is None else self.otypes[number]
            if self.otypes is None and first.dtype.kind in "SU":
                dtype = first.dtype.char  # as long as the longest
            outputs.append(ax.array(parts, dtype).reshape(shape + first.shape))
        return tuple(outputs) if several else outputs[0]

    def _may_give_tracked(self, arguments: tuple[Any, ...]) -> bool:
        """Whether an argument is tracked, or the function could close over a value that is."""
        if innermost_level(arrays_in(arguments)) is not None:
            return True
        if not (active_levels() and arguments and self.pyfunc is not NO_VALUE):
            return False
        gives_numbers = all(numpy.dtype(code).kind in "biufc" for code in self.otypes or ())
        return gives_numbers and not any(is_duck_type(type(value)) for value in arguments)

    def _element(self, array: Any, index: tuple[int, ...]) -> Any:
        """Without a signature NumPy hands out Python's numbers, which promote weakly."""
        return array[index] if self.signature or is_special(array) else array.item(index)


def _has_tracked_end(part: Any) -> bool:
    return type(part) is slice and any(map(is_tracked, (part.start, part.stop, part.step)))


def _points(part: slice) -> Any:
    """The values that a slice stands for. An imaginary step is a count, with the stop included."""
    start = 0 if part.start is None else part.start
    if numpy.iscomplexobj(part.step):
        return ax.linspace(start, part.stop, int(abs(part.step)))
    return ax.arange(start, part.stop, 1 if part.step is None else part.step)


def _grid(original: Any, name: str) -> Any:
    in_numpy = adapt_method(type(original).__getitem__, "arrayx", f"{name}.__getitem__")

    def getitem(self: Any, key: Any) -> Any:
        if _has_tracked_end(key):
            return _points(key)
        if type(key) not in (tuple, list) or not any(map(_has_tracked_end, key)):
            return in_numpy(self, key)
        axes = [_points(part) for part in key]
        dtype = ax.result_type(*axes)
        grids = ax.meshgrid(*[x.astype(dtype) for x in axes], indexing="ij", sparse=self.sparse)
        return grids if self.sparse else ax.stack(grids)

    return _indexed_by(getitem, type(original), name)


def _joiner(original: Any, name: str) -> Any:
    method = type(original).__getitem__
    join = adapt_method(method, "arrayx", f"{name}.__getitem__", rebound(method))

    def getitem(self: Any, key: Any) -> Any:
        parts = key if type(key) is tuple else (key,)
        if any(map(_has_tracked_end, parts)):
            key = tuple(_points(part) if _has_tracked_end(part) else part for part in parts)
        return join(self, key)

    return _indexed_by(getitem, type(original), name)


def _indexed_by(getitem: Any, kind: type, name: str) -> Any:
    namespace = {"__getitem__": getitem, "__doc__": kind.__doc__, "__module__": "arrayx"}
    return type(kind.__name__, (kind,), namespace | {"__reduce__": lambda self: name})()


mgrid, ogrid = _grid(numpy.mgrid, "mgrid"), _grid(numpy.ogrid, "ogrid")
r_, c_ = _joiner(numpy.r_, "r_"), _joiner(numpy.c_, "c_")
