"""The source of a function or a module, and what it shows about its variables."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Any

from arrayx_signatures.core.rewriting import source, trees
from arrayx_signatures.core.scope import CONTROL_FLOW, Namespace

from .liveness import Liveness
from .values import Abstract

_MOST_SCOPES = 512
_scopes: dict[tuple[CodeType, str | int], Scope | None] = {}


class Scope:
    def __init__(self, code: CodeType, node: Any) -> None:
        self.code, self.node = code, node
        self.body: list[ast.stmt] = (
            [ast.copy_location(ast.Return(node.body), node.body)]
            if isinstance(node, ast.Lambda)
            else node.body
        )
        is_function = code.co_flags & inspect.CO_OPTIMIZED
        self.locals = frozenset(code.co_varnames + code.co_cellvars if is_function else ())
        if is_function:
            self.locals &= trees.bound_names(node)
        self.shared = frozenset(code.co_cellvars + code.co_freevars)
        self.regions: dict[tuple[Any, ...], Any] = {}
        self.definitions: dict[ast.AST, Any] = {}
        """Of the closures that it makes."""

    @functools.cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.body)

    @functools.cached_property
    def private(self) -> frozenset[str]:
        """The variables that nothing but its own statements can see."""
        return frozenset() if trees.sees_own_frame(self.body) else self.locals - self.shared

    @functools.cached_property
    def is_movable(self) -> bool:
        return trees.is_movable(self.body)

    @functools.cached_property
    def set_in_loops(self) -> frozenset[str]:
        loops = [node for node in self.statements() if isinstance(node, ast.For | ast.While)]
        names = [name for name in trees.all_nodes(loops) if isinstance(name, ast.Name)]
        return frozenset(name.id for name in names if isinstance(name.ctx, ast.Store))

    def tail_from(self, first: ast.stmt) -> list[ast.stmt]:
        """It and as many of the statements after it as can be a region."""
        blocks = [getattr(x, name, ()) for x in self.statements() for name in ("body", "orelse")]
        block = next((x for x in (self.body, *blocks) if first in x), None)
        rest = block[block.index(first) :] if block else []
        return list(itertools.takewhile(lambda x: not trees.jumps_out([x]), rest))

    def statements(self) -> Iterator[ast.stmt]:
        return (node for node in trees.own_nodes(self.body) if isinstance(node, ast.stmt))


def is_control_flow(function: Abstract) -> bool:
    """Whether it is `scan`, `cond` or their like, or a part of one."""
    namespace = getattr(getattr(function, "sample", None), "__globals__", {})
    return bool(namespace.get("__name__") == CONTROL_FLOW)


def scope_of(code: CodeType, namespace: Namespace) -> Scope | None:
    """None if the code has no source that can be trusted."""
    code = source.original(code)
    # Equal code shares its regions, but `scan` and its like copy theirs in order not to.
    place = id(code) if namespace.get("__name__") == CONTROL_FLOW else code.co_filename
    if (key := (code, place)) not in _scopes:
        if len(_scopes) == _MOST_SCOPES:
            del _scopes[next(iter(_scopes))]
        node = source.tree_of(code, namespace)
        _scopes[key] = None if node is None else Scope(code, node)
    return _scopes[key]
