"""List comprehensions, and generators that are summed or searched.

Each is inlined as the function that it amounts to, so that Python can take over midway.
"""

from __future__ import annotations

import ast
import functools
from typing import Any

from arrayx_signatures.core.rewriting import source, trees

from ..context import names
from ..context.state import State
from ..operations.iteration import MOST_UNROLLED, iteration_of
from ..scopes import Scope
from ..values import Abstract, Unsupported

_ITEMS, _RESULT = "_arrayx_items", "_arrayx_result"
# What comes first, what is done with an element, and what is returned.
_RECIPES = {
    "list": ("[]", "RESULT.append(ELEMENT)", "RESULT"),
    "short list": ("()", "RESULT = (*RESULT, ELEMENT)", "[*RESULT]"),
    "sum": ("0", "RESULT = RESULT + ELEMENT", "RESULT"),
    "any": ("False", "if ELEMENT: return True", "RESULT"),
    "all": ("True", "if not ELEMENT: return False", "RESULT"),
}
CONSUMERS = {sum: "sum", any: "any", all: "all"}


def comprehend(c: State, node: Any, recipe: str, items: Abstract) -> Abstract:
    """`items` is what its first `for` steps through."""
    parts = list(ast.walk(node))
    if any(isinstance(x, ast.Lambda | ast.NamedExpr) or getattr(x, "is_async", 0) for x in parts):
        raise Unsupported("a comprehension with a lambda or := in it is not compiled")
    if recipe == "list" and len(node.generators) == 1 and not node.generators[0].ifs:
        frozen = len(c.frozen)
        count = iteration_of(c, items).count.known
        recipe = "short list" if count is not None and count <= MOST_UNROLLED else recipe
        del c.frozen[frozen:]
    frame, bound = (
        c.frame,
        {
            x
            for each in node.generators
            for part in ast.walk(each.target)
            for x in trees.names_in(part)
        },
    )
    # The cells of the function around it are reached as they are; its other variables are passed.
    first = {*ast.walk(node.generators[0].iter)}
    used = {x.id for x in parts if isinstance(x, ast.Name) and x not in first} - bound
    passed = tuple(sorted(used & frame.scope.locals)) if frame.is_whole else ()
    scope = _scope_of(frame.scope, node, recipe, passed)
    return c.inline(
        frame.function, [items, *[names.read_name(c, name) for name in passed]], {}, scope
    )


@functools.lru_cache(maxsize=256)
def _scope_of(outer: Scope, node: Any, recipe: str, passed: tuple[str, ...]) -> Scope:
    start, step, result = _RECIPES[recipe]
    text = f"def f({', '.join((_ITEMS, *passed))}):\n RESULT = {start}\n {step}\n return {result}"
    function: Any = ast.parse(text.replace("RESULT", _RESULT)).body[0]
    for part in ast.walk(function):
        ast.copy_location(part, node)
    body = _Filling(node.elt).visit(function.body[1])
    for generator in reversed(node.generators):
        for test in reversed(generator.ifs):
            body = ast.copy_location(ast.If(test, [body], []), test)
        is_first = generator is node.generators[0]
        items = (
            ast.copy_location(ast.Name(_ITEMS, ast.Load()), node) if is_first else generator.iter
        )
        body = ast.copy_location(ast.For(generator.target, items, [body], []), generator.target)
    function.body[1], body.is_unrolled = body, recipe == "short list"
    function.name = "<listcomp>" if isinstance(node, ast.ListComp) else "<genexpr>"
    return Scope(
        source.codes_in(source.compiled_with(ast.Module([function], []), outer.code, {}))[1],
        function,
    )


class _Filling(ast.NodeTransformer):
    def __init__(self, element: ast.expr) -> None:
        self._element = element

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._element if node.id == "ELEMENT" else node
