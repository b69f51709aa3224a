"""Running a script so that its `import numpy` gives arrayx."""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from ._namespaces.mirror import arrayx_name, is_public


def run_script(script: str, arguments: Sequence[str]) -> int:
    """Run a file as `python` would, and return the exit status."""
    folder = Path(script).resolve().parent
    sys.argv = [script, *arguments]
    sys.path[:1] = [str(folder)] + (sys.path[:1] if sys.flags.safe_path else [])
    _redirect_imports(folder)
    # The script asks this to learn which NumPy features it may use.
    vars(sys.modules["arrayx"])["__version__"] = sys.modules["numpy"].__version__

    # It stays in sys.modules, for threads, exit handlers and pickles that outlive the script.
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = path = os.path.abspath(script)
    main.__loader__ = SourceFileLoader("__main__", path)
    try:
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(main))
    except Exception as error:
        assert error.__traceback__ is not None
        error.__traceback__ = error.__traceback__.tb_next  # the user's frames only
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0


def _redirect_imports(folder: Path) -> None:
    python_import = builtins.__import__

    def redirected(
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        # NumPy's module is imported either way: C code asks with the script's globals too.
        module = python_import(name, globals, locals, fromlist, level)
        if level or name.partition(".")[0] != "numpy" or not _is_users(globals or {}, folder):
            return module
        if is_public(name):
            return python_import(arrayx_name(name), globals, locals, fromlist, level)
        return module if fromlist else python_import("arrayx")

    builtins.__import__ = redirected


def _is_users(namespace: Mapping[str, Any], folder: Path) -> bool:
    """Whether these globals are the script's, or those of a module found beside it."""
    package = str(namespace.get("__name__")).partition(".")[0]
    if package == "__main__":
        return True
    file = namespace.get("__file__")
    if file is None or package in ("arrayx", "numpy") or folder.name.endswith("-packages"):
        return False
    # An environment may live inside the folder, but its packages are not directly in it.
    path = Path(os.path.abspath(file))
    return path == folder / f"{package}.py" or path.is_relative_to(folder / package)
