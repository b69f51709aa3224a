"""Inlining a Python function."""

from __future__ import annotations

import ast
import functools
import inspect
import types
from typing import Any

from arrayx_grad.transformed import Transformed
from arrayx_signatures.core.rewriting import routes, trees

from .. import _runtime as runtime
from ..context import joins
from ..context.inputs import apply, constant
from ..context.state import Frame, State, Unreachable
from ..exits import Local
from ..operations import arrays, containers
from ..scopes import Scope, is_control_flow, scope_of
from ..values import NONE, Abstract, Constant, Object, Record, Sequence, Unsupported, describe
from .statements import finish, run_block

_DEEPEST = 12
_PAUSES = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def _under_jit(wrapper: Transformed) -> Any:
    transform, (function, *_) = wrapper._recipe
    return function if transform.__name__ == "jit" else None


def inline(
    c: State,
    function: Any,
    args: list[Abstract],
    kwargs: dict[str, Abstract],
    scope: Scope | None = None,
    captured: dict[str, Abstract] | None = None,
) -> Abstract:
    """`function` is the user's `Object`, or a `Constant` with one of arrayx's own.

    A `scope` is that of a comprehension or a closure in it, which is what is then run.
    """
    owns_defaults = scope is None
    if isinstance(function, Object) and type(function.sample) is not types.FunctionType:
        if type(function.sample) is Transformed:
            inner = c.inputs.load(function.holder, apply, _under_jit)
        elif type(function.sample) is functools.partial:
            inner, first, named = (
                c.inputs.load(function.holder, getattr, x) for x in ("func", "args", "keywords")
            )
            args = [*containers.unpacked(c, first), *args]
            kwargs = containers.entries(c, named) | kwargs
        else:
            inner = c.inputs.load(function.holder, runtime.read_getter, "__call__")
            args = [function, *args]
        if not isinstance(inner, Object):
            raise Unsupported(f"a call of {describe(function)} is not compiled")
        return inline(c, inner, args, kwargs)
    sample = function.sample if isinstance(function, Object) else function.value
    if isinstance(function, Object) and scope is None:
        c.inputs.require(function.holder, getattr, "__code__")
    if c.marks_derivatives and id(sample) in routes.by_identity:
        raise Unsupported(f"{sample.__name__} has a route")
    scope, name = scope or scope_of(sample.__code__, sample.__globals__), sample.__name__
    if scope is None:
        raise Unsupported(f"the source of {name} cannot be found")
    if scope.code.co_flags & _PAUSES or not scope.is_movable:
        raise Unsupported(f"{name} is a generator, or needs a frame of its own")
    is_under_way = any(x.is_whole and x.scope is scope for x in c.frames)
    if len(c.frames) == _DEEPEST or (is_under_way and not is_control_flow(function)):
        raise Unsupported(f"{name} calls itself")
    arrays.settle_pending(c)
    given = _bind(c, function if owns_defaults else None, scope.node, args, kwargs)
    given |= captured or {}
    depth, effects = len(c.frames), c.effects
    values = {Local(depth, name): arrays.settle(c, value) for name, value in given.items()}
    c.variables |= values  # type: ignore[arg-type]
    with joins.joining(c, lambda key: not (type(key) is Local and key.depth == depth)) as returned:
        owner = function if isinstance(function, Object) else sample
        c.frames.append(Frame(scope, owner, depth, True, scope.body[0], returned=returned))
        run_block(c, scope.body)
        finish(c, NONE)
        c.frames.pop()
    if not c.is_reachable:
        raise Unreachable
    if c.effects != effects:
        c.pin(returned.result)
    return returned.result


def _bind(
    c: State, function: Any, node: Any, args: list[Abstract], kwargs: dict[str, Abstract]
) -> dict[str, Abstract]:
    signature: ast.arguments = node.args
    positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    named = {each.arg for each in (*signature.args, *signature.kwonlyargs)}
    given = dict(zip(positional, args, strict=False))
    has_surplus = len(args) > len(positional) and not signature.vararg
    others = {name: value for name, value in kwargs.items() if name not in named}
    if has_surplus or (others and not signature.kwarg) or kwargs.keys() & named & given.keys():
        raise Unsupported("the arguments do not match")
    given |= {name: value for name, value in kwargs.items() if name in named}
    if signature.kwarg:
        given[signature.kwarg.arg] = Record.of(others)
    if signature.vararg:
        given[signature.vararg.arg] = Sequence(tuple(args[len(positional) :]))
    for name in trees.parameters(node):
        if name not in given:
            given[name] = _default(c, function, name, positional)
    return given


def _default(c: State, function: Any, name: str, positional: list[str]) -> Abstract:
    key = positional.index(name) - len(positional) if name in positional else name
    sample = function and (function.sample if isinstance(function, Object) else function.value)
    if sample is None or _read_default(sample, key) is runtime.MISSING:
        raise Unsupported(f"the argument {name} is missing")
    if isinstance(function, Constant):
        return constant(c, _read_default(sample, key))
    return c.inputs.load(function.holder, _read_default, key)


def _read_default(function: Any, key: int | str) -> Any:
    try:
        return (function.__kwdefaults__ if isinstance(key, str) else function.__defaults__)[key]
    except (LookupError, TypeError):
        return runtime.MISSING
