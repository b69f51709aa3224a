"""Rewrites a test file, so that NumPy's public names come from the module under test."""

from __future__ import annotations

import ast
import functools
import importlib
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import numpy
import pytest

# Where to look for the public spelling of a name imported from a private module.
PUBLIC_HOMES = (
    "numpy",
    "numpy.linalg",
    "numpy.fft",
    "numpy.random",
    "numpy.exceptions",
    "numpy.lib.stride_tricks",
)
# Modules that support the tests, and names that only help to set one up.
SUPPORT_MODULES = {"testing", "testutils", "tests", "_utils", "__config__"}
SUPPORT_NAMES = {"typecodes", "sctypes", "obj2sctype", "normalize_axis_tuple"}
COMPARING_ASSERTIONS = {
    "assert_allclose",
    "assert_almost_equal",
    "assert_approx_equal",
    "assert_array_almost_equal",
    "assert_array_almost_equal_nulp",
    "assert_array_compare",
    "assert_array_equal",
    "assert_array_less",
    "assert_array_max_ulp",
    "assert_equal",
}

BRIDGE = "_numpy_suite_bridge"  # the name by which rewritten files reach the Bridge
REPLACED, INTERNAL, ABSENT = "replaced", "internal", "absent"


def is_numpy(module: str | None) -> bool:
    return module is not None and module.partition(".")[0] == "numpy"


class Rewriter(ast.NodeTransformer):
    """Send imports of numpy, and later uses of the imported names, to the Bridge."""

    def __init__(self, tree: ast.Module) -> None:
        self.imported = {
            alias.asname or alias.name
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom) and is_numpy(node.module)
            for alias in node.names
        }

    @staticmethod
    def bind(name: str, dotted: str) -> ast.stmt:
        return ast.parse(f"{name} = {BRIDGE}.resolve({dotted!r})").body[0]

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        for alias in node.names:
            if not is_numpy(alias.name):
                statements.append(ast.Import([alias]))
            elif alias.asname:
                statements.append(self.bind(alias.asname, alias.name))
            else:
                statements.append(self.bind("numpy", "numpy"))
        return statements

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        if not is_numpy(node.module):
            return [node]
        return [
            self.bind(alias.asname or alias.name, f"{node.module}.{alias.name}")
            for alias in node.names
        ]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.imported and isinstance(node.ctx, ast.Load):
            return ast.parse(f"{BRIDGE}.use({node.id})", mode="eval").body
        return node


def write_rewritten(source: Path, directory: Path) -> Path:
    tree = ast.parse(source.read_text(encoding="utf-8"))
    text = ast.unparse(Rewriter(tree).visit(tree))
    target = directory / source.name
    target.write_text(f"import {BRIDGE}\n{text}\n", encoding="utf-8")
    (directory / "pytest.ini").write_text("[pytest]\n")
    if (source.parent / "data").is_dir():
        (directory / "data").symlink_to(source.parent / "data")
    return target


def descend(root: ModuleType, parts: Iterable[str]) -> Any:
    """Follow attributes from root, importing submodules where needed."""
    found: Any = root
    for part in parts:
        try:
            found = getattr(found, part)
        except AttributeError:
            try:
                found = importlib.import_module(f"{found.__name__}.{part}")
            except ImportError:
                raise AttributeError(part) from None
    return found


def public_spelling(name: str, value: object) -> list[str] | None:
    """The path below numpy at which value is exported as name, if there is one."""
    if not name.startswith("_"):
        for home in PUBLIC_HOMES:
            if vars(importlib.import_module(home)).get(name, home) is value:
                return [*home.split(".")[1:], name]
    return None


class Absent:
    """Stands in for a name the module lacks, so that the file can still be imported."""

    def __init__(self, dotted: str) -> None:
        self.__name__ = dotted.rpartition(".")[2]
        self._dotted = dotted

    def __repr__(self) -> str:
        return f"<missing {self._dotted}>"

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        pytest.fail(f"{self._dotted} is missing", pytrace=False)

    __getitem__ = __call__


class View:
    """What a test file holds in place of numpy or one of its submodules."""

    def __init__(self, bridge: Bridge, dotted: str, real: ModuleType) -> None:
        self.__bridge, self.__dotted, self.__real = bridge, dotted, real

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and not hasattr(self.__real, name):
            raise AttributeError(name)
        return self.__bridge.use(self.__bridge.resolve(f"{self.__dotted}.{name}"))

    def __dir__(self) -> list[str]:
        return dir(self.__real)

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        return {name: getattr(self, name) for name in list(vars(self.__real))}


class Bridge:
    """Maps NumPy's dotted names to objects and records which kinds a test uses."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.array_type = type(module.array([0.0]))
        self.resolved: dict[str, Any] = {}
        self.kinds: dict[int, str] = {}  # by id of the values kept in self.resolved
        self.used: dict[str, Any] = {}  # kind -> the first value used of that kind

    def resolve(self, dotted: str) -> Any:
        if dotted not in self.resolved:
            value, kind = self.look_up(dotted)
            self.resolved[dotted] = value
            if kind and not isinstance(value, (int, float, str, type(None))):
                self.kinds.setdefault(id(value), kind)
        return self.resolved[dotted]

    def use(self, value: Any) -> Any:
        if kind := self.kinds.get(id(value)):
            self.used.setdefault(kind, value)
        return value

    def look_up(self, dotted: str) -> tuple[Any, str | None]:
        parts = dotted.split(".")[1:]
        real = descend(numpy, parts)
        if isinstance(real, ModuleType):
            return View(self, dotted, real), None
        name = parts[-1]
        if SUPPORT_MODULES.intersection(parts) or name in SUPPORT_NAMES:
            return (self.converting(real) if name in COMPARING_ASSERTIONS else real), None
        if name.startswith("__") and not callable(real):
            return real, None
        if any(part.startswith("_") and not part.endswith("__") for part in parts):
            public = public_spelling(name, real)
            if public is None:
                return real, INTERNAL
            parts = public
        try:
            return descend(self.module, parts), REPLACED
        except AttributeError:
            return Absent(".".join([self.module.__name__, *parts])), ABSENT

    def converting(self, assertion: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap an assertion that would not recognise a foreign array as an array."""
        if issubclass(self.array_type, numpy.ndarray):
            return assertion

        @functools.wraps(assertion)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return assertion(*map(self.to_numpy, args), **kwargs)

        return wrapper

    def to_numpy(self, value: Any) -> Any:
        if isinstance(value, self.array_type):
            if hasattr(value, "__array__") or not hasattr(value, "__dlpack__"):
                return numpy.asanyarray(value)
            return numpy.from_dlpack(value)
        if type(value) in (list, tuple):
            return type(value)(map(self.to_numpy, value))
        return value
