"""Derivatives that the user supplies, or withholds."""

from __future__ import annotations

import abc
import functools
import inspect
import itertools
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import carries_derivative, innermost_level, is_arrayx, layout_of
from arrayx_signatures.core.interop.duck_arrays import (
    holds_special,
    is_duck,
    map_held,
    numbers_of,
    with_numbers,
)
from arrayx_signatures.core.rewriting._detours import routed
from arrayx_signatures.core.rows import ax

from .custom_calls import Call, JvpCall, Leaves, Residuals, VjpCall, copied, is_array, zero_filled
from .transformed import Transformed, name_to_store
from .values import is_numeric, require_callable


def stop_gradient(x: Any) -> Any:
    """A snapshot of an array, or of a tree of them, that no derivative flows through."""

    def snapshot(leaf: Any) -> Any:
        is_array = is_arrayx(leaf) or type(leaf) is numpy.ndarray
        return ax.snapshot(leaf) if is_array else map_held(ax.snapshot, leaf)

    return trees.map(snapshot, x)


def _memory_of(array: Any) -> Any:
    return layout_of(array) if is_arrayx(array) else array


def _frozen(tree: Any) -> Any:
    """`tree` with read-only copies of its arrays."""
    leaves, structure = trees.flatten(tree)
    copies = [*map(copied, leaves)]
    for array in filter(is_array, copies):
        _memory_of(array).flags.writeable = False
    return structure.unflatten(copies) if any(map(is_array, leaves)) else tree


def _unshared(result: Any, arguments: Any) -> Any:
    """Outputs are never views of arguments, since under a transform they cannot be."""
    inputs = [_memory_of(leaf) for leaf in trees.leaves(arguments) if is_array(leaf)]

    def is_view(leaf: Any) -> bool:
        return is_array(leaf) and any(numpy.may_share_memory(_memory_of(leaf), x) for x in inputs)

    if not any(map(is_view, trees.leaves(result))):
        return result
    return trees.map(lambda leaf: copied(leaf) if is_view(leaf) else leaf, result)


