"""What Numba is shown in place of arrayx's values. `arrayx_signatures/numba_hooks.py` asks."""

from __future__ import annotations

from types import CodeType, FunctionType, ModuleType
from typing import Any

from arrayx_signatures.core._native import Op, Scalar, arrays_in, exported, is_arrayx, ndarray
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.rewriting.source import original

from ._namespaces.mirror import mirrored


def numpys(value: Any) -> Any:
    """NumPy's counterpart of an array, module, function or class. Anything else is unchanged."""
    kind = type(value)  # `isinstance` would believe `__class__`
    if is_arrayx(value):
        return _view(value)
    if issubclass(kind, tuple):
        return _tuple(value)
    if kind is CodeType:
        return original(value)
    if issubclass(kind, ModuleType | Op | FunctionType | type):
        return mirrored(value)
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
