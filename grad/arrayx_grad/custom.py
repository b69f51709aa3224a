"""Derivatives that the user supplies, or withholds."""

from __future__ import annotations

import abc
import copy
import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import Level, duplicate, innermost_level, is_arrayx, layout_of
from arrayx_signatures.core.communication import overlooking
from arrayx_signatures.core.rows import ax

from ._tape import is_inexact
from .batching import vmap
from .reverse import Recording
from .values import as_array, is_numeric, own_copy, released, require_callable, wrapped

Leaves = list[Any]
Axes = list[int | None]


def stop_gradient(x: Any) -> Any:
    """A snapshot of an array, or of a tree of them, that no derivative flows through."""

    def snapshot(leaf: Any) -> Any:
        return ax.snapshot(leaf) if is_arrayx(leaf) or type(leaf) is numpy.ndarray else leaf

    return trees.map(snapshot, x)


def _is_differentiable(leaf: Any) -> bool:
    return is_numeric(leaf) and is_inexact(ax.result_type(leaf))


def _filled(derivatives: Sequence[Any], likes: Leaves) -> Leaves:
    """Private copies, with zeros in place of None wherever there is an array or a number."""
    return [
        own_copy(derivative, as_array(like, "")) if is_numeric(like) else None
        for derivative, like in zip(derivatives, likes, strict=True)
    ]


class _Call(abc.ABC):
    """One call of a custom function, on flat lists. Each mode is the transpose of the other."""

    def __init__(self, primal: Callable[[Leaves], Leaves]) -> None:
        self.primal = primal

    def apply(self, leaves: Leaves) -> Leaves:
        level = innermost_level(leaves)
        return self.primal(leaves) if level is None else level.run_custom(self, leaves)

    @abc.abstractmethod
    def batched(self, axes: Axes) -> _Call: ...

    @abc.abstractmethod
    def linearised(self, leaves: Leaves) -> tuple[Leaves, Callable[[Leaves], Leaves]]:
        """The outputs, and the function from their cotangents to those of the leaves."""

    @abc.abstractmethod
    def pushed(self, leaves: Leaves, tangents: Leaves) -> tuple[Leaves, Leaves]:
        """The outputs, and their tangents."""

    def with_pullback(self, level: Level, leaves: Leaves) -> tuple[Leaves, Callable[[Any], Leaves]]:
        with overlooking(level.depth):
            outputs, pull = self.linearised(_peeled(level, leaves))
        likes = _adopted(level, outputs)
        return _adopted(level, outputs), lambda cotangents: pull(_filled(cotangents, likes))

    def with_tangents(
        self, level: Level, leaves: Leaves, tangents: Leaves
    ) -> tuple[Leaves, Leaves]:
        primals = _peeled(level, leaves)
        with overlooking(level.depth):
            outputs, pushed = self.pushed(primals, _filled(tangents, primals))
        return _adopted(level, outputs), _adopted(level, pushed)


def _peeled(level: Level, leaves: Leaves) -> Leaves:
    """Copies that the level does not follow. A write to one would be lost, so is refused."""
    copies = [
        level.below(duplicate, wrapped(leaf)) if is_arrayx(wrapped(leaf)) else leaf
        for leaf in leaves
    ]
    for array in filter(is_arrayx, copies):
        layout_of(array).flags.writeable = False
    return [*map(released, copies)]


def _adopted(level: Level, results: Leaves) -> Leaves:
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


def _transposed(
    linear: Callable[[Leaves], tuple[Leaves, Any]], likes: Leaves
) -> tuple[Callable[[Leaves], Leaves], Any]:
    """The transpose of a linear function of arrays like `likes`, and its second result."""
    zeros = _filled([None] * len(likes), likes)
    chosen = [index for index, like in enumerate(likes) if _is_differentiable(like)]

    def spread(values: Leaves, others: Leaves) -> Leaves:
        by_index = dict(zip(chosen, values, strict=True))
        return [by_index.get(index, other) for index, other in enumerate(others)]

    def call(values: Leaves) -> tuple[Leaves, Any]:
        results, aux = linear(spread(values, zeros))
        return [0.0 if result is None else result for result in results], aux

    run = Recording(call, [zeros[index] for index in chosen], "a custom rule", has_aux=True)
    return lambda cotangents: spread(run.pull(cotangents), zeros), run.aux


