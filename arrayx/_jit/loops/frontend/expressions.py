"""Expressions, in Python's order of evaluation."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from typing import Any

from .. import _runtime as runtime
from ..context import joins, names
from ..context.inputs import constant
from ..context.state import State, Unreachable
from ..exits import Given
from ..ir import Value
from ..operations import arrays, attributes, containers, draws, indexing, library, operators
from ..operations.iteration import require_one_length
from ..operations.registry import fixed
from ..scopes import is_control_flow
from ..values import (
    ABSENT,
    NONE,
    TAGS,
    Abstract,
    Array,
    Call,
    Constant,
    Method,
    Number,
    Object,
    Record,
    Sequence,
    Unsupported,
    describe,
)
from .closures import closure, is_closure
from .comprehensions import CONSUMERS, comprehend

_KEYWORDS: dict[Any, str] = {enumerate: "start", zip: "strict", reversed: ""}
_NAMES = {
    "JoinedStr": "an f-string",
    "Dict": "a dictionary with such keys",
    "Set": "a set",
    "GeneratorExp": "a generator",
}


def visit(c: State, node: ast.expr) -> Abstract:
    """Its value, which for an array may have yet to be computed."""
    if isinstance(node, Given):
        return node.value
    if isinstance(node, ast.Constant):
        return constant(c, node.value)
    frame = c.frame
    outer, waiting, frame.node = frame.node, len(frame.pending), node
    value = _evaluate(c, node)
    if not c.is_reachable:
        raise Unreachable
    if not isinstance(node, ast.Name | ast.Slice | ast.Tuple):
        c.note_saving(value)
    frame.node, frame.pending[waiting:] = outer, [(node, value)]
    return value


def operand(c: State, node: ast.expr) -> Abstract:
    return operators.one_type(c, visit(c, node))


def settled(c: State, node: ast.expr, get: Callable[..., Abstract] = visit) -> Abstract:
    return arrays.settle(c, get(c, node))


def condition(c: State, node: ast.expr) -> Value:
    match node:
        case ast.UnaryOp(ast.Not(), inner):
            return ~condition(c, inner)
        case ast.BoolOp() if not any(isinstance(x, ast.Call) for x in ast.walk(node)):
            # Only its truth is needed, so the operands need no common type.
            truth = _short_circuit(c, node, lambda c, x: Number.of(condition(c, x), bool))
            if not c.is_reachable:
                raise Unreachable
            return truth.element  # type: ignore[no-any-return]
    return operators.truth(c, visit(c, node))


def items_of(c: State, node: ast.expr) -> Abstract:
    """Like any expression, but `zip` and its like are allowed, as nothing else can use them up."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        function: Any = getattr(operand(c, node.func), "value", None)
        keywords = [each.value for each in node.keywords if each.arg == _KEYWORDS.get(function)]
        if function in _KEYWORDS and len(keywords) == len(node.keywords):
            items = [items_of(c, part) for part in (*node.args, *keywords)]
            if function is zip and keywords and fixed(items.pop()):
                require_one_length(c, items)
            if function is enumerate and len(items) == 1:
                items.append(constant(c, 0))
            return Call(function, tuple(items))
    return settled(c, node, operand)