class _CustomFunction(abc.ABC):
    def __init__(self, fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        require_callable(fun, type(self).__name__)
        functools.update_wrapper(self, fun, updated=())
        self._fun, self._nondiff_argnums = fun, tuple(nondiff_argnums)
        try:
            self._signature: inspect.Signature | None = inspect.signature(fun)
        except ValueError:  # some builtins have none
            self._signature = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        args = self._by_position(args, kwargs)
        positions = self._fixed_positions(len(args))
        fixed = [args[index] for index in positions]
        if any(map(carries_derivative, _Ducks(trees.leaves(fixed), holds_special).arrays)):
            raise TypeError(
                f"{type(self).__name__}: an argument in nondiff_argnums is being differentiated"
            )
        leaves, structure = trees.flatten(
            tuple(arg for index, arg in enumerate(args) if index not in positions)
        )
        ducks = _Ducks(leaves, holds_special)
        if innermost_level(ducks.arrays) is None:
            return _unshared(routed(self._fun)(*args), args)
        containers = _Containers(structure, ducks, fixed, positions)
        outputs = self._call(containers).apply(ducks.take_arrays())
        return containers.output.unflatten(containers.output_ducks.around(outputs))

    def __reduce__(self) -> Any:
        rules = {name: value for name, value in vars(self).items() if name in ("_rule", "_rules")}
        return name_to_store(self) or (type(self), (self._fun, self._nondiff_argnums), rules)

    def _by_position(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        unplaced = list(kwargs)
        if self._signature is not None:
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            unplaced = [name for name in kwargs if name in bound.kwargs]
            is_python = isinstance(self._fun, types.FunctionType | Transformed)
            args = bound.args if kwargs or is_python else args
        if unplaced:
            raise TypeError(
                f"{type(self).__name__} cannot pass keyword-only arguments to its rules, "
                f"but got {', '.join(unplaced)}"
            )
        return args

    def _fixed_positions(self, count: int) -> list[int]:
        if not all(-count <= index < count for index in self._nondiff_argnums):
            raise ValueError(
                f"{type(self).__name__}: nondiff_argnums={self._nondiff_argnums} is out of range "
                f"for a call with {count} arguments"
            )
        return sorted({index % count for index in self._nondiff_argnums})

    def _primal(self, containers: _Containers, leaves: Leaves) -> Leaves:
        args = containers.arguments(leaves)
        return containers.flat_output(_unshared(routed(self._fun)(*args), args))

    @abc.abstractmethod
    def _call(self, containers: _Containers) -> Call: ...


class _Ducks:
    """Leaves with bare arrays in place of some duck arrays, such as a Series, and the way back."""

    def __init__(self, leaves: Leaves, is_chosen: Callable[[Any], bool] = is_duck) -> None:
        self._models = [leaf if is_duck(leaf) and is_chosen(leaf) else None for leaf in leaves]
        pairs = zip(leaves, self._models, strict=True)
        self.arrays = [leaf if model is None else numbers_of(leaf) for leaf, model in pairs]
        for leaf in filter(is_duck, self.arrays):
            if is_chosen(leaf):
                raise TypeError(f"a custom function cannot follow a {type(leaf).__name__}")

    def take_arrays(self) -> Leaves:
        """A tape keeps the way back, which must not keep the arrays alive."""
        arrays, self.arrays = self.arrays, []
        return arrays

    def around(self, arrays: Leaves) -> Leaves:
        return list(map(with_numbers, self._models, arrays))


class _Containers:
    """The containers around the leaves of one call."""

    output: Any
    output_ducks: _Ducks

    def __init__(self, inputs: Any, ducks: _Ducks, fixed: Leaves, positions: Sequence[int]) -> None:
        self.inputs, self.ducks, self.fixed, self.positions = inputs, ducks, fixed, positions

    def arguments(self, leaves: Leaves) -> Leaves:
        merged = list(self.inputs.unflatten(self.ducks.around(leaves)))
        for position, value in zip(self.positions, self.fixed, strict=True):
            merged.insert(position, value)
        return merged

    def flat_output(self, tree: Any) -> Leaves:
        leaves, self.output = trees.flatten(tree)
        self.output_ducks = _Ducks(leaves)
        return self.output_ducks.take_arrays()


def _checked_pair(result: Any, rule: str, contents: str) -> Any:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(f"{rule} must return a pair ({contents})")
    return result


def _require_shapes(derivatives: Leaves, shapes: Sequence[Any], rule: str) -> Leaves:
    for derivative, shape in zip(derivatives, shapes, strict=True):
        if derivative is not None and numpy.shape(derivative) != shape:
            raise ValueError(
                f"{rule} returned shape {numpy.shape(derivative)} for a value of shape {shape}"
            )
    return list(map(numbers_of, derivatives))


class custom_jvp(_CustomFunction):
    """A function whose derivative is given by `defjvp`. Its body never sees a derivative."""

    _rule: Callable[..., Any] | None = None

    def defjvp(self, rule: Callable[..., Any]) -> Callable[..., Any]:
        """Set `rule(*nondiff, primals, tangents)`, which returns `(output, output_tangent)`."""
        self._rule = rule
        return rule

    def defjvps(self, *rules: Callable[..., Any] | None) -> None:
        """Set one `rule(tangent, output, *primals)` for each argument; None means zero."""
        self.defjvp(functools.partial(self._sum_of_rules, rules))

    def _sum_of_rules(self, rules: Sequence[Any], primals: Any, tangents: Any) -> tuple[Any, Any]:
        out = self(*primals)
        terms = [
            routed(each)(t, out, *primals) for each, t in zip(rules, tangents, strict=True) if each
        ]
        return out, trees.map(lambda y, *parts: sum(parts, ax.zeros_like(y)), out, *terms)

    def _call(self, containers: _Containers) -> Call:
        def rule(leaves: Leaves, tangents: Leaves) -> tuple[Leaves, Leaves]:
            if self._rule is None:
                raise TypeError("a custom_jvp function has no rule; give it one with defjvp")
            result = routed(self._rule)(
                *containers.fixed,
                containers.inputs.unflatten(containers.ducks.around(leaves)),
                containers.inputs.unflatten(tangents),
            )
            output, tangent = _checked_pair(result, "a custom_jvp rule", "output, tangent")
            outputs = containers.flat_output(output)
            pushed = _require_shapes(
                containers.output.flatten_up_to(tangent),
                [*map(numpy.shape, outputs)],
                "a custom_jvp rule",
            )
            return outputs, [
                ax.asarray(t, ax.result_type(y))
                for t, y in zip(zero_filled(pushed, outputs), outputs, strict=True)
            ]

        return JvpCall(functools.partial(self._primal, containers), rule)


class custom_vjp(_CustomFunction):
    """A function whose derivative is given by `defvjp`. Its body never sees a derivative."""

    _rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, fwd: Callable[..., Any], bwd: Callable[..., Any]) -> None:
        """Set `fwd(*args)`, which returns `(output, residuals)`, and `bwd(*nondiff, residuals, g)`.

        `bwd` returns a tuple with the cotangent of each argument; None means zero.
        """
        self._rules = fwd, bwd

    def _call(self, containers: _Containers) -> Call:
        def forward(leaves: Leaves) -> tuple[Leaves, Leaves, Residuals]:
            if self._rules is None:
                raise TypeError("a custom_vjp function has no rules; give it them with defvjp")
            output, saved = _checked_pair(
                routed(self._rules[0])(*containers.arguments(leaves)),
                "fwd of a custom_vjp",
                "output, residuals",
            )
            residuals, structure = trees.flatten(saved)
            moves = [is_numeric(leaf) and hasattr(leaf, "dtype") for leaf in residuals]
            rest = Residuals(
                structure,
                [None if move else leaf for leaf, move in zip(residuals, moves, strict=True)],
                [numpy.shape(leaf) for leaf in leaves],
                [*map(_frozen, containers.fixed)],
            )
            return containers.flat_output(output), [*itertools.compress(residuals, moves)], rest

        def backward(rest: Residuals, arrays: Leaves, cotangents: Leaves) -> Leaves:
            assert self._rules is not None
            moved = iter(arrays)
            saved = rest.structure.unflatten(
                next(moved) if leaf is None else leaf for leaf in rest.others
            )
            result = routed(self._rules[1])(
                *rest.fixed, saved, containers.output.unflatten(cotangents)
            )
            parts = containers.inputs.children()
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

        return VjpCall(functools.partial(self._primal, containers), forward, backward)
