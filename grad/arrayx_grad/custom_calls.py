"""One call of a custom function, on flat lists, as it passes through each running transform."""

from __future__ import annotations

import abc
import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core._native import Level, duplicate, innermost_level, is_arrayx, layout_of
from arrayx_signatures.core.communication import overlooking
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.helpers import at_least_single, cast

from ._linearization import Linearization
from ._tape import is_inexact
from .batching import vmap
from .values import as_array, is_numeric, own_copy, released, wrapped

Leaves = list[Any]
Axes = list[int | None]
Linearised = tuple[Leaves, Callable[..., Leaves], Leaves]


def _is_differentiable(leaf: Any) -> bool:
    return is_numeric(leaf) and is_inexact(ax.result_type(leaf))


def zero_filled(derivatives: Sequence[Any], likes: Leaves) -> Leaves:
    """Private copies, with zeros in place of None wherever there is an array or a number."""
    return [
        own_copy(derivative, as_array(like, "")) if is_numeric(like) else None
        for derivative, like in zip(derivatives, likes, strict=True)
    ]


class Call(abc.ABC):
    """A rule is given for one mode, and the other mode is its transpose."""

    def __init__(self, primal: Callable[[Leaves], Leaves]) -> None:
        self.primal = primal

    def apply(self, leaves: Leaves) -> Leaves:
        level = innermost_level(leaves)
        return self.primal(leaves) if level is None else level.run_custom(self, leaves)

    @abc.abstractmethod
    def batched(self, axes: Axes) -> Call: ...

    @abc.abstractmethod
    def linearised(self, leaves: Leaves) -> Linearised:
        """The outputs, a function `pull(cotangents, *residuals)`, and those residuals."""

    @abc.abstractmethod
    def pushed(self, leaves: Leaves, tangents: Leaves) -> tuple[Leaves, Leaves]:
        """The outputs, and their tangents."""

    def with_pullback(self, level: Level, leaves: Leaves) -> Linearised:
        with overlooking(level.depth):
            outputs, pull, residuals = self.linearised(_peeled(level, leaves))
        outputs = _copies_to_follow(level, outputs)
        likes = [*map(_stand_in, outputs)]
        return outputs, lambda given, *kept: pull(zero_filled(given, likes), *kept), residuals

    def with_tangents(
        self, level: Level, leaves: Leaves, tangents: Leaves
    ) -> tuple[Leaves, Leaves]:
        primals = _peeled(level, leaves)
        with overlooking(level.depth):
            outputs, pushed = self.pushed(primals, zero_filled(tangents, primals))
        return _copies_to_follow(level, outputs), _copies_to_follow(level, pushed)


def _stand_in(array: Any) -> Any:
    """The shape, dtype and device of an array, without its memory."""
    if array.size <= 1:
        return ax.zeros(array.shape, array.dtype, device=array.device)
    return ax.broadcast_to(ax.zeros((), array.dtype, device=array.device), array.shape)


def _peeled(level: Level, leaves: Leaves) -> Leaves:
    """Copies that the level does not follow. A write to one would be lost, so is refused."""
    copies = [
        level.below(duplicate, wrapped(leaf)) if is_arrayx(wrapped(leaf)) else leaf
        for leaf in leaves
    ]
    for leaf, array in zip(leaves, copies, strict=True):
        if is_arrayx(array):
            layout_of(array).flags.writeable = False
            level.witness(duplicate, (wrapped(leaf),), None, array)
    return [*map(released, copies)]


def _copies_to_follow(level: Level, results: Leaves) -> Leaves:
    """Copies of what the user's code returned, for the level to follow."""
    arrays = [as_array(leaf, "a custom function", "outputs") for leaf in results]
    found = innermost_level(arrays)
    if found is not None and found.depth >= level.depth:
        if found.batches:
            found.before_read(arrays[0])
        raise TypeError(
            "a custom function closes over a value that is being differentiated; "
            "pass it as an argument"
        )
    return [duplicate(array) for array in arrays]


