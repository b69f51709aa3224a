"""The pytrees that the loops of `control_flow` carry, slice and stack, as tuples of leaves.

The loop compiler has its own form of each function that is called at every step.
"""

from __future__ import annotations

import functools
import inspect
import operator
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import ndarray
from arrayx_signatures.core.rows import ax

from .custom_calls import is_array
from .values import device_for, require_callable

Leaves = tuple[Any, ...]


def copy_for(loop: Any, body: Callable[..., Any]) -> Any:
    """The loop with code of its own for each body, so that each is compiled and judged apart."""
    require_callable(body, loop.__name__.lstrip("_"))
    while isinstance(body := inspect.unwrap(body), functools.partial):
        body = body.func
    code = getattr(body, "__code__", None)
    key: Any = (code.co_filename, code.co_firstlineno) if code else type(body)
    return _copy(loop, key)


@functools.lru_cache(maxsize=256)
def _copy(loop: Any, key: Any) -> Any:
    return types.FunctionType(loop.__code__.replace(), loop.__globals__)


def started(init: Any) -> tuple[Leaves, Any]:
    """The leaves and the structure. Arrays are copied, since `carry += x` in JAX writes to none."""
    leaves, structure = trees.flatten(init)
    return tuple(ax.array(x) if is_array(x) and x.ndim else _number(x) for x in leaves), structure


def _number(leaf: Any) -> Any:
    """A scalar for a 0-d array, such as `where` gives, so that a carry keeps one type.

    A truth value becomes NumPy's, since `~done` is true for both of Python's.
    """
    if type(leaf) is bool:
        return numpy.bool_(leaf)
    return leaf[()] if type(leaf) in (ndarray, numpy.ndarray) and not leaf.ndim else leaf


def unflatten(structure: Any, leaves: Sequence[Any]) -> Any:
    return structure.unflatten(leaves)


def _leaves(tree: Any, structure: Any, shapes: list[Any], role: str) -> Leaves:
    leaves, found = trees.flatten(tree)
    if found != structure:
        raise TypeError(f"{role} must keep its structure, but {structure} became {found}")
    for leaf, shape in zip(leaves, shapes, strict=True):
        if (new := getattr(leaf, "shape", ())) != shape:
            raise TypeError(f"{role} must keep its shapes, but {shape} became {new}")
    return tuple(map(_number, leaves))


def leaves_like(tree: Any, structure: Any, carry: Leaves, loop: str) -> Leaves:
    """Those of the next carry."""
    shapes = [getattr(leaf, "shape", ()) for leaf in carry]
    return _leaves(tree, structure, shapes, f"the carry of {loop}")


def stored(y: Any, structure: Any, outputs: Leaves, index: int) -> Leaves:
    """The outputs with `y` at the index. One whose dtype is too narrow for that is replaced."""
    leaves = _leaves(y, structure, [out.shape[1:] for out in outputs], "the output of scan")
    results = []
    for out, leaf in zip(outputs, leaves, strict=True):
        if (kind := getattr(leaf, "dtype", leaf)) is not out.dtype:
            out = out.astype(numpy.result_type(out.dtype, kind), copy=False)
        out[index] = leaf
        results.append(out)
    return tuple(results)


def first_step(xs: Any, length: int | None, reverse: bool) -> tuple[Leaves, Any, Any, range, range]:
    """Copies of the leaves of `xs`, its structure, the first `x`, all positions, and the later."""
    leaves, structure = trees.flatten(xs)
    inputs = tuple(map(ax.array, leaves))
    if not all(x.ndim for x in inputs):
        raise ValueError(
            "scan needs a first axis in each leaf of xs; a list is a tree, not an array"
        )
    lengths = {len(x) for x in inputs} | (set() if length is None else {operator.index(length)})
    if len(lengths) != 1 or min(lengths) < 0:
        raise ValueError(f"scan needs one length from xs and length, but got {sorted(lengths)}")
    steps = range(*lengths)[:: -1 if reverse else 1]
    first = [x[steps[0]] if steps else x.sum(0, x.dtype) for x in inputs]
    return inputs, structure, structure.unflatten(first), steps, steps[1:]


def first_results(
    result: Any, structure: Any, carry: Leaves, steps: range
) -> tuple[Leaves, Leaves, Any]:
    """The carry after the first step, the arrays for every `y`, and their structure."""
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError("scan needs a function that returns a pair (carry, y)")
    new = leaves_like(result[0], structure, carry, "scan")
    leaves, y_structure = trees.flatten(result[1])
    device = device_for([*leaves, *new])
    outputs = tuple(
        ax.zeros((len(steps), *y.shape), y.dtype, device=device) for y in map(ax.asarray, leaves)
    )
    if not steps:
        return carry, outputs, y_structure
    return new, stored(result[1], y_structure, outputs, steps[0]), y_structure
