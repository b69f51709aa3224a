"""The passes that let compiled code take over a loop, or a whole call.

    for x in HOOK.over(HOOK.is_on and (lambda: (a, b, x)), items):
        ...
    else:
        if HOOK.has_outcome:    # compiled code met a `break`, a `return` or an exception
            ...

The lambda is never called. It makes Python keep the variables in cells, where compiled code
reads and writes them.
"""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

from . import trees
from .source import ADDED, PLACEHOLDER, codes_in
from .syntax import Converting, Pass, Routing, placeholder, viewed

FEWEST_OPERATIONS = 4
"""For a call to be worth compiling."""
_DEEPEST = 8  # Python allows 20 blocks, and a hook adds some
_STEPS = ("enumerate", "zip", "reversed")


class Hooks:
    """Adds the hooks to statements that have these variables, which is none at the top level."""

    def __init__(self, variables: Iterable[str], is_routed: bool = False) -> None:
        self._variables, self._is_routed = frozenset(variables), is_routed

    def _name(self, kind: str, node: ast.stmt) -> str:
        code = "routed" if self._is_routed else "plain"
        return f"hook {kind} {node.lineno} {node.col_offset} {code}"

    def add_to(self, body: list[ast.stmt], depth: int = 0) -> None:
        """Hook every loop, apart from those in nested scopes."""
        for node in list(body):
            if isinstance(node, trees.DEFINITIONS) or depth == _DEEPEST:
                continue
            is_loop = isinstance(node, ast.For | ast.While)
            is_hooked = is_loop and not hasattr(node, ADDED)
            cells = self._cells([node]) if is_hooked else []
            for part in node, *getattr(node, "handlers", ()), *getattr(node, "cases", ()):
                for name in "body", "orelse", "finalbody":
                    self.add_to(getattr(part, name, []), depth + is_loop)
            if is_hooked:
                place = body.index(node)
                body[place:place] = self._hook_loop(node, cells)

    def _cells(self, nodes: list[Any]) -> list[str]:
        parts = trees.all_nodes(nodes if self._variables else [])
        return sorted({name for part in parts for name in trees.names_in(part)} & self._variables)

    def _hook_loop(self, node: Any, cells: list[str]) -> list[ast.stmt]:
        """Returns what is to go before it."""
        name = self._name("loop", node)
        ending = _parsed(f"if HOOK.has_outcome:\n{_ending(node.body)}", name, node)
        ending.orelse, node.orelse = node.orelse, [ending]
        if isinstance(node, ast.For):
            call = _parsed("HOOK.over(HOOK.is_on and CELLS)", name, node.iter, cells).value
            call.args.append(_described(node.iter, name))
            node.iter = call
            return []
        test = _parsed("(not HOOK.is_on or HOOK.turn(CELLS)) and 0", name, node, cells).value
        test.values[1], node.test = node.test, test
        return [_parsed("HOOK.is_on and HOOK.begin(CELLS)", name, node, cells)]

    def entry(self, kind: str, body: list[ast.stmt], arguments: Iterable[str] = ()) -> Any:
        """An `if` whose test holds if compiled code has run these statements."""
        given = ", ".join(["CELLS", *arguments])
        text = f"if HOOK.is_on and HOOK.enter({given}):\n{_ending(body, kind == 'call')}"
        return _parsed(text, self._name(kind, body[0]), body[0], self._cells(body))


def _ending(body: list[ast.stmt], always_returns: bool = False) -> str:
    returns = always_returns or any(isinstance(x, ast.Return) for x in trees.own_nodes(body))
    action = "return HOOK.result()" if returns else "pass"
    return f" try:\n  if HOOK.returns(): {action}\n except: HOOK.mend(); raise"


def _described(items: ast.expr, name: str) -> ast.expr:
    """Has `zip(a, b)` give what compiled code can step through, and Python can take up midway."""
    if isinstance(items, ast.Call) and getattr(items.func, "id", None) in _STEPS:
        call = _parsed("HOOK.describe()", name, items).value
        call.args = [items.func, *[_described(argument, name) for argument in items.args]]
        call.keywords = items.keywords
        return ast.copy_location(call, items)  # type: ignore[no-any-return]
    return items


def _parsed(text: str, name: str, where: Any, cells: Iterable[str] = ()) -> Any:
    """HOOK in the text stands for the hook, and CELLS for the lambda."""
    text = re.sub(r"\bHOOK(?=\.)", lambda _: repr(PLACEHOLDER + name), text)
    statement = ast.parse(text.replace("CELLS", "(lambda *_: 0)", 1)).body[0]
    for node in trees.all_nodes([statement]):
        if isinstance(node, ast.Lambda):  # pytest's variables have names that cannot be parsed
            node.args.vararg = ast.arg(ADDED)
            node.body = ast.Tuple([ast.Name(cell, ast.Load()) for cell in cells], ast.Load())
    for node in trees.all_nodes([statement]):
        node.lineno = node.end_lineno = where.lineno
        node.col_offset = node.end_col_offset = where.col_offset
    return statement


def add_hooks(
    tree: Any, plain: CodeType, is_left_alone: Callable[[Any], bool], is_routed: bool
) -> None:
    """To a module that compiles to `plain`, and to each function in it."""
    codes = {(code.co_name, code.co_firstlineno): code for code in codes_in(plain)}
    for node in [node for node in trees.all_nodes([tree]) if isinstance(node, ast.FunctionDef)]:
        code = codes.get((node.name, trees.first_line(node)))
        if code is None or is_left_alone(node):
            continue
        body = node.body[(start := int(ast.get_docstring(node, False) is not None)) :]
        is_hooked = trees.count_operations(body) >= FEWEST_OPERATIONS
        outer = Hooks(code.co_freevars, is_routed)
        entry = is_hooked and outer.entry("call", body, trees.parameters(node))
        own = {*code.co_varnames, *code.co_cellvars}
        if sys.version_info >= (3, 12):
            own &= trees.bound_names(node)
        Hooks(own.union(code.co_freevars), is_routed).add_to(node.body)
        if entry:
            node.body.insert(start, entry)
    if isinstance(tree, ast.Module):  # at a prompt, a loop prints the values of its expressions
        Hooks(()).add_to(tree.body)


class Hooking(Pass):
    def run(self, tree: Any, plain: CodeType) -> Any:
        add_hooks(tree, plain, self.is_left_alone, isinstance(self, Routing))
        return super().run(tree, plain)

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Call(ast.Attribute(ast.Constant(str(text)))) if text.startswith(PLACEHOLDER):
                node.args = list(map(self.visit, node.args))
                return node
        return super().visit(node)


class Following(Hooking):
    """Makes the twins that `jit` runs: they have hooks, and call other such twins."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        is_direct = getattr(node.func, "id", None) in ("super", "range", "len")
        return node if is_direct else self.call_through(placeholder("follow", node), node)


class Differentiating(Hooking, Routing):
    """Makes the twins that a transform runs where loops are compiled."""

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        match node.iter:
            case ast.Call(ast.Attribute(ast.Constant(), "over")):
                self.generic_visit(node)
                node.iter.args[-1] = viewed(node.iter.args[-1])
                return node
        return super().visit_For(node)


class Compiling(Hooking, Converting):
    """For redirected code whose loops are compiled wherever they run."""
