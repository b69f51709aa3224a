"""Which of a function's variables may still be read, at each statement.

Compiled code forgets the others, so they need no register, no buffer and no common type.
"""

from __future__ import annotations

import ast
import functools

from arrayx_signatures.core.rewriting import trees

Names = frozenset[str]
_NONE: Names = frozenset()


def names_read(node: ast.AST | None) -> Names:
    """Or written, which errs on the safe side."""
    parts = trees.all_nodes([node] if node else [])
    return frozenset(part.id for part in parts if isinstance(part, ast.Name))


def _targets(node: ast.expr) -> tuple[Names, Names]:
    """The names that assigning to it binds, and those that it reads."""
    match node:
        case ast.Name(name):
            return frozenset([name]), _NONE
        case ast.Tuple(parts) | ast.List(parts):
            bound, read = zip((_NONE, _NONE), *map(_targets, parts), strict=True)
            return _NONE.union(*bound), _NONE.union(*read)
    return _NONE, names_read(node)


class Liveness:
    def __init__(self, body: list[ast.stmt]) -> None:
        self.before: dict[ast.stmt, Names] = {}
        self.after: dict[ast.stmt, Names] = {}
        self.at_head: dict[ast.stmt, Names] = {}
        """For a loop: between two iterations."""
        self._read = functools.cache(names_read)
        self._all = _NONE.union(*map(self._read, body))
        self._block(body, _NONE, (_NONE, _NONE))

    def _block(self, body: list[ast.stmt], live: Names, jumps: tuple[Names, Names]) -> Names:
        for statement in reversed(body):
            self.after[statement] = live
            live = self.before[statement] = self._statement(statement, live, jumps)
        return live

    def _statement(self, node: ast.stmt, live: Names, jumps: tuple[Names, Names]) -> Names:
        """`jumps` is what is live after a `break`, and after a `continue`."""
        match node:
            case ast.Assign(targets, value):
                bound, read = _targets(ast.Tuple(targets))
                return live - bound | read | self._read(value)
            case ast.If(test, body, orelse):
                branches = self._block(body, live, jumps) | self._block(orelse, live, jumps)
                return branches | self._read(test)
            case ast.For() | ast.While():
                return self._loop(node, live, jumps)
            case ast.Break() | ast.Continue():
                return jumps[isinstance(node, ast.Continue)]
            case ast.Return(value):
                return self._read(value)
        if not (inner := [x for x in trees.all_nodes([node]) if isinstance(x, ast.stmt)][1:]):
            return live | self._read(node)
        # In a `try` or a `with`, an exception may lead from anywhere to anywhere.
        for statement in inner:
            self.before[statement] = self.after[statement] = self.at_head[statement] = self._all
        return self._all

    def _loop(self, node: ast.For | ast.While, live: Names, jumps: tuple[Names, Names]) -> Names:
        is_for = isinstance(node, ast.For)
        bound, read = _targets(node.target) if is_for else (_NONE, self._read(node.test))  # type: ignore[union-attr]
        # Starting from the last answer keeps deep nests from taking exponential time.
        head = self.at_head.get(node, _NONE) | self._block(node.orelse, live, jumps) | read
        while not head >= (needed := self._block(node.body, head, (live, head)) - bound):
            head |= needed
        self.at_head[node] = head
        return head | self._read(node.iter) if isinstance(node, ast.For) else head
