"""Finishing in Python the iteration or call that compiled code has left.

Each function that was under way gets a stand-in with its name, file, lines and variables, whose
body is just what it had left to do. Errors, warnings and big integers are then Python's own.

To take up a loop midway, the rest of its body goes in a loop of one iteration:

    for () in [()]:
        rest of the body        # `continue` goes on to the `else`, and `break` skips it
    else:
        for x in rest of the items: ...
"""

from __future__ import annotations

import ast
import contextlib
import functools
import sys
import traceback
from collections.abc import Callable, Sequence
from types import CellType, CodeType, FunctionType, TracebackType
from typing import Any

from arrayx_signatures.core import scope as scopes
from arrayx_signatures.core.rewriting import callees, hooks, source, trees
from arrayx_signatures.core.rewriting._detours import helpers
from arrayx_signatures.core.rewriting.syntax import copied, rebuilt

from . import _runtime as runtime
from .exits import Exit, Line, Point, Within

_ENDINGS = {"next": runtime.NEXT, "broke": runtime.BROKE, "done": runtime.DONE}
_CALLEE = ".callee"


class _Ending(int):
    """What a stand-in returns if the user's code does not."""


def ending(name: str, where: ast.AST) -> Any:
    return ast.copy_location(ast.Constant(source.PLACEHOLDER + name), where)


class Resumption:
    """Called with what an exit hands over. Returns the outcome, and its value or error."""

    def __init__(self, exit: Exit, compiles_anywhere: bool, is_routed: bool) -> None:
        self._exit, self._options = exit, (compiles_anywhere, is_routed)
        self._stand_ins: list[_StandIn] = []

    def __call__(self, frames: Sequence[Any], error: BaseException | None) -> tuple[int, Any]:
        if error is not None:
            return runtime.RAISED, _inlined(_raised_at(self._exit.lines, frames, error))
        if not self._stand_ins:
            depths = range(len(self._exit.points))
            self._stand_ins = [
                _StandIn(self._exit, k, frames[k][0], *self._options) for k in depths
            ]
        run: Any = None
        for stand_in, values in zip(self._stand_ins[::-1], frames[::-1], strict=True):
            run = stand_in.bound(values, run)
        try:
            result = run()
        except BaseException as raised:
            return runtime.RAISED, _inlined(_as_in_own_frame(raised, self._exit.points))
        return (int(result), None) if type(result) is _Ending else (runtime.RETURNED, result)


class _StandIn:
    def __init__(
        self, exit: Exit, depth: int, function: Any, compiles_anywhere: bool, is_routed: bool
    ) -> None:
        point = exit.points[depth]
        known = {node: f".{k}" for k, node in enumerate(exit.known_at(point))}
        self._names = [*exit.locals_at(depth), *known.values()]
        self._shared = function.__code__.co_freevars
        variables = {*self._shared, *(point.scope.locals if point.is_whole else ())}
        found = helpers(scopes.redirected.covers(function.__globals__), compiles_anywhere)
        found["data"] = callees.owner_of_data
        found |= {name: _Ending(outcome) for name, outcome in _ENDINGS.items()}
        body = _Writer(point, known, hooks.Hooks(variables, is_routed)).body()
        cells = {*variables, *known.values(), _CALLEE}
        self._code = _compiled(body, cells, point, found, is_routed)
        for name, hook in found.items():
            if name.startswith("hook"):
                hook.scope = point.scope

    def bound(self, values: Sequence[Any], callee: Any) -> Callable[[], Any]:
        function, *rest = values
        cells = dict(zip(self._shared, function.__closure__ or (), strict=True))
        for name, value in zip([_CALLEE, *self._names], [callee, *rest], strict=True):
            if value is not runtime.MISSING:
                cells[name] = CellType(value)
        closure = [cells[name] if name in cells else CellType() for name in self._code.co_freevars]
        return FunctionType(self._code, function.__globals__, None, None, tuple(closure))


class _Writer:
    """The statements that a function has left to run."""

    def __init__(self, point: Point, known: dict[Any, str], adder: hooks.Hooks) -> None:
        self._point, self._known, self._adder = point, known, adder

    def body(self) -> list[ast.stmt]:
        point = self._point
        body = [] if point.statement is None else [self._substituted(point.statement)]
        for position in reversed(point.positions):
            if isinstance(position, Within):
                body = self._taken_up(position, body)
            elif position and position is point.positions[-1]:
                body += self._with_hook(position)
            else:
                body += map(self._substituted, position)
        self._adder.add_to(body)
        last = point.scope.body[-1]
        result = None if point.is_whole else ending("next", last)
        return [*body, ast.copy_location(ast.Return(result), last)]

    def _with_hook(self, rest: tuple[ast.stmt, ...]) -> list[ast.stmt]:
        """What follows the statement that Python had to run can be compiled again."""
        copies = list(map(self._substituted, rest))
        tail = self._point.scope.tail_from(rest[0])
        if len(tail) > len(rest) or trees.count_operations(tail) < hooks.FEWEST_OPERATIONS:
            return copies
        entry = self._adder.entry("tail", tail)
        entry.orelse = copies[: len(tail)]
        return [entry, *copies[len(tail) :]]

    def _taken_up(self, within: Within, rest: list[ast.stmt]) -> list[ast.stmt]:
        loop, after = within.loop, []
        if within.is_region:
            later: Any = ast.copy_location(ast.Return(ending("next", loop)), loop)
            after = [ast.copy_location(ast.Return(ending("broke", loop)), loop)]
        else:
            later = copied(loop)
            if isinstance(loop, ast.For):
                later.iter = ast.copy_location(ast.Name(self._known[loop], ast.Load()), loop.iter)
        nothing = ast.Tuple([], ast.Store())
        once = ast.For(
            nothing,
            ast.Tuple([ast.Tuple([], ast.Load())], ast.Load()),
            rest or [ast.Pass()],
            [later],
        )
        setattr(once, source.ADDED, True)
        return [ast.copy_location(once, loop), *after]

    def _substituted(self, node: Any) -> Any:
        if not isinstance(node, ast.AST):
            return list(map(self._substituted, node)) if type(node) is list else node
        if isinstance(node, ast.expr) and node is self._point.call:
            return ast.copy_location(ast.Call(ast.Name(_CALLEE, ast.Load()), [], []), node)
        if isinstance(node, ast.expr) and node in self._known:
            return ast.copy_location(ast.Name(self._known[node], ast.Load()), node)
        kind = next(kind for kind in type(node).__mro__ if kind.__module__ == "ast")
        return rebuilt(kind, node, self._substituted)


