"""The passes over a module's syntax tree.

A pass adds no name, so that globals, closures and `locals()` stay as they are. It reaches arrayx
through placeholders: strings that `source` replaces among the constants of the compiled code.
"""

from __future__ import annotations

import ast
import itertools
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from ..scope import package_of
from .names import Names
from .source import PLACEHOLDER

_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MOST_METHOD_ARGUMENTS = 30  # from which CPython compiles a method call as any other


class Pass(ast.NodeTransformer):
    """What the passes share: the parts to leave alone, and the lines to give new nodes."""

    # Annotations may be kept as text, and a pattern allows nothing but its own syntax.
    _LEFT_ALONE = ("annotation", "returns", "pattern", "type_params")

    def __init__(self, tree: ast.Module) -> None:
        self._imported = {
            alias.asname or package_of(alias.name)
            for node in _at_top_level(tree)
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        }

    def run(self, tree: Any, plain: CodeType) -> Any:
        """The changed tree. `plain` is what it compiles to now."""
        return self.visit(tree)

    def is_left_alone(self, function: ast.FunctionDef) -> bool:
        return False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node if self.is_left_alone(node) else self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> Any:
        kept = {name: vars(node).pop(name) for name in self._LEFT_ALONE if name in vars(node)}
        super().generic_visit(node)
        vars(node).update(kept)
        return node

    def visit_TypeAlias(self, node: ast.AST) -> ast.AST:
        return node

    def call_through(self, helper: ast.expr, node: ast.Call) -> ast.Call:
        """Make `f(x)` into `helper(f)(x)`, which fails and warns on the same line."""
        method = node.func
        if isinstance(method, ast.Attribute) and self._is_method_call(node, method):
            _start_at_name(node, method)
        node.func = _applied(helper, node.func)
        if sys.version_info < (3, 13) and helper.lineno != node.func.lineno:
            # These versions begin a call on the callee's line, so it gets one that does nothing.
            always = _at_start(ast.Constant(True), helper)
            node.func = _at_start(ast.IfExp(always, node.func, always), helper)
        return node

    def _is_method_call(self, node: ast.Call, method: ast.Attribute) -> bool:
        return not (
            (isinstance(method.value, ast.Name) and method.value.id in self._imported)
            or any(isinstance(argument, ast.Starred) for argument in node.args)
            or any(keyword.arg is None for keyword in node.keywords)
            or len(node.args) + len(node.keywords) + bool(node.keywords) >= _MOST_METHOD_ARGUMENTS
        )


