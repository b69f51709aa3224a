"""What Numba is shown in place of arrayx's values. `arrayx_signatures/numba_hooks.py` asks."""

from __future__ import annotations

import sys
from types import FunctionType, ModuleType
from typing import Any

from arrayx_signatures.core._native import Op, Scalar, arrays_in, exported, is_arrayx, ndarray
from arrayx_signatures.core.devices import CPU

from ._namespaces.mirror import is_public, numpy_name


def numpys(value: Any) -> Any:
    """NumPy's counterpart of an array, module, function or class. Anything else is unchanged."""
    kind = type(value)  # `isinstance` would believe `__class__`
    if is_arrayx(value):
        return _view(value)
    if issubclass(kind, tuple):
        return _tuple(value)
    if kind is ModuleType:
        return _module(getattr(value, "__name__", None)) or value
    if issubclass(kind, Op | FunctionType | type):
        return _namesake(value)
    if kind is list:
        # Numba writes back to a list, so it must get this one. Only the refusals are wanted.
        for array in arrays_in(value):
            _view(array)
    return value


def _view(array: ndarray) -> Any:
    if array.device != CPU:
        raise TypeError(
            f"Numba needs an array on the CPU, and this one is on {array.device}; "
            'copy it with to_device("cpu")'
        )
    view = exported(array, "Numba")
    return view[()] if type(array) is Scalar else view


def _tuple(given: Any) -> Any:
    items = [numpys(item) for item in given]
    if all(new is old for new, old in zip(items, given, strict=True)):
        return given
    return getattr(type(given), "_make", type(given))(items)


def _module(name: object) -> ModuleType | None:
    """The module of NumPy's that the one with this name mirrors."""
    if isinstance(name, str) and name.partition(".")[0] == "arrayx" and is_public(name):
        return sys.modules.get(numpy_name(name))
    return None


def _namesake(value: Any) -> Any:
    home, name = getattr(value, "__module__", ""), value.__qualname__
    module = _module(home)
    # A wrapper, such as `grad(sin)`, has the name of a function that it is not.
    if module is None or getattr(sys.modules[home], name, None) is not value:
        return value
    return getattr(module, name, value)
