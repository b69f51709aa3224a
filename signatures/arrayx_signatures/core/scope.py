"""Whose code a module is: a library's that is left as it is, or a program's, maybe redirected."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import PurePath
from types import ModuleType
from typing import Any

Namespace = Mapping[str, Any]

OWN = frozenset({"arrayx", "arrayx_backends", "arrayx_grad", "arrayx_signatures"})
BENEATH = OWN | {"numpy", "llvmlite", "ml_dtypes", "optree", "safetensors"}
"""arrayx and what it is made of. They need no help to take its arrays."""

_OPAQUE = BENEATH | set(
    """scipy pandas xarray dask matplotlib numba torch jax jaxlib cupy cupyx
    tqdm rich joblib IPython pytest _pytest""".split()
)
CONTROL_FLOW = "arrayx_grad.control_flow"
"""The one module of arrayx's that is rewritten, so that `jit` compiles its loops."""

_STANDARD_LIBRARY = os.path.dirname(os.__file__)


def package_of(module: object) -> str:
    return module.partition(".")[0] if isinstance(module, str) else ""


def is_installed(file: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(PurePath(file).parts)


def is_standard(module: str) -> bool:
    """Whether it is the standard library's, and not a user's module of the same name."""
    package = package_of(module)
    file = getattr(sys.modules.get(package), "__file__", None) or _STANDARD_LIBRARY
    return package in sys.stdlib_module_names and file.startswith(_STANDARD_LIBRARY)


def is_opaque(module: str) -> bool:
    """Whether its insides are never rewritten or redirected."""
    return package_of(module) in _OPAQUE or is_standard(module)


def globals_of(module: ModuleType) -> dict[str, Any]:
    """`vars`, but without making a lazy module load."""
    return object.__getattribute__(module, "__dict__")  # type: ignore[no-any-return]


def loaded_modules() -> list[tuple[str, dict[str, Any]]]:
    """The name and the globals of each."""
    return [
        (name, globals_of(module))
        for name, module in sys.modules.copy().items()
        if issubclass(type(module), ModuleType)
    ]


class Scope:
    """A choice of modules."""

    def __init__(self) -> None:
        self.packages: set[str] = set()
        """These, with their submodules."""
        self.folders: set[str] = set()
        """The modules and packages that lie directly in these."""
        self.projects: set[str] = set()
        """Those anywhere under these, apart from what an environment there has installed."""

    def add(self, other: Scope) -> None:
        self.packages |= other.packages
        self.folders |= other.folders
        self.projects |= other.projects

    def covers(self, namespace: Namespace) -> bool:
        """Whether it has the module with these globals."""
        return self.has(str(namespace.get("__name__")), namespace.get("__file__"))

    def has(self, module: str, file: str | None) -> bool:
        package = package_of(module)
        if package in OWN or package == "numpy":
            return False
        if any(f"{module}.".startswith(f"{name}.") for name in self.packages):
            return True
        if not (isinstance(file, str) and (self.folders or self.projects)):
            return False
        path = os.path.abspath(file)
        homes = (os.path.join(folder, package) for folder in self.folders)
        return any(path == f"{home}.py" or path.startswith(home + os.sep) for home in homes) or any(
            path.startswith(root + os.sep) and not is_installed(path.removeprefix(root))
            for root in self.projects
        )


redirected = Scope()
"""The modules whose `import numpy` gives arrayx."""

compiled = Scope()
"""Those of them whose hot loops are compiled, as under `jit`."""