class Routing(Pass):
    """Makes twins: every step that may run a Python function, or drop a derivative, is routed."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name = getattr(node.func, "id", None)
        # A route of their own would slow every `min` and `max`.
        for keyword in node.keywords if name in ("min", "max", "sorted") else ():
            if keyword.arg == "key":
                keyword.value = _applied(placeholder("route", keyword.value), keyword.value)
        return node if _is_super(node) else self.call_through(placeholder("route", node), node)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> ast.expr:
        self._visit_owner(node)
        if not isinstance(node.ctx, ast.Del):
            node.value = viewed(node.value)
        return node

    def _visit_owner(self, node: ast.Attribute | ast.Subscript) -> None:
        written = node.value if isinstance(node, ast.Subscript) else node
        is_data = isinstance(node.ctx, ast.Store) and getattr(written, "attr", None) == "data"
        if is_data and isinstance(written, ast.Attribute):  # perhaps a sparse matrix's
            written.value = _applied(placeholder("data", written.value), written.value)
        self.generic_visit(node)

    visit_Subscript = visit_Attribute

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        if not getattr(node, "is_async", False):
            node.iter = viewed(node.iter)
        return node

    visit_comprehension = visit_For

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Not):
            node.operand = viewed(node.operand)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if _is_constant(node):
            return node
        self.generic_visit(node)
        return _operation(type(node.op).__name__, node, node.left, node.right)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        node.value = self.visit(node.value)
        if not isinstance(target := node.target, ast.Name):
            self._visit_owner(target)
            if not _is_super(target.value):
                target.value = _applied(placeholder("update", target.value), target.value)
            return node
        before = ast.copy_location(ast.Name(target.id, ast.Load()), target)
        after = _operation(f"{type(node.op).__name__}=", node, before, node.value)
        return ast.copy_location(ast.Assign([node.target], after), node)


class Converting(Pass):
    """For redirected code: a call that may reach compiled code can hand it NumPy's arrays.

    This code runs all the time, so it must cost next to nothing. Calls that cannot reach compiled
    code are left out. Most others also keep their plain form, for their `Site` to change to.
    """

    def __init__(self, tree: ast.Module) -> None:
        super().__init__(tree)
        self._names = Names(tree)
        self._site_numbers = itertools.count()
        self._site: str | None = None

    def is_left_alone(self, function: ast.FunctionDef) -> bool:
        # Some of Numba's decorators read the bytecode before its extensions have loaded.
        return any("numba" in self._names.sources(each) for each in function.decorator_list)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if self._site:
            return self._converted(node, self._site)
        parts, site = list(ast.walk(node)), f"site {next(self._site_numbers)}"
        if not any(isinstance(part, ast.Call) and self._may_need(part) for part in parts):
            return node
        if any(isinstance(part, _SCOPES) for part in parts):
            return self._converted(node, site)  # a scope compiled twice would match no original
        self._site = site
        converted = self._converted(copied(node), site)
        self._site = None
        test = _attribute(site, "may_meet_arrays", node)
        return _at_start(ast.IfExp(test, converted, node), test)

    def _converted(self, node: ast.Call, site: str) -> ast.expr:
        may_need = self._may_need(node)
        self.generic_visit(node)
        if may_need and _is_map(node):
            node.args[0] = _applied(_attribute(site, "convert", node.args[0]), node.args[0])
        return self.call_through(_attribute(site, "convert", node), node) if may_need else node

    def _may_need(self, node: ast.Call) -> bool:
        given = [*node.args, *(keyword.value for keyword in node.keywords)]
        callee = node.args[0] if _is_map(node) else node.func
        return not (all(map(_is_no_array, given)) or self._names.is_python(callee))


def _at_top_level(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr):
        return []
    return [node, *(part for child in ast.iter_child_nodes(node) for part in _at_top_level(child))]


def _is_constant(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, _, right):
            return _is_constant(left) and _is_constant(right)
        case ast.UnaryOp(_, operand):
            return _is_constant(operand)
    return isinstance(node, ast.Constant)


def _is_no_array(node: ast.expr) -> bool:
    return _is_constant(node) or isinstance(node, ast.JoinedStr | ast.Lambda | ast.GeneratorExp)


def _is_map(node: ast.Call) -> bool:
    has_function = bool(node.args) and isinstance(node.args[0], ast.Name | ast.Attribute)
    return has_function and getattr(node.func, "id", None) == "map"


def _is_super(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == "super"


def viewed(node: ast.expr) -> ast.expr:
    is_builtin = _is_constant(node) or isinstance(node, (ast.List, ast.Tuple, ast.Dict, *_SCOPES))
    return node if is_builtin or _is_super(node) else _applied(placeholder("view", node), node)


def _applied(helper: ast.expr, node: ast.expr) -> ast.Call:
    """`helper(node)`, on the line where `node` ends, so that a debugger makes no new stop."""
    call = ast.copy_location(ast.Call(helper, [node], []), node)
    if isinstance(node, ast.Attribute):
        _start_at_name(call, node)
    return call


def _operation(name: str, node: ast.expr | ast.stmt, left: ast.expr, right: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(placeholder(name, left), [left, right], []), node)


def placeholder(name: str, node: ast.expr) -> ast.expr:
    """A constant that is loaded just before `node` starts."""
    while isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return _at_start(ast.Constant(PLACEHOLDER + name), node)


def _attribute(helper: str, name: str, node: ast.expr) -> ast.expr:
    owner = placeholder(helper, node)
    return _at_start(ast.Attribute(owner, name, ast.Load()), owner)


def copied(node: Any) -> Any:
    """`copy.deepcopy`, which takes several times as long."""
    if not isinstance(node, ast.AST):
        return list(map(copied, node)) if type(node) is list else node
    return rebuilt(type(node), node, copied)


def rebuilt(kind: type[ast.AST], node: ast.AST, change: Callable[[Any], Any]) -> Any:
    """A node with each attribute of another, changed. A constructor would refuse those we add."""
    new = kind.__new__(kind)
    vars(new).update({name: change(value) for name, value in vars(node).items()})
    return new


def _at_start(new: ast.expr, node: ast.expr) -> ast.expr:
    new.lineno = new.end_lineno = node.lineno
    new.col_offset = new.end_col_offset = node.col_offset
    return new


def _start_at_name(call: ast.Call, method: ast.Attribute) -> None:
    """CPython puts a step of a chain that spans lines on the line of the step's name."""
    if method.end_lineno and method.end_col_offset and call.lineno != method.end_lineno:
        call.lineno = method.end_lineno
        call.col_offset = max(method.end_col_offset - len(method.attr), 0)