class _JvpCall(_Call):
    def __init__(
        self, primal: Callable[[Leaves], Leaves], rule: Callable[[Leaves, Leaves], Any]
    ) -> None:
        super().__init__(primal)
        self.rule = rule

    def batched(self, axes: Axes) -> _Call:
        return _JvpCall(vmap(self.primal, (axes,)), vmap(self.rule, (axes, axes)))

    def pushed(self, leaves: Leaves, tangents: Leaves) -> tuple[Leaves, Leaves]:
        return self.rule(leaves, tangents)  # type: ignore[no-any-return]

    def linearised(self, leaves: Leaves) -> tuple[Leaves, Callable[[Leaves], Leaves]]:
        pull, outputs = _transposed(lambda tangents: self.rule(leaves, tangents)[::-1], leaves)
        return outputs, pull


class _Residuals(NamedTuple):
    """What a backward rule needs besides arrays, which alone pass through the transforms."""

    structure: Any
    others: Leaves
    """None in the place of each array."""
    argument_shapes: list[tuple[int, ...]]
    fixed: Leaves

    def serves_for(self, other: _Residuals) -> bool:
        """Whether one can stand for both. Any object but a constant might hold a batch."""
        are_constants = all(isinstance(leaf, _CONSTANTS) for leaf in self.others)
        return bool(
            are_constants
            and self.structure == other.structure
            and repr(self.others) == repr(other.others)
        )


_CONSTANTS = (type(None), str, int, float, complex, type, numpy.dtype)


class _VjpCall(_Call):
    def __init__(
        self,
        primal: Callable[[Leaves], Leaves],
        forward: Callable[[Leaves], tuple[Leaves, Leaves, _Residuals]],
        backward: Callable[[_Residuals, Leaves, Leaves], Leaves],
    ) -> None:
        super().__init__(primal)
        self.forward, self.backward = forward, backward

    def batched(self, axes: Axes) -> _Call:
        def forward(leaves: Leaves) -> tuple[Leaves, Leaves, _Residuals]:
            found: list[_Residuals] = []

            def for_one(example: Leaves) -> tuple[Leaves, Leaves]:
                outputs, arrays, rest = self.forward(example)
                found.append(rest)
                if not rest.serves_for(found[0]):  # vmap then starts again as a loop
                    raise TypeError("a batch needs the residuals of a custom_vjp to be arrays")
                return outputs, arrays

            outputs, arrays = vmap(for_one, (axes,))(leaves)
            return outputs, arrays, found[0]

        def backward(rest: _Residuals, arrays: Leaves, cotangents: Leaves) -> Leaves:
            batches = vmap(functools.partial(self.backward, rest))(arrays, cotangents)
            return [
                g.sum(0) if g is not None and axis is None else g
                for g, axis in zip(batches, axes, strict=True)
            ]

        return _VjpCall(vmap(self.primal, (axes,)), forward, backward)

    def linearised(self, leaves: Leaves) -> tuple[Leaves, Callable[[Leaves], Leaves]]:
        outputs, arrays, rest = self.forward(leaves)
        kept = [_copied(wrapped(array)) for array in arrays]
        # The rule may write to its residuals, and may run many times.
        return outputs, lambda cotangents: self.backward(rest, [*map(_copied, kept)], cotangents)

    def pushed(self, leaves: Leaves, tangents: Leaves) -> tuple[Leaves, Leaves]:
        outputs, pull = self.linearised(leaves)
        push, _ = _transposed(lambda cotangents: (pull(cotangents), None), outputs)
        return outputs, push(tangents)


def _is_array(leaf: Any) -> bool:
    return is_arrayx(leaf) or isinstance(leaf, numpy.ndarray)


