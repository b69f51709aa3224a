"""Redirecting modules as they are imported."""

from __future__ import annotations

import builtins
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from arrayx_signatures.core import scope
from arrayx_signatures.core.nested import Arguments, Keywords
from arrayx_signatures.core.rewriting import source
from arrayx_signatures.core.rewriting._detours import Detour, helpers
from arrayx_signatures.core.rewriting.routes import Call, Route

from .._namespaces.mirror import arrayx_name, is_public
from . import dynamo, workers

_python_import = builtins.__import__
_ADJUSTMENTS: dict[str, Callable[[Any], None]] = {
    "multiprocessing.process": workers.mark_starting_folder,
    "multiprocessing.forkserver": workers.stop_preloading_script,
    "torch._dynamo.symbolic_convert": dynamo.hide_sites,
}
"""What to do to a module once it has loaded, which most programs never ask it to."""


def converting(code: CodeType, namespace: scope.Namespace) -> CodeType:
    """Redirected code, rewritten to give compiled callees NumPy's own arrays.

    `namespace` is its globals, or has their `__name__` and `__file__`.
    """
    compiles = scope.compiled.covers(namespace)
    by = "Compiling" if compiles else "Converting"
    return source.rewritten(code, namespace, by, helpers(True, compiles))


def start() -> None:
    # A function would add a frame, which warnings at import would be blamed on.
    builtins.__import__ = Detour(builtins.__import__, Route(_choose_import, always=True))
    for name in _ADJUSTMENTS.keys() & sys.modules.keys():
        _ADJUSTMENTS[name](sys.modules[name])


def go_first() -> None:
    sys.meta_path = [_finder, *(other for other in sys.meta_path if other is not _finder)]


def _choose_import(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    if sys.meta_path and sys.meta_path[0] is not _finder:  # as after pytest has started
        go_first()
    is_numpy = args and scope.package_of(args[0]) == "numpy"
    if is_numpy and len(args) > 1 and args[1] and scope.redirected.covers(args[1]):
        return _import_arrayx, args, kwargs
    return function, args, kwargs


def _import_arrayx(
    name: str, globals: Any, locals: Any = None, fromlist: Any = (), level: int = 0
) -> ModuleType:
    # NumPy's module is imported either way: C code asks with the program's globals too.
    module = _python_import(name, globals, locals, fromlist, level)
    if level:
        return module
    if is_public(name):
        return _python_import(arrayx_name(name), globals, locals, fromlist, level)
    return module if fromlist else _python_import("arrayx")


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        code = super().get_code(fullname)
        return code and converting(code, {"__name__": fullname, "__file__": self.path})


class _TestLoader(SourceFileLoader):
    """For a module whose assertions pytest was going to rewrite."""

    config: Any

    def get_code(self, fullname: str) -> CodeType:
        rewrite_test = sys.modules["_pytest.assertion.rewrite"]._rewrite_test
        namespace = {"__name__": fullname, "__file__": self.path, "@pytest_ar": None}
        return converting(rewrite_test(Path(self.path), self.config)[1], namespace)


class _AdjustingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _ADJUSTMENTS[self.name](module)


class _Finder(threading.local):
    """Finds what the other finders would, and gives redirected source files a loader of ours."""

    _asking: str | None = None

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_librarys = scope.package_of(name) in sys.modules and scope.is_opaque(name)
        if name == self._asking or (is_librarys and name not in _ADJUSTMENTS):
            return None
        self._asking = name  # another finder may ask all the others too
        try:
            finders = [other.find_spec for other in sys.meta_path if hasattr(other, "find_spec")]
            spec = next(filter(None, (find(name, path, target) for find in finders)), None)
        finally:
            self._asking = None
        if spec is None or spec.origin is None:
            return spec
        if name in _ADJUSTMENTS and type(spec.loader) is SourceFileLoader:
            spec.loader = _AdjustingLoader(name, spec.origin)
        if not scope.redirected.has(name, spec.origin):
            return spec
        if type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.origin)
        elif type(spec.loader).__name__ == "AssertionRewritingHook":
            loader = _TestLoader(name, spec.origin)
            loader.config, spec.loader = spec.loader.config, loader  # type: ignore[union-attr]
        return spec


_finder = _Finder()
