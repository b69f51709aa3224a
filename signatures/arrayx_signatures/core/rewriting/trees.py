"""Questions about the syntax of one function, apart from the functions inside it."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterable
from typing import Any

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SCOPES = frozenset([*DEFINITIONS, *COMPREHENSIONS, ast.Lambda])
_SEE_THE_FRAME = frozenset("super locals vars dir eval exec breakpoint currentframe".split())
_FETCH_THE_FRAME = frozenset(["currentframe", "_getframe", "set_trace"])
_PAUSES = (ast.Yield, ast.YieldFrom, ast.Await, ast.AsyncFor, ast.AsyncWith)


def all_nodes(nodes: Iterable[ast.AST], closed: Container[type] = ()) -> list[Any]:
    """These and what is in them, several times as fast as `ast.walk` gives them."""
    found: list[Any] = list(nodes)
    for node in found:
        for name in () if type(node) in closed else node._fields:
            if type(child := getattr(node, name, None)) is list:
                found += [each for each in child if isinstance(each, ast.AST)]
            elif isinstance(child, ast.AST) and child._fields:
                found.append(child)
    return found


def own_nodes(nodes: Iterable[ast.AST]) -> list[Any]:
    """A nested scope is among them, but not what is in it."""
    return all_nodes(nodes, _SCOPES)


def parameters(function: Any) -> list[str]:
    given = function.args
    every = [*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg]
    return [each.arg for each in every if each]


def bound_names(function: Any) -> set[str]:
    """Those that it binds. From Python 3.12, its code also lists those of its comprehensions."""
    names = set(parameters(function))
    for node in own_nodes(function.body if type(function.body) is list else [function.body]):
        if isinstance(node, COMPREHENSIONS):
            names |= {x.target.id for x in ast.walk(node) if isinstance(x, ast.NamedExpr)}
        elif not isinstance(node, ast.expr) or type(getattr(node, "ctx", None)) in (
            ast.Store,
            ast.Del,
        ):
            names |= names_in(node)
    return names


def names_in(node: ast.AST) -> set[str]:
    """The variable that this very node reads or binds, if any."""
    if type(node) is ast.Name:
        return {node.id}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    name = getattr(node, "name", None) or getattr(node, "rest", None)
    return {name} if isinstance(name, str) else set()


def is_private(name: str) -> bool:
    return name.startswith("__") and not name.endswith("__")


def sees_own_frame(nodes: Iterable[ast.AST]) -> bool:
    called = (node.func for node in own_nodes(nodes) if isinstance(node, ast.Call))
    return any(
        getattr(f, "id", None) in _SEE_THE_FRAME or getattr(f, "attr", None) in _FETCH_THE_FRAME
        for f in called
    )


def is_movable(nodes: list[Any]) -> bool:
    """Whether the statements would mean the same in another function with the same variables."""
    return not sees_own_frame(nodes) and not any(
        isinstance(node, _PAUSES) or any(x == "*" or is_private(x) for x in names_in(node))
        for node in own_nodes(nodes)
    )


def jumps_out(nodes: Iterable[ast.AST]) -> bool:
    """Whether there is a `break` or a `continue` for a loop around them."""
    return any(
        isinstance(node, ast.Break | ast.Continue)
        or jumps_out(
            node.orelse if isinstance(node, ast.For | ast.While) else ast.iter_child_nodes(node)
        )
        for node in nodes
        if not isinstance(node, (*DEFINITIONS, ast.expr))
    )


def count_operations(nodes: Iterable[ast.AST]) -> int:
    """A comprehension counts for many, since it has no hook of its own."""
    kinds = ast.BinOp, ast.AugAssign, ast.Subscript, ast.Call, ast.For, ast.While
    return sum(
        isinstance(x, kinds) + 16 * isinstance(x, ast.ListComp | ast.GeneratorExp)
        for x in own_nodes(nodes)
    )


def with_full_names(node: ast.AST, owner: str = "") -> None:
    """Spell `self.__x` as Python does inside a class."""
    if isinstance(node, ast.Attribute) and owner and is_private(node.attr):
        node.attr = f"_{owner}{node.attr}"
    for child in ast.iter_child_nodes(node):
        is_inside = isinstance(node, ast.ClassDef) and child in node.body
        with_full_names(child, node.name.lstrip("_") if is_inside else owner)  # type: ignore[attr-defined]


def first_line(definition: Any) -> int:
    """What its code has as `co_firstlineno`."""
    line: int = [*getattr(definition, "decorator_list", ()), definition][0].lineno
    return line
