"""Statements. One that cannot be compiled becomes an exit, from which Python runs it."""

from __future__ import annotations

import ast
import time
from collections.abc import Sequence as Items
from typing import Any

from arrayx_signatures.core.rewriting import trees

from .. import _runtime as runtime
from ..context import joins, names
from ..context.state import OutOfPatience, Reason, State, Unreachable
from ..exits import Done, Given, Staged
from ..operations import arrays, containers, indexing, operators
from ..values import ARRAYS, NONE, Abstract, Array, Constant, Object, Unsupported, describe
from .closures import closure
from .expressions import condition, operand, settled, visit
from .loops import run_for, run_while

_DEEPEST = 40


def run_block(c: State, statements: Items[ast.stmt]) -> None:
    frame, outer = c.frame, c.frame.positions
    if sum(len(each.positions) for each in c.frames) > _DEEPEST:
        raise Unsupported("it is nested too deeply")
    for position, statement in enumerate(statements):
        if c.is_reachable:
            frame.positions = (*outer, tuple(statements[position + 1 :]))
            run_statement(c, statement)
    frame.positions = outer
    begin(c, None)


def begin(c: State, statement: ast.stmt | None) -> None:
    frame = c.frame
    frame.statement, frame.node = statement, statement or frame.node
    frame.pending, frame.pins, frame.has_effects = [], {}, False


def run_statement(c: State, node: ast.stmt) -> None:
    if time.thread_time() > c.knowledge.deadline:
        raise OutOfPatience
    frame = c.frame
    is_live = names.liveness(c, frame, frame.scope.liveness.before.get(node))
    c.variables = {key: value for key, value in c.variables.items() if is_live(key)}
    begin(c, node)
    restore = c.checkpoint()
    try:
        _run(c, node)
    except Unreachable:
        c.is_reachable = False
    except Unsupported as error:
        if not frame.is_users and not isinstance(node, ast.Raise):
            raise
        reason = Reason(c.line, str(error)) if frame.is_users else None
        restore()
        begin(c, node)
        c.leave(c.exit_here(), None if isinstance(node, ast.Raise) else reason)


def _run(c: State, node: ast.stmt) -> None:
    match node:
        case Staged([target], ast.Call(Given(), [Given() as old, value]) as update):
            _update(c, target, update.func.value.value, old.value, value)  # type: ignore[attr-defined]
        case ast.Assign(targets, value):
            _assign(c, node, targets, visit(c, value))
        case ast.AnnAssign(target, _, value):
            if value is not None:
                _assign(c, node, [target], visit(c, value))
        case ast.AugAssign():
            _augment(c, node)
        case ast.Expr(value):
            settled(c, value)
        case ast.If(test, body, orelse):
            is_live = names.liveness(c, c.frame, c.frame.scope.liveness.after.get(node))
            paths = (lambda: run_block(c, body)), (lambda: run_block(c, orelse))
            joins.branch(c, condition(c, test), *paths, is_live)
        case ast.For():
            run_for(c, node, run_block)
        case ast.While():
            run_while(c, node, run_block)
        case ast.Break() if c.frame.loops[-1][0] is None:
            c.leave(c.exit_with(runtime.BROKE))
        case ast.Break() | ast.Continue():
            joins.jump(c, c.frame.loops[-1][isinstance(node, ast.Continue)])  # type: ignore[arg-type]
        case Done():
            c.leave(c.exit_with(runtime.DONE))
        case ast.Return(ast.expr() as value) if _is_only_return(c, node):
            # The caller fuses it with its own work, unless a failed check would repeat an effect.
            result = visit(c, value)
            finish(c, arrays.settle(c, result) if c.frames[-2].has_effects else result)
        case ast.Return(value):
            finish(c, NONE if value is None else settled(c, value))
        case ast.Assert(test):
            if __debug__:
                c.guard(condition(c, test))
        case ast.FunctionDef(name):
            c.write(names.key_of(c, name), closure(c, node))
        case ast.Pass() | ast.Global() | ast.Nonlocal():
            pass
        case _:
            word = ast.unparse(node).split()[0]
            raise Unsupported(f"`{word.rstrip(':')}` is not compiled")


