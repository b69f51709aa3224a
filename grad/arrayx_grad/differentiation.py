"""What the forward and the reverse level have in common."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import (
    Op,
    duplicate,
    exported,
    is_arrayx,
    layout_of,
    ndarray,
    placement_of,
)
from arrayx_signatures.core.arguments import PassedOn, needs_wrapping, writing_back
from arrayx_signatures.core.communication import awaited_in
from arrayx_signatures.core.devices import CPU, current_device
from arrayx_signatures.core.layout import has_distinct_elements
from arrayx_signatures.core.nested import map_leaves
from arrayx_signatures.core.placing import is_field
from arrayx_signatures.core.rewriting._detours import routed

from ._tape import Track, alias_of, is_inexact
from .values import as_array

if TYPE_CHECKING:
    from arrayx_signatures.core._native import Level
else:
    Level = object  # the compiled class comes in through the other base

ArgNums = int | Sequence[int]


class Differentiation(Level):
    """A level whose arguments each have a tracer of their own."""

    follow_argument: Callable[[ndarray], Track]

    def __init__(self) -> None:
        self._entered: list[tuple[Track, Any, Any]] = []

    def close(self, succeeded: bool) -> None:
        self._entered.clear()
        if self.depth in awaited_in and succeeded:
            raise RuntimeError("a function that is differentiated must wait for each irecv in it")

    def enter(self, array: ndarray) -> ndarray:
        """The array that the function gets: on the same memory, but followed."""
        if not has_distinct_elements(array):
            array = duplicate(array)
            layout_of(array).flags.writeable = False
        alias = alias_of(array)
        self._entered.append((self.follow_argument(alias), layout_of(alias), placement_of(alias)))
        return alias

    def before_old_write(self, array: ndarray) -> bool:
        own, written, placement = self.tracer_on(array), layout_of(array), placement_of(array)
        for track, layout, where in self._entered:
            if track is not own and where is placement and numpy.shares_memory(layout, written):
                track.spoiled = True
        return False

    def run_whole(self, op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def checked(part: Any) -> Any:
            if part is None or numpy.result_type(part).kind in "biu":
                return part
            raise TypeError(f"{op.row.name} has no derivative; call stop_gradient on its arguments")

        if op.row.writes and op.row.written(args, kwargs)[-1] is not None:
            checked(1.0)
        return map_leaves(checked, self.below(op, *args, **kwargs))


def differentiable_leaves(
    tree: Any, transform: str, allow_int: bool = False, others: Sequence[Any] = ()
) -> tuple[list[ndarray], Any, AbstractContextManager[Any]]:
    """The arrays, their structure, and a context in which to run the function."""
    leaves, structure = trees.flatten(tree)
    beside = [value for value in (*leaves, *others) if is_arrayx(value)]
    if current_device() != CPU and all(x.device != CPU or is_field(x) for x in beside):
        # What is computed from a field goes to the default device, so it must start there.
        leaves = [exported(leaf, transform) if is_field(leaf) else leaf for leaf in leaves]
    arrays = [as_array(leaf, transform, beside=beside) for leaf in leaves]
    for array in arrays:
        if not (allow_int or is_inexact(array.dtype)):
            raise TypeError(
                f"{transform} needs floating-point or complex arguments, "
                f"but got dtype {array.dtype}; "
                "write 1.0 for 1, or use astype"
            )
    return arrays, structure, writing_back(leaves, arrays)


def require_argnums(argnums: Any, transform: str) -> None:
    try:
        for number in argnums if isinstance(argnums, Sequence) else [argnums]:
            operator.index(number)
    except TypeError:
        raise TypeError(
            f"{transform}: argnums must be an integer or a sequence of them, not "
            f"{reprlib.repr(argnums)}; the arguments go in a second call, as in {transform}(f)(x)"
        ) from None


def partial_call(
    fun: Callable[..., Any],
    argnums: ArgNums,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    transform: str,
) -> tuple[Callable[[Any], Any], Any]:
    """`fun` as a function of the chosen arguments alone, as one tree; and that tree."""
    several = isinstance(argnums, Sequence)
    chosen = [operator.index(number) for number in (argnums if several else [argnums])]  # type: ignore
    if not all(-len(args) <= number < len(args) for number in chosen):
        raise TypeError(
            f"{transform}: argnums={argnums} needs more positional arguments than {len(args)}"
            + ("; an argument given by keyword cannot be differentiated" if kwargs else "")
        )
    chosen = [number % len(args) for number in chosen]
    if len(set(chosen)) != len(chosen):
        raise ValueError(f"{transform}: argnums={argnums} names an argument twice")

    def call(tree: Any) -> Any:
        given = dict(zip(chosen, tree if several else [tree], strict=True))

        def run(others: list[Any]) -> Any:
            merged = [given.get(index, others[index]) for index in range(len(args))]
            return routed(fun)(*merged, **dict(zip(kwargs, others[len(args) :], strict=True)))

        others = [None if index in given else arg for index, arg in enumerate(args)]
        others += kwargs.values()
        if not needs_wrapping(others):
            return run(others)
        with PassedOn(others) as wrapped:
            return run(wrapped)

    return call, tuple(args[number] for number in chosen) if several else args[chosen[0]]