class _Unscoping(ast.NodeTransformer):
    """A stand-in declares all its variables at the top, and such may have no annotation."""

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Global() | ast.Nonlocal() | ast.AnnAssign(value=None):
                return ast.copy_location(ast.Pass(), node)
            case ast.AnnAssign(target, _, ast.expr() as value):
                return ast.copy_location(ast.Assign([target], value), node)
        return (
            node if isinstance(node, (*trees.DEFINITIONS, ast.expr)) else self.generic_visit(node)
        )


def _compiled(
    body: list[ast.stmt], cells: set[str], point: Point, found: Any, is_routed: bool
) -> CodeType:
    tree: Any = ast.parse("def outer():\n def inner(): pass")
    outer, like = tree.body[0], point.scope.code
    inner = outer.body[0]
    outer.name = inner.name = ".stand-in"  # which hides none of the user's names
    inner.body = [_Unscoping().visit(statement) for statement in body]
    inner.lineno = inner.end_lineno = like.co_firstlineno
    rewriter = hooks.Differentiating if is_routed else hooks.Following
    rewriter(ast.Module([], [])).visit(ast.fix_missing_locations(inner))
    globals_ = sorted(trees.bound_names(inner) - cells)
    inner.body[:0] = [ast.Nonlocal(sorted(cells)), *([ast.Global(globals_)] if globals_ else [])]
    outer.args.args = [ast.arg(name) for name in cells]
    code = source.codes_in(source.compiled_with(ast.fix_missing_locations(tree), like, found))[2]
    return code.replace(co_name=like.co_name, co_qualname=like.co_qualname)


def _as_in_own_frame(error: BaseException, points: Sequence[Point]) -> BaseException:
    """A stand-in's variables are all free, and Python has another error for those."""
    if type(error) is NameError and "free variable" in str(error):
        code = list(traceback.walk_tb(error.__traceback__))[-1][0].f_code
        owners = [x.scope for x in points if x.scope.code.co_qualname == code.co_qualname]
        if owners and error.name in owners[0].locals:
            text = str(error).replace("free", "local", 1).removesuffix(" in enclosing scope")
            return UnboundLocalError(text).with_traceback(error.__traceback__)
    return error


def _inlined(error: BaseException) -> BaseException:
    """From Python 3.12, a list comprehension has no frame in a traceback."""
    entry = error.__traceback__ if sys.version_info >= (3, 12) else None
    while entry is not None and entry.tb_next is not None:
        if entry.tb_next.tb_frame.f_code.co_name == "<listcomp>":
            entry.tb_next = entry.tb_next.tb_next
        else:
            entry = entry.tb_next
    return error


@functools.lru_cache(maxsize=256)
def _code_at(line: Line) -> CodeType:
    like = line.scope.code
    names = {"co_name": like.co_name, "co_qualname": like.co_qualname}
    tree = ast.parse("lambda f, a, k: f(*a, **k)", mode="eval")
    for node in trees.all_nodes([tree.body]):
        node.col_offset = node.end_col_offset = -1  # or a traceback would underline the wrong text
    code = compile(tree, like.co_filename, "eval").co_consts[0]
    return code.replace(co_firstlineno=line.number, **names)  # type: ignore[no-any-return]


def caller_at(line: Line, namespace: dict[str, Any]) -> Callable[..., Any]:
    """A function `(f, args, kwargs)`, whose call of `f` is made from that line."""
    return FunctionType(_code_at(line), namespace)


def _raised_at(lines: Sequence[Line], functions: Sequence[Any], error: BaseException) -> Any:
    """The error, with a frame for each function that was under way."""
    entry: TracebackType | None = error.__traceback__
    while entry is not None and entry.tb_frame.f_code is not _code_at(lines[-1]):
        entry = entry.tb_next
    error.with_traceback(error.__traceback__ if entry is None else entry.tb_next)
    for line, function in zip(lines[::-1], functions[::-1], strict=True):
        with contextlib.suppress(type(error)):
            caller_at(line, function.__globals__)(runtime.raise_as_it_is, (error,), {})
    return error
