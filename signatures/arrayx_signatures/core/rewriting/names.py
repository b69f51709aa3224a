"""Which of a module's callees are known, from its text alone, not to be compiled."""

from __future__ import annotations

import ast
import builtins
import sys
from collections import defaultdict

from ..scope import BENEATH, package_of


class Names:
    """Every binding of each name, in whichever scope. A string is the module that it came from."""

    def __init__(self, tree: ast.Module) -> None:
        self._bindings: defaultdict[str, list[ast.AST | str]] = defaultdict(list)
        self._methods: set[str] = set()
        containers: set[ast.expr] = set()  # targets that are given a builtin one
        for node in ast.walk(tree):  # a statement comes before its parts
            match node:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
                    containers.update(_given_a_container(target, value))
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                    self._bindings[name].append(node)
                case ast.Import(aliases):
                    for alias in aliases:
                        self._bindings[alias.asname or package_of(alias.name)].append(alias.name)
                case ast.ImportFrom(module, aliases, level):
                    for alias in aliases:
                        source = module if module and not level else ""
                        self._bindings[alias.asname or alias.name].append(source)
                case ast.Name(name, ast.Store()) | ast.arg(name) | ast.MatchAs(_, str(name)):
                    self._bindings[name].append("builtins" if node in containers else node)
                case ast.Attribute(_, name, ast.Store()):
                    self._bindings[f".{name}"].append("builtins" if node in containers else node)
            if isinstance(node, ast.ClassDef):
                self._methods |= {
                    part.name
                    for part in node.body
                    if isinstance(part, ast.FunctionDef) and not part.decorator_list
                }

    def is_python(self, callee: ast.expr, depth: int = 0) -> bool:
        """Whether it is surely this module's, the standard library's or NumPy's."""
        match callee:
            case ast.Attribute(ast.Name("self"), name):
                return name in self._methods and f".{name}" not in self._bindings
            case ast.Attribute(ast.Attribute(ast.Name("self"), name)):
                return all(map(_is_known, self._bindings.get(f".{name}", [""])))
            case ast.Attribute(ast.Constant()):
                return True
            case ast.Attribute(owner):
                return not isinstance(owner, ast.Call) and self._is_known_module(owner)
            case ast.Name(name) if name in self._bindings:
                return depth < 8 and all(self._binds_python(x, depth) for x in self._bindings[name])
            case ast.Name(name):
                return hasattr(builtins, name) and all(map(_is_known, self._bindings.get("*", ())))
        return False

    def sources(self, node: ast.expr) -> set[str]:
        """The packages that a dotted name, or a call of one, may come from. "" is for any other."""
        node = node.func if isinstance(node, ast.Call) else node
        while isinstance(node, ast.Attribute):
            node = node.value
        bindings = self._bindings.get(node.id, [""]) if isinstance(node, ast.Name) else [""]
        return {package_of(each) if isinstance(each, str) else "" for each in bindings}

    def _is_known_module(self, node: ast.expr) -> bool:
        return all(map(_is_known, self.sources(node)))

    def _binds_python(self, binding: ast.AST | str, depth: int) -> bool:
        if not isinstance(binding, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return _is_known(binding)
        # A decorator of this module's may return anything, but the standard library's do not.
        return all(map(self._is_known_module, binding.decorator_list)) and all(
            self.is_python(base, depth + 1) for base in getattr(binding, "bases", ())
        )


def _given_a_container(target: ast.expr, value: ast.expr | None) -> list[ast.expr]:
    match target, value:
        case ast.Tuple(targets), ast.Tuple(values) if len(targets) == len(values):
            return [
                x for pair in zip(targets, values, strict=True) for x in _given_a_container(*pair)
            ]
        case _, ast.Call(ast.Name("list" | "dict" | "set")):
            return [target]
    displays = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
    return [target] if isinstance(value, displays) else []


def _is_known(module: ast.AST | str) -> bool:
    package = package_of(module) if isinstance(module, str) else None
    return package in sys.stdlib_module_names or package in BENEATH or package == "_pytest"
