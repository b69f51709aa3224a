"""Running a script, a module or a command as `python` would, redirected."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from arrayx_signatures import lazy
from arrayx_signatures.core import scope
from arrayx_signatures.core.rewriting import source
from arrayx_signatures.core.rewriting._detours import hide_own_frames

from . import MAIN, redirect
from .imports import converting

_runpy = lazy.Module("runpy")


def run_script(script: str, arguments: Sequence[str], packages: Sequence[str], jit: bool) -> int:
    """Run a file, and return the exit status."""
    main = _prepare(script, arguments, str(Path(script).resolve().parent), packages, jit)
    return _status(lambda: _run_file(os.path.abspath(script), main))


def run_module(module: str, arguments: Sequence[str], packages: Sequence[str], jit: bool) -> int:
    """Run a module, whose whole package is redirected wherever it is installed."""
    package = scope.package_of(module)
    _prepare(
        "-m",
        arguments,
        os.getcwd(),
        packages if scope.is_opaque(module) else [*packages, package],
        jit,
    )
    # Only this, which `python -m` itself calls, leaves the module in `sys.modules`.
    return _status(lambda: _runpy._run_module_as_main(module))


def run_command(command: str, arguments: Sequence[str], packages: Sequence[str], jit: bool) -> int:
    main = _prepare("-c", arguments, "", packages, jit)
    source.unsaved["<string>"] = command
    return _status(lambda: _run_text(command, "<string>", main))


def run_again(path: str, run_name: str) -> dict[str, Any]:
    """What `runpy.run_path` does for a spawned process."""
    main = sys.modules[run_name] = ModuleType(run_name)
    _run_file(path, main)
    return vars(main)


def _prepare(
    name: str, arguments: Sequence[str], folder: str, packages: Sequence[str], jit: bool
) -> ModuleType:
    sys.argv = [name, *arguments]
    sys.path[:1] = [folder] + (sys.path[:1] if sys.flags.safe_path else [])
    # It stays in sys.modules, for threads, exit handlers and pickles that outlive the program.
    main = ModuleType("__main__")
    sys.modules.pop("__main__")
    redirect([*MAIN, *packages], folders=[folder], jit=jit)
    sys.modules["__main__"] = main
    return main


def _run_file(path: str, main: ModuleType) -> None:
    main.__file__, main.__loader__ = path, SourceFileLoader(main.__name__, path)
    _run_text(Path(path).read_bytes(), path, main)


def _run_text(text: str | bytes, file: str, main: ModuleType) -> None:
    exec(
        converting(compile(text, file, "exec", dont_inherit=True), {"__name__": main.__name__}),
        vars(main),
    )


def _status(run: Callable[[], object]) -> int:
    try:
        run()
    except Exception as error:
        hide_own_frames(error)
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0
