"""What `arrayx_grad.carries` does with pytrees at each step, done once while compiling."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy

from arrayx_signatures.core import trees

from ..context.inputs import apply
from ..context.state import State
from ..values import (
    NONE,
    TAGS,
    Abstract,
    Array,
    Call,
    Constant,
    Number,
    Record,
    Sequence,
    Unsupported,
    describe,
)
from . import arrays, containers, indexing, operators
from .registry import LOWERINGS, fixed, integer, is_none, lowers

_CONTAINERS = ("LEAF", "NONE", "TUPLE", "LIST", "DICT", "NAMEDTUPLE")


def _structure(c: State, value: Abstract) -> Any:
    if isinstance(value, Constant):
        return value.value
    return c.inputs.require(value.holder, apply, _in_a_tuple)[0]


def _in_a_tuple(structure: Any) -> tuple[Any]:
    """Each call has a new one, and only a tuple is compared by value."""
    return (structure,)


def _as_tree(c: State, value: Abstract) -> Any:
    """Python's containers around the abstract leaves."""
    value = arrays.settle(c, operators.one_type(c, value))
    if isinstance(value, Record) or containers.is_a(value, dict):
        return {key: _as_tree(c, item) for key, item in containers.entries(c, value).items()}
    if isinstance(value, Sequence):
        return getattr(value.kind, "_make", value.kind)(_as_tree(c, x) for x in value.items)
    if not (is_none(value) or isinstance(value, Number | Array)):
        raise Unsupported(f"a carry or an output with {describe(value)} in it is not compiled")
    if isinstance(value, Array) and not value.shape:
        return indexing.get_item(c, value, Sequence(()))
    if isinstance(value, Number) and value.has_only("b"):
        return Number.of(value.element, numpy.bool_)
    return None if is_none(value) else value


def _as_abstract(tree: Any) -> Abstract:
    if isinstance(tree, dict):
        return Record.of({key: _as_abstract(item) for key, item in tree.items()})
    if isinstance(tree, tuple | list):
        return Sequence(tuple(map(_as_abstract, tree)), type(tree))
    return NONE if tree is None else tree


def _is_plain(structure: Any) -> bool:
    has_words = structure.type is not dict or all(type(x) is str for x in structure.entries())
    is_known = structure.kind.name in _CONTAINERS and has_words
    return is_known and all(map(_is_plain, structure.children()))


def _leaves(c: State, tree: Abstract, structure: Abstract, shapes: list[Any]) -> list[Abstract]:
    leaves, found = trees.flatten(_as_tree(c, tree))
    new = [getattr(leaf, "shape", ()) for leaf in leaves]
    if found != _structure(c, structure) or [*map(len, new)] != [*map(len, shapes)]:
        raise Unsupported("a carry or an output changes its structure")
    for length, expected in zip(sum(new, ()), sum(shapes, ()), strict=True):
        c.guard(length.equals(expected))
    return leaves


def _made(c: State, name: str, *args: Abstract) -> Abstract:
    """The new array that arrayx's function of that name gives."""
    return arrays.settle(c, replace(LOWERINGS[name](c, *args), is_ours=c.truth(True)))


@lowers("arrayx_grad.carries.copy_for")
def _copy_for(c: State, loop: Abstract, body: Abstract) -> Abstract:
    return loop


@lowers("arrayx_grad.carries.started")
def _started(c: State, init: Abstract) -> Abstract:
    leaves, structure = trees.flatten(_as_tree(c, init))
    copies = [_made(c, "array", x) if isinstance(x, Array) else x for x in leaves]
    return Sequence((Sequence(tuple(copies)), Constant(structure)))


@lowers("arrayx_grad.carries.unflatten")
def _unflatten(c: State, structure: Abstract, leaves: Abstract) -> Abstract:
    if not _is_plain(found := _structure(c, structure)):
        raise Unsupported("only tuples, lists and dictionaries are compiled as pytrees")
    return _as_abstract(found.unflatten(containers.unpacked(c, arrays.settle(c, leaves))))


@lowers("arrayx_grad.carries.leaves_like")
def _leaves_like(
    c: State, tree: Abstract, structure: Abstract, carry: Abstract, loop: Abstract
) -> Abstract:
    shapes = [getattr(leaf, "shape", ()) for leaf in _as_tree(c, carry)]
    return Sequence(tuple(_leaves(c, tree, structure, shapes)))


@lowers("arrayx_grad.carries.stored")
def _stored(
    c: State, y: Abstract, structure: Abstract, outputs: Abstract, at: Abstract
) -> Abstract:
    targets = _as_tree(c, outputs)
    leaves = _leaves(c, y, structure, [out.shape[1:] for out in targets])
    for out, leaf in zip(targets, leaves, strict=True):
        kinds = [kind(0) for kind in leaf.kinds] if isinstance(leaf, Number) else [leaf.dtype]
        c.guard(c.truth(numpy.result_type(out.dtype, *kinds) == out.dtype))  # or Python widens it
    for out, leaf in zip(targets, leaves, strict=True):
        indexing.set_item(c, out, at, leaf)
    c.pin(outputs)
    return outputs


@lowers("arrayx_grad.carries.first_step")
def _first_step(c: State, xs: Abstract, length: Abstract, reverse: Abstract) -> Abstract:
    inputs, structure = _started(c, xs).items
    if not all(isinstance(x, Array) for x in inputs.items):
        raise Unsupported("a scan is over a number")
    lengths = [x.shape[0] for x in inputs.items] + ([] if is_none(length) else [integer(c, length)])
    if not lengths:
        raise Unsupported("a scan has no length")
    count = lengths[0]
    for other in lengths:
        c.guard(other.equals(count) & (count > 0))
    zero = c.constant(0)
    first, stop, step = (
        (count - 1, zero - 1, zero - 1) if fixed(reverse) else (zero, count, zero + 1)
    )
    steps, later = (
        Call(range, tuple(Number.of(x, int) for x in (start, stop, step)))
        for start in (first, first + step)
    )
    rows = Sequence(tuple(indexing.get_item(c, x, steps.items[0]) for x in inputs.items))
    return Sequence((inputs, structure, _unflatten(c, structure, rows), steps, later))


@lowers("arrayx_grad.carries.first_results")
def _first_results(
    c: State, result: Abstract, structure: Abstract, carry: Abstract, steps: Abstract
) -> Abstract:
    if not isinstance(result, Sequence) or len(result.items) != 2:
        raise Unsupported("the body of a scan returns no pair")
    new = _leaves_like(c, result.items[0], structure, carry, NONE)
    leaves, found = trees.flatten(_as_tree(c, result.items[1]))
    start, stop, step = (x.element for x in steps.items)
    outputs = []
    for y in leaves:
        for kind in getattr(y, "kinds", ()):  # a number may have one of several types
            c.guard(c.truth(numpy.dtype(kind) == y.dtype) | ~y.tag.equals(TAGS[kind]))
        lengths = (stop - start) * step, *getattr(y, "shape", ())
        shape = Sequence(tuple(Number.of(n, int) for n in lengths))
        outputs.append(_made(c, "zeros", shape, Constant(y.dtype)))
    y_structure = Constant(found)
    filled = _stored(c, result.items[1], y_structure, Sequence(tuple(outputs)), steps.items[0])
    c.pin(results := Sequence((new, filled, y_structure)))
    return results
