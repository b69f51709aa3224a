"""Finds which imported packages use arrayx and which use NumPy, from their modules' globals."""

from __future__ import annotations

from collections import defaultdict
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy

from arrayx_signatures.core._native import Op
from arrayx_signatures.core.scope import OWN, globals_of, loaded_modules, package_of

_DEPENDENCIES = set(
    """array_api_compat cupy cupyx llvmlite ml_dtypes mpi4py optree safetensors scipy
    threadpoolctl torch""".split()
)
_FUNCTIONS = (
    Op,
    FunctionType,
    BuiltinFunctionType,
    numpy.ufunc,
    type(numpy.sum),
    type(numpy.random.default_rng),
    type(numpy.random.rand),
)


class Survey:
    def __init__(self) -> None:
        self._users: dict[str, set[str]] = defaultdict(set)
        """For each package, those that hold one of its modules, functions or classes."""
        for name, namespace in loaded_modules():
            for home in set(map(_home, list(namespace.values()))):
                self._users[home].add(package_of(name))
        self.using_arrayx = self._users["arrayx"] - OWN - {"numpy"}

    def using_numpy(self) -> list[str]:
        """Without the main program, nor the packages that were imported only for arrayx."""
        not_the_users = OWN | _DEPENDENCIES | {"numpy"}
        only_ours = {name for name in _DEPENDENCIES if self._users[name] <= not_the_users}
        found = self._users["numpy"] - OWN - only_ours - {"numpy"}
        return sorted(name for name in found if not name.startswith("_"))


def _home(value: Any) -> str:
    kind = type(value)  # `isinstance` would ask the value, which may be a proxy
    if issubclass(kind, ModuleType):
        return package_of(globals_of(value).get("__name__"))
    if issubclass(kind, type):
        home = package_of(type.__getattribute__(value, "__dict__").get("__module__"))
        return "" if home == "numpy" else home  # arrayx has most of NumPy's classes as they are
    if kind is numpy.ufunc and vars(numpy).get(value.__name__) is value:
        return "numpy"  # before NumPy 2.2 a ufunc has no `__module__`
    if issubclass(kind, _FUNCTIONS):
        return package_of(getattr(value, "__module__", None))
    return ""
