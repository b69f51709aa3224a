"""The leaves that go into a transform and come out of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import (
    PRIVATE,
    Scalar,
    innermost_level,
    is_arrayx,
    is_special,
    layout_of,
    ndarray,
    new_owner,
    ordinary,
    wrap,
)
from arrayx_signatures.core.devices import CPU, current_device
from arrayx_signatures.core.interop.duck_arrays import by_position, holds_special, is_duck, map_held
from arrayx_signatures.core.rows import ax

from ._tape import is_inexact


def is_numeric(leaf: Any) -> bool:
    if is_arrayx(leaf) or type(leaf) is numpy.ndarray or isinstance(leaf, numpy.generic):
        return leaf.dtype.kind in "biu" or is_inexact(leaf.dtype)
    return isinstance(leaf, int | float | complex)


def order_of(*arrays: Any) -> int:
    """The highest order of derivative that is being taken of these: one for each transform."""
    level = innermost_level(arrays)
    return 0 if level is None else (not level.batches) + level.below(order_of, *arrays)


def device_for(values: Iterable[Any]) -> str:
    """Where numbers and NumPy's arrays go: beside any of these that is on a device."""
    for value in values:
        if is_arrayx(value) and value.device != CPU:
            return value.device
    return current_device()


def as_array(
    leaf: Any, transform: str, role: str = "arguments", beside: Iterable[Any] = ()
) -> ndarray:
    """An array that shares the leaf's memory if it can. A number becomes an immutable scalar."""
    if isinstance(leaf, numpy.memmap):
        leaf = numpy.asarray(leaf)
    if not is_numeric(leaf) and (role != "arguments" or holds_special(leaf)):
        leaf = by_position(leaf)
    if not is_numeric(leaf):
        found = (
            f"dtype {leaf.dtype}" if type(leaf) in (ndarray, numpy.ndarray) else type(leaf).__name__
        )
        advice = f"; {_how_to_pass(transform)}" if role == "arguments" else ""
        raise TypeError(f"{transform} needs {role} made of arrays and numbers, not {found}{advice}")
    if is_arrayx(leaf):
        return leaf
    array: ndarray = (
        wrap(leaf)
        if type(leaf) is numpy.ndarray
        else new_owner(numpy.asarray(leaf), PRIVATE, scalar=True)
    )
    if (device := device_for(beside)) == CPU:
        return array
    copy: ndarray = array.to_device(device)[() if type(array) is Scalar else ...]
    if type(leaf) is numpy.ndarray and not leaf.flags.writeable:
        layout_of(copy).flags.writeable = False
    return copy


def _how_to_pass(transform: str) -> str:
    apart = "give it None in in_axes" if transform == "vmap" else "pass it apart from the variables"
    return f"{apart}, or register a class that holds arrays with arrayx.tree"


def wrapped(argument: Any) -> Any:
    """An argument that is passed straight on. As an arrayx array, it accepts tracked writes."""
    return (
        wrap(argument) if type(argument) is numpy.ndarray and current_device() == CPU else argument
    )


def released(leaf: Any) -> Any:
    """A result as the caller gets it: a scalar that nothing follows any more is NumPy's."""
    if type(leaf) is Scalar and not is_special(leaf):
        return numpy.asarray(leaf)[()]
    return leaf if is_arrayx(leaf) else map_held(lambda array: array, leaf)


def released_tree(tree: Any) -> Any:
    leaves, structure = trees.flatten(tree)
    may_change = any(type(leaf) is Scalar or is_duck(leaf) for leaf in leaves)
    return structure.unflatten(map(released, leaves)) if may_change else tree


def own_copy(value: Any, like: ndarray) -> ndarray:
    """A derivative in writable memory of its own. None stands for zeros."""
    if value is None:
        return ax.zeros(like.shape, like.dtype, device=like.device)
    return ax.array(ordinary(value), device=like.device)


def matching(
    tree: Any, structure: Any, likes: Sequence[ndarray], transform: str, role: str
) -> list[Any]:
    """Private copies of tangents or cotangents, checked against the values they belong to."""
    leaves, found = trees.flatten(tree)
    if found != structure:
        raise TypeError(
            f"{transform}: the {role}s have structure {found}, but their values have {structure}"
        )
    copies: list[Any] = []
    for leaf, like in zip(leaves, likes, strict=True):
        if not is_inexact(like.dtype):
            copies.append(None)
            continue
        if numpy.shape(leaf) != like.shape:
            raise ValueError(
                f"{transform}: a {role} has shape {numpy.shape(leaf)}, "
                f"but its value has {like.shape}"
            )
        dtype = as_array(leaf, transform, f"{role}s").dtype
        is_weak = type(leaf) in (int, float) or (type(leaf) is complex and like.dtype.kind == "c")
        if dtype != like.dtype and not is_weak:
            raise TypeError(
                f"{transform}: a {role} has dtype {dtype}, but its value has {like.dtype}; "
                "convert one with astype"
            )
        copies.append(ax.array(ordinary(leaf), like.dtype, device=like.device))
    return copies


def split_aux(result: Any, has_aux: bool, transform: str) -> tuple[Any, Any]:
    if not has_aux:
        return result, None
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(
            f"{transform} with has_aux=True needs a function that returns a pair (output, aux)"
        )
    return result[0], result[1]


def require_callable(fun: Any, transform: str) -> None:
    if not callable(fun):
        advice = "; pass f itself, not f(x)" if is_numeric(fun) else ""
        raise TypeError(f"{transform} needs a function, not {type(fun).__name__}{advice}")