def _is_only_return(c: State, node: ast.stmt) -> bool:
    returned = c.frame.returned
    return returned is not None and not returned.edges and node is c.frame.scope.body[-1]


def finish(c: State, result: Abstract) -> None:
    if c.frame.returned is not None:
        joins.jump(c, c.frame.returned, result)
    elif c.is_reachable:
        is_live = names.liveness(c, c.frame, ())
        live = {key: value for key, value in c.variables.items() if is_live(key)}
        # A `finally` around the region may read its variables.
        c.leave(c.exit_with(runtime.RETURNED, live if c.frame.is_whole else None, result=result))


def _assign(c: State, node: ast.stmt, targets: list[ast.expr], value: Abstract) -> None:
    if len(targets) == 1 and not isinstance(targets[0], ast.Tuple | ast.List):
        return _store(c, targets[0], value)
    value = arrays.settle(c, value)
    pairs = [(target, value) for target in targets]
    if len(targets) == 1:
        parts = targets[0].elts  # type: ignore[attr-defined]
        if any(isinstance(part, ast.Starred) for part in parts):
            raise Unsupported("it unpacks into a starred name")
        pairs = list(zip(parts, containers.unpacked(c, value, len(parts)), strict=True))
    if all(isinstance(target, ast.Name) for target, _ in pairs):
        for pair in pairs:
            _store(c, *pair)
    else:  # a later target may fail after an earlier one is written
        run_block(c, [staged(target, Given.of(each, node), node) for target, each in pairs])


def staged(target: ast.expr, value: ast.expr, where: ast.AST) -> Staged:
    return ast.copy_location(Staged([target], value), where)


def _store(c: State, target: ast.expr, value: Abstract) -> None:
    if not isinstance(target, ast.Subscript):
        value = arrays.settle(c, value)
    if isinstance(target, ast.Name):
        c.write(names.key_of(c, target.id), value)
    elif isinstance(target, ast.Attribute):
        names.write_attribute(c, operand(c, target.value), target.attr, value)
    elif isinstance(target, ast.Subscript):
        _set_item(c, settled(c, target.value, operand), visit(c, target.slice), value)


def _set_item(c: State, owner: Abstract, key: Abstract, value: Abstract) -> None:
    if isinstance(owner, Array):
        indexing.set_item(c, owner, key, operators.one_type(c, value))
    elif isinstance(owner, Object):
        containers.set_item(c, owner, arrays.settle(c, key), arrays.settle(c, value))
    else:
        raise Unsupported(f"it sets an item of {describe(owner)}")


def _augment(c: State, node: ast.AugAssign) -> None:
    """The target's parts and old value become `Given`, so that they are computed once."""
    target: Any = node.target
    if isinstance(target, ast.Name):
        old = operators.one_type(c, names.read_name(c, target.id))
    else:
        parts: dict[str, Any] = {"value": Given.of(settled(c, target.value, operand), target)}
        if isinstance(target, ast.Subscript):
            parts["slice"] = Given.of(settled(c, target.slice), target)
        else:
            parts["attr"] = target.attr
        loaded, target = (
            ast.copy_location(type(target)(**parts, ctx=use), target)
            for use in (ast.Load(), ast.Store())
        )
        old = operand(c, loaded)
    function = operators.IN_PLACE[type(node.op)]
    if not any(isinstance(part, ast.Call) for part in trees.own_nodes([node.value])):
        return _update(c, target, function, old, node.value)
    # The call may change the target, and then leave for Python.
    given = Given.of(Constant(function), node), Given.of(arrays.settle(c, old), node)
    update = ast.copy_location(ast.Call(given[0], [given[1], node.value], []), node)
    run_block(c, [staged(target, update, node)])


def _update(c: State, target: ast.expr, function: Any, old: Abstract, value: ast.expr) -> None:
    """`target = function(old, value)`, for an operator that works in place."""
    new = operators.in_place(c, function, old, operand(c, value))
    is_view = new is old and isinstance(old, ARRAYS) and isinstance(target, ast.Subscript)
    if not (is_view and indexing.is_view(target.value.value, target.slice.value)):  # type: ignore[attr-defined]
        _store(c, target, new)