def _evaluate(c: State, node: ast.expr) -> Abstract:
    match node:
        case ast.Name(name):
            return names.read_name(c, name)
        case ast.BinOp(left, op, right):
            return operators.apply(
                c, operators.BINARY[type(op)], operand(c, left), operand(c, right)
            )
        case ast.UnaryOp(ast.Not(), inner):
            return Number.of(~operators.truth(c, visit(c, inner)), bool)
        case ast.UnaryOp(op, inner):
            return operators.apply(c, operators.UNARY[type(op)], operand(c, inner))
        case ast.Compare(left, [op], [right]):
            return operators.compare(c, op, visit(c, left), visit(c, right))
        case ast.Compare(left, ops, others):
            return _branching(c, lambda: _chain(c, settled(c, left), ops, others))
        case ast.BoolOp():
            return _branching(c, lambda: _short_circuit(c, node, settled))
        case ast.IfExp(test, body, orelse):
            paths = (lambda: settled(c, body)), (lambda: settled(c, orelse))
            return _branching(c, lambda: joins.branch(c, _settled_test(c, test), *paths))
        case ast.Dict(keys, values) if all(
            isinstance(x, ast.Constant) and type(x.value) is str for x in keys
        ):
            words = [ast.literal_eval(key) for key in keys if key]
            return Record.of(dict(zip(words, _values(c, values), strict=True)))
        case ast.List([]):
            return containers.new_list(c)
        case ast.ListComp(_, [first, *_]):
            return comprehend(c, node, "list", items_of(c, first.iter))
        case ast.Tuple(parts) | ast.List(parts):
            kind = tuple if isinstance(node, ast.Tuple) else list
            return Sequence(tuple(_values(c, parts)), kind)
        case ast.Slice(lower, upper, step):
            return Call(slice, tuple(settled(c, x) if x else NONE for x in (lower, upper, step)))
        case ast.Attribute(owner, name):
            return _attribute(c, operand(c, owner), name)
        case ast.Subscript(owner, key):
            return _item(c, settled(c, owner, operand), visit(c, key))
        case ast.Call():
            return _call(c, node)
        case ast.Lambda():
            return closure(c, node)
    kind_name = type(node).__name__
    what = "a comprehension" if kind_name.endswith("Comp") else _NAMES.get(kind_name, "this syntax")
    raise Unsupported(f"{what} is not compiled")


def _values(c: State, nodes: list[ast.expr]) -> list[Abstract]:
    values: list[Abstract] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += (items := containers.unpacked(c, settled(c, node.value, operand)))
            c.frame.pending[-1] = node.value, Sequence(tuple(items))  # the owner may change
        else:
            values.append(visit(c, node))
    return values


def _settled_test(c: State, node: ast.expr) -> Value:
    truth = operators.truth(c, visit(c, node))
    _keep_truth(c, node, truth)
    return truth


def _keep_truth(c: State, node: ast.expr, truth: Value) -> None:
    """Python is to get that for the node, since a list may be empty no longer when it resumes."""
    c.frame.pending.append((node, Number.of(truth, bool)))
    arrays.settle_pending(c)


def _branching(c: State, translate: Callable[[], Abstract]) -> Abstract:
    """For an expression with parts that may be skipped, and whose pins hold on one path alone."""
    arrays.settle_pending(c)
    effects, waiting, pins = c.effects, len(c.frame.pending), dict(c.frame.pins)
    value = translate()
    if c.effects != effects and c.is_reachable:
        c.frame.pins = pins
        del c.frame.pending[waiting:]
        c.pin(value)
    return value


def _short_circuit(c: State, node: ast.BoolOp, get: Callable[..., Abstract], at: int = 0) -> Any:
    value = get(c, node.values[at])
    if at + 1 == len(node.values):
        return value
    truth = operators.truth(c, value)
    _keep_truth(c, node.values[at], truth)
    paths = (lambda: value), (lambda: _short_circuit(c, node, get, at + 1))
    return joins.branch(c, truth if isinstance(node.op, ast.Or) else ~truth, *paths)


def _chain(c: State, left: Abstract, ops: list[ast.cmpop], others: list[ast.expr]) -> Abstract:
    right = settled(c, others[0])
    value = arrays.settle(c, operators.compare(c, ops[0], left, right))
    if len(ops) == 1:
        return value
    truth = operators.truth(c, value)
    arrays.settle_pending(c)
    return joins.branch(c, truth, lambda: _chain(c, right, ops[1:], others[1:]), lambda: value)


