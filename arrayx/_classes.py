"""The NumPy classes and objects that need help to take or return arrayx arrays."""

from __future__ import annotations

from typing import Any

import numpy

from arrayx_signatures.core._native import to_numpy
from arrayx_signatures.core.foreign import adapt_method


class CountsNumpys(type):
    """Metaclass of a class whose isinstance checks also accept instances of `numpys`."""

    numpys: Any

    def __instancecheck__(cls, instance: object) -> bool:
        return issubclass(type(instance), cls)

    def __subclasscheck__(cls, kind: type) -> bool:
        return super().__subclasscheck__(kind) or issubclass(kind, vars(cls).get("numpys", ()))


class _Constructor(CountsNumpys):
    """Metaclass of a name for a compiled NumPy class that insists on NumPy's own arrays."""

    def __new__(meta, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(meta, name, bases, namespace)
        real = tuple(base.numpys if isinstance(base, meta) else base for base in bases)
        return type(name, real, namespace)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return cls.numpys(
            *to_numpy(args), **{name: to_numpy(value) for name, value in kwargs.items()}
        )

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.numpys, name)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.numpys

    def __hash__(cls) -> int:
        return hash(cls.numpys)


def constructor(numpys: type, module: str) -> Any:
    namespace = {"numpys": numpys, "__doc__": numpys.__doc__, "__module__": module}
    return _Constructor(numpys.__name__, (), namespace)


nditer = constructor(numpy.nditer, "arrayx")


class vectorize(numpy.vectorize):
    """A Python function of scalars, applied to each element of its broadcast arguments."""

    __call__ = adapt_method(numpy.vectorize.__call__, "arrayx", "vectorize.__call__")


def _indexable(original: Any, name: str) -> Any:
    kind = type(original)
    getitem = adapt_method(kind.__getitem__, "arrayx", f"{name}.__getitem__")
    return type(kind.__name__, (kind,), {"__getitem__": getitem, "__doc__": kind.__doc__})()


mgrid = _indexable(numpy.mgrid, "mgrid")
ogrid = _indexable(numpy.ogrid, "ogrid")
r_ = _indexable(numpy.r_, "r_")
c_ = _indexable(numpy.c_, "c_")