def transposed(
    linear: Callable[[Leaves], tuple[Leaves, Any]], likes: Leaves
) -> tuple[Callable[..., Leaves], Linearization]:
    """The transpose of a linear function of arrays like `likes`, and the run that it reverses."""
    zeros = zero_filled([None] * len(likes), likes)
    chosen = [index for index, like in enumerate(likes) if _is_differentiable(like)]

    def spread(values: Leaves, others: Leaves) -> Leaves:
        by_index = dict(zip(chosen, values, strict=True))
        return [by_index.get(index, other) for index, other in enumerate(others)]

    def call(values: Leaves) -> tuple[Leaves, Any]:
        results, aux = linear(spread(values, zeros))
        return [0.0 if result is None else result for result in results], aux

    run = Linearization(call, [zeros[index] for index in chosen], "a custom rule", has_aux=True)
    return lambda cotangents, *_: spread(run.pull(cotangents), zeros), run


class JvpCall(Call):
    def __init__(
        self, primal: Callable[[Leaves], Leaves], rule: Callable[[Leaves, Leaves], Any]
    ) -> None:
        super().__init__(primal)
        self.rule = rule

    def batched(self, axes: Axes) -> Call:
        return JvpCall(vmap(self.primal, (axes,)), vmap(self.rule, (axes, axes)))

    def pushed(self, leaves: Leaves, tangents: Leaves) -> tuple[Leaves, Leaves]:
        return self.rule(leaves, tangents)  # type: ignore[no-any-return]

    def linearised(self, leaves: Leaves) -> Linearised:
        pull, run = transposed(lambda tangents: self.rule(leaves, tangents)[::-1], leaves)
        return run.aux, pull, [run.tape, *run.inputs, *run.outputs, *run.aux]


class Residuals(NamedTuple):
    """What a backward rule needs besides arrays, which alone pass through the transforms."""

    structure: Any
    others: Leaves
    """None in the place of each array."""
    argument_shapes: list[tuple[int, ...]]
    fixed: Leaves

    def serves_for(self, other: Residuals) -> bool:
        """Whether one can stand for both. Any object but a constant might hold a batch."""
        are_constants = all(isinstance(leaf, _CONSTANTS) for leaf in self.others)
        return bool(
            are_constants
            and self.structure == other.structure
            and repr(self.others) == repr(other.others)
        )


_CONSTANTS = (type(None), str, int, float, complex, type, numpy.dtype)


class VjpCall(Call):
    def __init__(
        self,
        primal: Callable[[Leaves], Leaves],
        forward: Callable[[Leaves], tuple[Leaves, Leaves, Residuals]],
        backward: Callable[[Residuals, Leaves, Leaves], Leaves],
    ) -> None:
        super().__init__(primal)
        self.forward, self.backward = forward, backward

    def batched(self, axes: Axes) -> Call:
        def forward(leaves: Leaves) -> tuple[Leaves, Leaves, Residuals]:
            found: list[Residuals] = []

            def for_one(example: Leaves) -> tuple[Leaves, Leaves]:
                outputs, arrays, rest = self.forward(example)
                found.append(rest)
                if not rest.serves_for(found[0]):  # vmap then starts again as a loop
                    raise TypeError("a batch needs the residuals of a custom_vjp to be arrays")
                return outputs, arrays

            outputs, arrays = vmap(for_one, (axes,))(leaves)
            return outputs, arrays, found[0]

        def backward(rest: Residuals, arrays: Leaves, cotangents: Leaves) -> Leaves:
            batches = vmap(functools.partial(self.backward, rest))(arrays, cotangents)
            return [
                cast(at_least_single(g).sum(0), g.dtype) if g is not None and axis is None else g
                for g, axis in zip(batches, axes, strict=True)
            ]

        return VjpCall(vmap(self.primal, (axes,)), forward, backward)

    def linearised(self, leaves: Leaves) -> Linearised:
        outputs, arrays, rest = self.forward(leaves)

        def pull(cotangents: Leaves, *kept: Any) -> Leaves:
            # The rule may write to its residuals, and may run many times.
            return self.backward(rest, [*map(copied, kept)], cotangents)

        return outputs, pull, [copied(wrapped(array)) for array in arrays]

    def pushed(self, leaves: Leaves, tangents: Leaves) -> tuple[Leaves, Leaves]:
        outputs, pull, residuals = self.linearised(leaves)
        push, _ = transposed(lambda cotangents: (pull(cotangents, *residuals), None), outputs)
        return outputs, push(tangents)


def is_array(leaf: Any) -> bool:
    return is_arrayx(leaf) or isinstance(leaf, numpy.ndarray)


def copied(leaf: Any) -> Any:
    return copy.copy(leaf) if is_array(leaf) else leaf
