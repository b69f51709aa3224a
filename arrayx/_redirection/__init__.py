"""Giving a program arrayx where it imports NumPy.

imports     modules that are imported from now on
loaded      those that have been already
workers     processes that the program starts
pickles     what it saves
dynamo      `torch.compile`, which reads its bytecode
scripts     `arrayx run`
notebooks   `%load_ext arrayx`
"""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
from collections.abc import Iterable

from arrayx_signatures.core import scope
from arrayx_signatures.core.rewriting._detours import forget

from . import imports, loaded, pickles

MAIN = ("__main__", "__mp_main__")  # the second is its name in a spawned process


def install(*packages: str, jit: bool = False) -> None:
    """Make `import numpy` give arrayx in these packages, including any that are already imported.

    With no arguments it does so in the main program and in the modules beside it. A package's
    arrays can then hold derivatives, and live on a device. It lasts until the process ends.
    With `jit`, their hot loops and functions are compiled too.
    """
    for package in packages:
        check_name(package)
        if not is_importable(package):
            raise ModuleNotFoundError(f"install: there is no package called {package!r}")
    if packages:
        redirect(packages, jit=jit)
    else:
        script = getattr(sys.modules["__main__"], "__file__", None)
        folder = os.path.dirname(os.path.realpath(script)) if script else "."
        redirect(MAIN, folders=[folder], jit=jit)


def check_name(package: str) -> None:
    if not isinstance(package, str):
        raise TypeError(f"install needs the name of a package, not a {type(package).__name__}")
    if not all(part.isidentifier() for part in package.split(".")):
        raise ValueError(f"{package!r} is not a name that a package is imported by")
    if scope.is_opaque(package):
        raise ValueError(f"{package} cannot be redirected: arrayx leaves its insides as they are")


def is_importable(package: str) -> bool:
    try:
        return package in sys.modules or importlib.util.find_spec(package) is not None
    except ModuleNotFoundError:  # its parent
        return False


def redirect(
    packages: Iterable[str],
    folders: Iterable[str] = (),
    projects: Iterable[str] = (),
    jit: bool = False,
) -> None:
    """Add to what is redirected. `scope.Scope` says what the arguments mean."""
    covers, chosen = (scope.compiled if jit else scope.redirected).covers, scope.Scope()
    before = {name for name, namespace in scope.loaded_modules() if covers(namespace)}
    chosen.packages.update(packages)
    # All that is installed lies beside a script in site-packages.
    beside = [os.path.abspath(folder) for folder in folders]
    chosen.folders.update(x for x in beside if not x.endswith("-packages"))
    chosen.projects.update(map(os.path.abspath, projects))
    for each in (scope.redirected, scope.compiled) if jit else (scope.redirected,):
        each.add(chosen)
    _start()
    imports.go_first()
    added = [x for name, x in scope.loaded_modules() if name not in before and covers(x)]
    loaded.adopt(added)
    loaded.adopt_later_definitions(added if jit else [])
    forget()


@functools.cache
def _start() -> None:
    # Programs ask this to learn which NumPy features they may use.
    vars(sys.modules["arrayx"])["__version__"] = sys.modules["numpy"].__version__
    pickles.enable()
    imports.start()
