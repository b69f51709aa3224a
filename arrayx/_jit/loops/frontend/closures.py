"""The lambdas and functions that the body of a `scan`, or of its like, defines.

An inlined function has no cells. So a closure holds the values of the variables that it reads, and
is compiled only where they cannot change before it is called.
"""

from __future__ import annotations

import ast
import types
from typing import Any

from arrayx_signatures.core.rewriting import trees

from ..context import names
from ..context.state import State
from ..scopes import Scope, is_control_flow, scope_of
from ..values import Abstract, Call, Unsupported


class Definition:
    """The `function` of a `Call`, whose items are the function around it and those values."""

    __name__ = "function"

    def __init__(self, code: types.CodeType, node: Any, around: Scope) -> None:
        self.captured = sorted(around.locals.intersection(code.co_freevars))
        self.scope = Scope(code, node)
        self.scope.locals |= set(self.captured)

    def __call__(self, around: types.FunctionType, *values: Any) -> types.FunctionType:
        """Python's own function, for when compiled code hands over."""
        cells = dict(zip(around.__code__.co_freevars, around.__closure__ or (), strict=True))
        cells |= zip(self.captured, map(types.CellType, values), strict=True)
        closure = tuple(cells[name] for name in self.scope.code.co_freevars)
        return types.FunctionType(self.scope.code, around.__globals__, closure=closure)


def is_closure(value: Abstract) -> bool:
    return isinstance(value, Call) and isinstance(value.function, Definition)


def closure(c: State, node: Any, is_used_at_once: bool = False) -> Call:
    frame, what = c.frame, "a lambda" if isinstance(node, ast.Lambda) else "`def`"
    if not (
        frame.is_whole and frame.is_users and any(is_control_flow(x.function) for x in c.frames)
    ):
        raise Unsupported(f"{what} is not compiled")
    if node.args.defaults or any(node.args.kw_defaults) or getattr(node, "decorator_list", None):
        raise Unsupported(f"{what} with a default or a decorator is not compiled")
    definition = _definition(frame.scope, node, frame.function.sample)
    if not is_used_at_once and not _bound_from(frame.scope, node).isdisjoint(definition.captured):
        raise Unsupported(f"{what} reads a variable that is assigned later")
    return Call(definition, (frame.function, *[names.read_name(c, x) for x in definition.captured]))


def _definition(around: Scope, node: Any, function: types.FunctionType) -> Definition:
    if node not in around.definitions:
        if any(isinstance(x, ast.Global | ast.Nonlocal) for x in trees.all_nodes(around.body)):
            raise Unsupported("a function beside `global` or `nonlocal` is not compiled")
        codes = (x for x in around.code.co_consts if type(x) is types.CodeType)
        for scope in filter(None, (scope_of(code, function.__globals__) for code in codes)):
            if (scope.node.lineno, scope.node.col_offset) == (node.lineno, node.col_offset):
                around.definitions[node] = Definition(scope.code, node, around)
    if node not in around.definitions:
        raise Unsupported("the source of a function cannot be found")
    return around.definitions[node]  # type: ignore[no-any-return]


def _bound_from(scope: Scope, node: ast.AST) -> set[str]:
    """The variables that the outermost statement around the node, or a later one, assigns."""
    first = next(k for k, x in enumerate(scope.body) if node in trees.own_nodes([x]))
    nothing = ast.arguments([], [], None, [], [], None, [])
    return trees.bound_names(types.SimpleNamespace(args=nothing, body=scope.body[first:]))