def _memory_of(array: Any) -> Any:
    return layout_of(array) if is_arrayx(array) else array


def _copied(leaf: Any) -> Any:
    return copy.copy(leaf) if _is_array(leaf) else leaf


def _frozen(tree: Any) -> Any:
    """`tree` with read-only copies of its arrays."""
    leaves, structure = trees.flatten(tree)
    copies = [*map(_copied, leaves)]
    for array in filter(_is_array, copies):
        _memory_of(array).flags.writeable = False
    return structure.unflatten(copies) if any(map(_is_array, leaves)) else tree


def _unshared(result: Any, arguments: Any) -> Any:
    """Outputs are never views of arguments, since under a transform they cannot be."""
    inputs = [_memory_of(leaf) for leaf in trees.leaves(arguments) if _is_array(leaf)]

    def is_view(leaf: Any) -> bool:
        return _is_array(leaf) and any(numpy.may_share_memory(_memory_of(leaf), x) for x in inputs)

    if not any(map(is_view, trees.leaves(result))):
        return result
    return trees.map(lambda leaf: _copied(leaf) if is_view(leaf) else leaf, result)


class _CustomFunction(abc.ABC):
    def __init__(self, fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        require_callable(fun, type(self).__name__)
        functools.update_wrapper(self, fun, updated=())
        self._fun, self._fixed = fun, sorted(nondiff_argnums)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        args = self._by_position(args, kwargs)
        fixed = [args[index] for index in self._fixed]
        if any(
            not level.batches for leaf in trees.leaves(fixed) if (level := innermost_level([leaf]))
        ):
            raise TypeError(
                f"{type(self).__name__}: an argument in nondiff_argnums is being differentiated"
            )
        leaves, structure = trees.flatten(
            tuple(arg for index, arg in enumerate(args) if index not in self._fixed)
        )
        if innermost_level(leaves) is None:
            return _unshared(self._fun(*args), args)
        shapes = _Shapes(structure, fixed, self._fixed)
        outputs = self._call(shapes).apply(leaves)
        return shapes.output.unflatten(outputs)

    def _by_position(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        try:
            bound = inspect.signature(self._fun).bind(*args, **kwargs)
        except ValueError:  # a builtin with no signature
            return args
        bound.apply_defaults()
        if kwargs and bound.kwargs:
            raise TypeError(
                f"{type(self).__name__} cannot pass keyword-only arguments to its rules"
            )
        return bound.args if kwargs or inspect.isfunction(self._fun) else args

    def _primal(self, shapes: _Shapes, leaves: Leaves) -> Leaves:
        args = shapes.arguments(leaves)
        return shapes.flat_output(_unshared(self._fun(*args), args))

    @abc.abstractmethod
    def _call(self, shapes: _Shapes) -> _Call: ...


class _Shapes:
    """The containers around the leaves of one call."""

    def __init__(self, inputs: Any, fixed: Leaves, positions: Sequence[int]) -> None:
        self.inputs, self.fixed, self.positions = inputs, fixed, positions
        self.output: Any = None

    def arguments(self, leaves: Leaves) -> Leaves:
        merged = list(self.inputs.unflatten(leaves))
        for position, value in zip(self.positions, self.fixed, strict=True):
            merged.insert(position, value)
        return merged

    def flat_output(self, tree: Any) -> Leaves:
        leaves, self.output = trees.flatten(tree)
        return leaves


def _pair(result: Any, rule: str, contents: str) -> Any:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(f"{rule} must return a pair ({contents})")
    return result


def _require_shapes(derivatives: Leaves, shapes: Sequence[Any], rule: str) -> Leaves:
    for derivative, shape in zip(derivatives, shapes, strict=True):
        if derivative is not None and numpy.shape(derivative) != shape:
            raise ValueError(
                f"{rule} returned shape {numpy.shape(derivative)} for a value of shape {shape}"
            )
    return derivatives


class custom_jvp(_CustomFunction):
    """A function whose derivative is given by `defjvp`. Its body never sees a derivative."""

    _rule: Callable[..., Any] | None = None

    def defjvp(self, rule: Callable[..., Any]) -> Callable[..., Any]:
        """Set `rule(*nondiff, primals, tangents)`, which returns `(output, output_tangent)`."""
        self._rule = rule
        return rule

    def defjvps(self, *rules: Callable[..., Any] | None) -> None:
        """Set one `rule(tangent, output, *primals)` for each argument; None means zero."""

        def rule(primals: Any, tangents: Any) -> tuple[Any, Any]:
            out = self(*primals)
            terms = [
                each(t, out, *primals) for each, t in zip(rules, tangents, strict=True) if each
            ]
            return out, trees.map(lambda y, *parts: sum(parts, ax.zeros_like(y)), out, *terms)

        self.defjvp(rule)

    def _call(self, shapes: _Shapes) -> _Call:
        def rule(leaves: Leaves, tangents: Leaves) -> tuple[Leaves, Leaves]:
            if self._rule is None:
                raise TypeError("a custom_jvp function has no rule; give it one with defjvp")
            result = self._rule(
                *shapes.fixed, shapes.inputs.unflatten(leaves), shapes.inputs.unflatten(tangents)
            )
            output, tangent = _pair(result, "a custom_jvp rule", "output, tangent")
            outputs = shapes.flat_output(output)
            pushed = _require_shapes(
                shapes.output.flatten_up_to(tangent),
                [*map(numpy.shape, outputs)],
                "a custom_jvp rule",
            )
            return outputs, [
                ax.asarray(t, ax.result_type(y))
                for t, y in zip(_filled(pushed, outputs), outputs, strict=True)
            ]

        return _JvpCall(functools.partial(self._primal, shapes), rule)


class custom_vjp(_CustomFunction):
    """A function whose derivative is given by `defvjp`. Its body never sees a derivative."""

    _rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, fwd: Callable[..., Any], bwd: Callable[..., Any]) -> None:
        """Set `fwd(*args)`, which returns `(output, residuals)`, and `bwd(*nondiff, residuals, g)`.

        `bwd` returns a tuple with the cotangent of each argument; None means zero.
        """
        self._rules = fwd, bwd

    def _call(self, shapes: _Shapes) -> _Call:
        def forward(leaves: Leaves) -> tuple[Leaves, Leaves, _Residuals]:
            if self._rules is None:
                raise TypeError("a custom_vjp function has no rules; give it them with defvjp")
            output, saved = _pair(
                self._rules[0](*shapes.arguments(leaves)),
                "fwd of a custom_vjp",
                "output, residuals",
            )
            residuals, structure = trees.flatten(saved)
            moves = [is_numeric(leaf) and hasattr(leaf, "dtype") for leaf in residuals]
            rest = _Residuals(
                structure,
                [None if move else leaf for leaf, move in zip(residuals, moves, strict=True)],
                [numpy.shape(leaf) for leaf in leaves],
                [*map(_frozen, shapes.fixed)],
            )
            return shapes.flat_output(output), [*itertools.compress(residuals, moves)], rest

        def backward(rest: _Residuals, arrays: Leaves, cotangents: Leaves) -> Leaves:
            assert self._rules is not None
            moved = iter(arrays)
            saved = rest.structure.unflatten(
                next(moved) if leaf is None else leaf for leaf in rest.others
            )
            result = self._rules[1](*rest.fixed, saved, shapes.output.unflatten(cotangents))
            parts = shapes.inputs.children()
            if not isinstance(result, tuple | list) or len(result) != len(parts):
                raise TypeError(
                    f"bwd of a custom_vjp must return a tuple of {len(parts)}, "
                    "with a cotangent for each argument"
                )
            leaves = [
                leaf
                for part, tree in zip(parts, result, strict=True)
                for leaf in ([None] * part.num_leaves if tree is None else part.flatten_up_to(tree))
            ]
            return _require_shapes(leaves, rest.argument_shapes, "bwd of a custom_vjp")

        return _VjpCall(functools.partial(self._primal, shapes), forward, backward)
