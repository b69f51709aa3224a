"""The classes of `numpy.polynomial`, evaluated at tracked points or with tracked coefficients."""

from __future__ import annotations

import abc
import functools
from typing import Any

from numpy.polynomial import polyutils

from arrayx_signatures.core._native import arrays_in, innermost_level
from arrayx_signatures.core.interop.callers import pickles_as_numpy
from arrayx_signatures.core.interop.classes import CountsNumpys

from .rebinding import rebound


class _SeriesType(CountsNumpys, abc.ABCMeta):
    def __subclasscheck__(cls, kind: type) -> bool:
        # NumPy's class asks each of its subclasses in turn, so it must not be asked back.
        return vars(cls).get("_numpys", cls) in kind.__mro__


def _any_tracked(*values: Any) -> bool:
    return innermost_level(arrays_in(values)) is not None


def _either(function: Any) -> Any:
    """NumPy's function, unless an argument is tracked."""
    for_tracked = rebound(function)

    @functools.wraps(function)
    def either(*args: Any, **kwargs: Any) -> Any:
        chosen = for_tracked if _any_tracked(*args, *kwargs.values()) else function
        return chosen(*args, **kwargs)

    return either


_mapped = _either(polyutils.mapdomain)


@functools.cache
def series_class(numpys: Any) -> type:
    def __call__(self: Any, arg: Any) -> Any:
        return self._val(_mapped(arg, self.domain, self.window), self.coef)

    def __reduce_ex__(self: Any, protocol: int) -> Any:
        if vars(type(self)).get("_numpys") is numpys and pickles_as_numpy():
            return numpys, (self.coef,), vars(self)
        return numpys.__reduce_ex__(self, protocol)

    namespace = {
        "_numpys": numpys,
        "__module__": "arrayx" + numpys.__module__.removeprefix("numpy"),
        "__doc__": numpys.__doc__,
        "__init__": _either(numpys.__init__),
        "__call__": __call__,
        "__reduce_ex__": __reduce_ex__,
        "_val": staticmethod(_either(numpys._val)),
        "_der": staticmethod(_either(numpys._der)),
    }
    return _SeriesType(numpys.__name__, (numpys,), namespace)