def _attribute(c: State, owner: Abstract, name: str) -> Abstract:
    if isinstance(owner, Sequence) and name in getattr(owner.kind, "_fields", ()):
        return owner.items[owner.kind._fields.index(name)]  # type: ignore[attr-defined]
    if containers.is_a(owner, list) or draws.has_method(owner, name):
        return Method(owner, name)
    is_namespace = isinstance(owner, Constant) and library.is_namespace(owner.value)
    if not (isinstance(owner, Object) or is_namespace):
        return attributes.attribute(c, owner, name)
    if not c.frame.is_users:
        return constant(c, getattr(owner.value, name))
    is_ordinary = isinstance(owner, Object) and not name.startswith("__")
    if is_ordinary and runtime.read_getter(owner.sample, name) is not runtime.MISSING:
        return _without_effects(c, owner, name)
    value = names.read(c, names.attribute_of(c, owner, name))
    if value is ABSENT:
        raise Unsupported(f"there is no attribute {name} yet")
    return value


def _has_attribute(c: State, *args: Abstract) -> Value:
    owner, name = arrays.settle(c, args[0]), fixed(args[-1])
    match owner:
        case Number() if len(args) == 2 and type(name) is str:
            tests = [owner.tag.equals(TAGS[kind]) for kind in owner.kinds if hasattr(kind, name)]
            return functools.reduce(Value.__or__, tests, c.truth(False))
        case Array() if name in ("shape", "size", "ndim", "dtype", "__len__", "__iter__"):
            return c.truth(True)
        case Object() if len(args) == 2 and type(name) is str and type(owner.sample) is not dict:
            return c.truth(names.read(c, names.attribute_of(c, owner, name)) is not ABSENT)
    raise Unsupported(f"hasattr is not compiled for {describe(owner)}")


def _without_effects(c: State, owner: Object, name: str, *args: Abstract) -> Abstract:
    """Call a property or a special method."""
    function, stores = c.inputs.load(owner.holder, runtime.read_getter, name), c.stores
    if not isinstance(function, Object):
        raise Unsupported(f"{describe(owner)}'s {name} is not compiled")
    value = c.inline(function, [owner, *args], {})
    if c.stores != stores:
        raise Unsupported(f"{name} changes something")
    return value


def _item(c: State, owner: Abstract, key: Abstract) -> Abstract:
    if isinstance(owner, Array):
        return indexing.get_item(c, owner, key)
    return containers.get_item(c, owner, arrays.settle(c, key))


def _call(c: State, node: ast.Call) -> Abstract:
    waiting = len(c.frame.pending)
    function = operand(c, node.func)
    match node.args, node.keywords:
        case [ast.GeneratorExp(_, [first, *_]) as generator], [] if isinstance(function, Constant):
            if recipe := CONSUMERS.get(function.value):
                return comprehend(c, generator, recipe, items_of(c, first.iter))
    given = node.args
    if is_control_flow(function):  # which keeps none of its functions
        given = [Given.of(closure(c, x, True), x) if type(x) is ast.Lambda else x for x in given]
    args = _values(c, given)
    kwargs: dict[str, Abstract] = {}
    for keyword in node.keywords:
        value = visit(c, keyword.value)
        more = {keyword.arg: value} if keyword.arg else containers.entries(c, value)
        if not kwargs.keys().isdisjoint(more):
            raise Unsupported("an argument is given twice")
        kwargs |= more
    del c.frame.pending[waiting:]
    if isinstance(function, Method) and isinstance(function.function, Object):
        return c.inline(function.function, [function.receiver, *args], kwargs)
    if isinstance(function, Constant) and function.value is hasattr and not kwargs:
        return Number.of(_has_attribute(c, *args), bool)
    if is_closure(function):
        (around, *values), definition = function.items, function.function
        captured = dict(zip(definition.captured, values, strict=True))
        return c.inline(around, args, kwargs, definition.scope, captured)
    if isinstance(function, Object) or (not c.frame.is_users and library.is_written_here(function)):
        return c.inline(function, args, kwargs)
    return library.call(c, function, args, kwargs)
