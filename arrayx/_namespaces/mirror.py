"""Makes `arrayx.X` offer whatever `numpy.X` does.

A module's rows come from the table. Its other names are fetched from NumPy on first use:
functions are adapted to take and return arrayx arrays, and everything else is NumPy's own.
"""

from __future__ import annotations

import functools
import importlib
import sys
import types
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from typing import Any

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core._native import ndarray, row_for, ufunc_for
from arrayx_signatures.core.interop.foreign import adapt
from arrayx_signatures.core.scope import loaded_modules, package_of
from arrayx_signatures.table import ops, public_functions

from .._public import claimed, listing
from . import manifest
from .rebinding import body_for

_series = lazy.Module(f"{__package__}.series")
_FUNCTION_TYPES = (types.FunctionType, types.BuiltinFunctionType, types.MethodType, type(numpy.sum))


def numpy_name(name: str) -> str:
    return "numpy" + name.removeprefix("arrayx")


def arrayx_name(name: str) -> str:
    return "arrayx" + name.removeprefix("numpy")


def is_public(module: str) -> bool:
    return "._" not in module


def mirrored(value: Any) -> Any:
    """The module, function or class of NumPy's that one of ours stands for; any other itself."""
    is_module = isinstance(value, types.ModuleType)
    home = str(getattr(value, "__name__" if is_module else "__module__", None))
    if package_of(home) != "arrayx" or not is_public(home) or numpy_name(home) not in sys.modules:
        return value
    if is_module:
        return sys.modules[numpy_name(home)]
    # A wrapper, such as `grad(sin)`, has the name of a function that it is not.
    is_ours = getattr(sys.modules[home], value.__qualname__, None) is value
    return getattr(sys.modules[numpy_name(home)], value.__qualname__, value) if is_ours else value


def counterpart(value: Any) -> Any:
    """What arrayx has under the public name of one of NumPy's objects; any other value itself."""
    if isinstance(value, types.ModuleType):
        return _translate(value, "arrayx", "")
    module, name, _ = _numpy_names(len(sys.modules)).get(id(value), ("", "", None))
    return getattr(importlib.import_module(arrayx_name(module)), name) if name else value


@functools.lru_cache(maxsize=1)
def _numpy_names(module_count: int) -> dict[int, tuple[str, str, Any]]:
    """NumPy's functions, classes and objects such as `r_`, by identity. The shortest path wins."""
    modules = [
        (module, namespace)
        for module, namespace in loaded_modules()
        if package_of(module) == "numpy" and is_public(module) and "numpy.core" not in module
    ]
    return {
        id(value): (module, name, value)
        for module, namespace in sorted(modules, key=lambda item: -len(item[0]))
        for name, value in namespace.copy().items()
        if not name.startswith("_") and _is_numpys(value)
    }


def _is_numpys(value: Any) -> bool:
    """Whether NumPy made it, and has not merely imported it."""
    owner = getattr(value, "__self__", value)  # as of `numpy.random.normal`
    homes = getattr(value, "__module__", None), type(owner).__module__
    return "numpy" in map(package_of, homes)


def mirror(namespace: dict[str, Any], own: Sequence[str] = ()) -> None:
    """Complete the module with these globals from the NumPy module of the same name.

    `own` are the public names among the globals that NumPy lacks.
    """
    name = namespace["__name__"]
    source = importlib.import_module(numpy_name(name))
    own_rows = manifest.late_rows_of(name)
    late_names = manifest.NAMES if name == "arrayx" else {}

    def __getattr__(attribute: str) -> Any:
        if attribute in late_names:
            value = claimed(lazy.load(late_names[attribute]), name, attribute)
        elif attribute in own_rows:
            value = ops[f"{name}.{attribute}".removeprefix("arrayx.")]
        elif attribute.startswith("__") and attribute not in (*namespace["__all__"], "__config__"):
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        else:
            value = _fetch(source, attribute)
            if package_of(type(value).__module__) in ("unittest", "mock"):
                return value  # NumPy has it only until the patch ends
            value = _translate(value, name, attribute)
        return namespace.setdefault(attribute, value)

    def __dir__() -> list[str]:
        numpys = [attribute for attribute in dir(source) if not attribute.startswith("_")]
        ours = [*rows, *own, *own_rows, *late_names]
        return listing(namespace, [*numpys, *namespace["__all__"], *ours])

    rows = public_functions(name.partition(".")[2])
    for attribute in namespace.keys() & {*own, *vars(source)}:
        if not attribute.startswith("_"):
            claimed(namespace[attribute], name, attribute)
    namespace.update(rows, __getattr__=__getattr__, __dir__=__dir__)
    # A star import gives what NumPy's would, so that it shadows nothing more of the user's.
    public = [attribute for attribute in vars(source) if not attribute.startswith("_")]
    namespace["__all__"] = list(getattr(source, "__all__", public))
    if hasattr(source, "__path__"):
        namespace.setdefault("__path__", [])


def _fetch(source: types.ModuleType, attribute: str) -> Any:
    try:
        return getattr(source, attribute)
    except AttributeError as error:
        # NumPy's text may say what has replaced the name.
        message = str(error).replace("module 'numpy", "module 'arrayx", 1)
        raise AttributeError(message) from None


def _translate(value: Any, module: str, name: str) -> Any:
    if name.startswith("_"):
        return value
    if isinstance(value, types.ModuleType):
        if package_of(value.__name__) != "numpy":
            return value
        if is_public(value.__name__):
            return importlib.import_module(arrayx_name(value.__name__))
        return value
    if module.startswith("arrayx.random.") and getattr(numpy.random, name, None) is value:
        return getattr(sys.modules["arrayx.random"], name)
    if value is numpy.ndarray:
        return ndarray
    if module.startswith("arrayx.polynomial") and callable(getattr(value, "_val", None)):
        return value if value.__abstractmethods__ else _series.series_class(value)
    if isinstance(value, numpy.ufunc):
        return _ufunc_in(value, module, name)
    if isinstance(value, _FUNCTION_TYPES) or type(value).__name__ == "cython_function_or_method":
        op = row_for(value) or adapt(value, module, name, body_for(value, module, name))
        op.draws = module.startswith("arrayx.random")
        return op
    return value


def _ufunc_in(numpys: numpy.ufunc, module: str, name: str) -> Any:
    op = ufunc_for(numpys)
    if op.__module__ == "arrayx" and vars(numpy).get(op.__name__) is not numpys:
        vars(op).update(__module__=module, __qualname__=name)  # where pickle can find it
    return op


class _Finder:
    """Imports the submodules that have no file of their own, to any depth."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("arrayx.") or not is_public(name):
            return None
        try:
            importlib.import_module(numpy_name(name))
        except ModuleNotFoundError as error:
            if error.name and numpy_name(name).startswith(error.name):
                return None
            raise
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        module.__doc__ = sys.modules[numpy_name(module.__name__)].__doc__
        mirror(vars(module))


def install_finder() -> None:
    sys.meta_path.append(_Finder())
