"""The NumPy classes and objects that need help to take or return arrayx arrays."""

from __future__ import annotations

from typing import Any

import numpy

from arrayx_signatures.core._native import to_numpy
from arrayx_signatures.core.foreign import adapt_method


class _MakesNumpyIterators(type):
    def __call__(cls, op: Any, *args: Any, **kwargs: Any) -> numpy.nditer:
        return numpy.nditer(to_numpy(op), *args, **kwargs)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, numpy.nditer)


class nditer(metaclass=_MakesNumpyIterators):
    """Makes a `numpy.nditer`, which may also write to arrayx operands."""


class vectorize(numpy.vectorize):
    """A Python function of scalars, applied to each element of its broadcast arguments."""

    __module__ = "arrayx"
    __call__ = adapt_method(numpy.vectorize.__call__, "arrayx", "vectorize.__call__")


def _indexable(original: Any, name: str) -> Any:
    kind = type(original)
    getitem = adapt_method(kind.__getitem__, "arrayx", f"{name}.__getitem__")
    return type(kind.__name__, (kind,), {"__getitem__": getitem, "__doc__": kind.__doc__})()


mgrid = _indexable(numpy.mgrid, "mgrid")
ogrid = _indexable(numpy.ogrid, "ogrid")
r_ = _indexable(numpy.r_, "r_")
c_ = _indexable(numpy.c_, "c_")
