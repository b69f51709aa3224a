"""`vmap`: one batched run if it can be, and a loop if not."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import (
    Level,
    duplicate,
    in_namespace_of,
    is_arrayx,
    ndarray,
    ordinary,
    wrap,
)
from arrayx_signatures.core.arguments import PassedOn, writing_back
from arrayx_signatures.core.rewriting._detours import routed
from arrayx_signatures.core.rows import ax

from .batch_level import Batching, NeedsLoop
from .nans import current_watch
from .transformed import Transformed
from .values import as_array, is_numeric, released, require_callable

_WHOLE = "to pass an argument whole, give it by position with None in in_axes"


def vmap(
    fun: Callable[..., Any],
    in_axes: Any = 0,
    out_axes: Any = 0,
    axis_name: Any = None,
    axis_size: int | None = None,
) -> Callable[..., Any]:
    """The function that gives what a loop of `fun` over slices of the arguments would, stacked.

    `in_axes` is the axis to slice, or None to pass an argument whole; a tuple gives one for each
    positional argument, and a tree one for each leaf. Keyword arguments are sliced on axis 0.
    `out_axes` says likewise where the new axis goes in the results.
    """
    require_callable(fun, "vmap")
    _require_axes(in_axes, "in_axes")
    _require_axes(out_axes, "out_axes")

    def transformed(*args: Any, **kwargs: Any) -> Any:
        call = _MappedCall(fun, args, kwargs, in_axes, axis_size)
        passed_on = PassedOn(call.unmapped)
        with writing_back(call.leaves, call.arrays), passed_on as call.unmapped:
            return call.results(out_axes, passed_on.arrays)

    return Transformed(transformed, vmap, fun, in_axes, out_axes, axis_name, axis_size)


def _require_axes(axes: Any, name: str) -> None:
    if type(axes) is not int and not all(
        isinstance(entry, int | numpy.integer) for entry in trees.leaves(axes)
    ):
        raise TypeError(
            f"vmap: {name} must hold integers and None, but is {reprlib.repr(axes)}; "
            "the arguments go in a second call, as in vmap(f)(x)"
        )


def _parts(axes: Any, tree: Any, name: str) -> tuple[list[tuple[int | None, Any]], Any]:
    """Cut `tree` into the subtrees that each entry of `axes` stands for."""
    entries, structure = trees.flatten(axes, lambda node: node is None)
    try:
        return list(zip(entries, structure.flatten_up_to(tree), strict=True)), structure
    except ValueError:
        if name == "in_axes":  # without the keyword arguments, which the user gave no axes for
            axes, tree = axes[0], tree[0]
        raise ValueError(
            f"vmap: {name} {axes!r} does not fit the structure {trees.structure(tree)}"
        ) from None


class _MappedCall:
    def __init__(
        self,
        fun: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        in_axes: Any,
        size: int | None,
    ) -> None:
        self.fun = fun
        axes = tuple(in_axes) if isinstance(in_axes, list) else in_axes
        if isinstance(axes, tuple) and len(axes) != len(args):
            raise ValueError(
                f"vmap: in_axes has {len(axes)} entries, "
                f"but there are {len(args)} positional arguments; give each an axis, or None"
            )
        parts, self.structure = _parts(
            (axes if isinstance(axes, tuple) else (axes,) * len(args), 0), (args, kwargs), "in_axes"
        )
        self.leaves: list[Any] = []
        self.arrays: list[ndarray] = []
        self.batches: list[ndarray] = []
        self.unmapped = [part for axis, part in parts if axis is None]
        self.parts: list[Any] = []
        """The structure of each mapped part, and None for the others."""
        for axis, part in parts:
            if axis is None:
                self.parts.append(None)
                continue
            leaves, structure = trees.flatten(part)
            self.parts.append(structure)
            arrays = [_as_mapped(leaf, args) for leaf in leaves]
            self.leaves += leaves
            self.arrays += arrays
            self.batches += [_batch_first(array, axis) for array in arrays]
        sizes = {len(batch) for batch in self.batches} | (
            {operator.index(size)} if size is not None else set()
        )
        if len(sizes) != 1:
            shapes = reprlib.repr([array.shape for array in self.arrays])
            found = (
                f"these differ: {sorted(sizes)}, in shapes {shapes}; {_WHOLE}"
                if sizes
                else "nothing is mapped, and there is no axis_size"
            )
            raise ValueError(f"vmap needs one size for the mapped axes, but {found}")
        self.size = sizes.pop()

    def results(self, out_axes: Any, unmapped_arrays: list[ndarray]) -> Any:
        if all(is_numeric(batch) for batch in self.batches):
            level = Batching(self.size)
            level.arguments = [*self.batches, *unmapped_arrays]
            try:
                with level:
                    result = self.batched(level, out_axes)
                if not level.needs_loop:
                    return result
            except (NeedsLoop, Exception):
                # Compiled code may have turned the signal into another error.
                if not level.needs_loop:
                    raise
        return self.looped(out_axes) if self.size else self.without_examples(out_axes)

    def run(self, examples: Sequence[Any]) -> Any:
        rest, unmapped = iter(examples), iter(self.unmapped)
        args, kwargs = self.structure.unflatten(
            next(unmapped)
            if structure is None
            else structure.unflatten([next(rest) for _ in range(structure.num_leaves)])
            for structure in self.parts
        )
        return routed(self.fun)(*args, **kwargs)

    def batched(self, level: Batching, out_axes: Any) -> Any:
        leaves, axes, structure = _outputs(
            self.run(
                [in_namespace_of(b, level.example_of(ordinary(b), True)) for b in self.batches]
            ),
            out_axes,
        )
        results = []
        for leaf, axis in zip(leaves, axes, strict=True):
            if axis is None and level.is_batched(leaf):
                raise ValueError(
                    "vmap: out_axes is None for an output that depends on a mapped argument"
                )
            results.append(
                released(leaf)
                if axis is None
                else ax.moveaxis(in_namespace_of(leaf, level.batch_of(leaf)), 0, axis).copy()
            )
        return structure.unflatten(results)

    def looped(self, out_axes: Any) -> Any:
        rows, structures, watch = [], set(), current_watch()
        for index in range(self.size):
            leaves, axes, structure = _outputs(
                self.run([batch[index] for batch in self.batches]), out_axes
            )
            if watch:
                watch(f"the output of example {index} of vmap", tuple(filter(is_numeric, leaves)))
            # The next example may write to what this one returned.
            rows.append([duplicate(leaf) if is_arrayx(leaf) else leaf for leaf in leaves])
            structures.add(structure)
        if len(structures) > 1:
            raise ValueError("vmap: the examples gave outputs of different structures")
        return structure.unflatten(map(_gathered, zip(*rows, strict=True), axes))

    def without_examples(self, out_axes: Any) -> Any:
        """Empty results, whose other axes are found by running a made-up example."""
        with numpy.errstate(all="ignore"), _Rehearsal():
            try:
                result = self.run([*map(_harmless, self.batches)])
            except (ArithmeticError, IndexError, ValueError):
                result = self.run([*map(_ones, self.batches)])
            leaves, axes, structure = _outputs(result, out_axes)
        return structure.unflatten(
            released(leaf) if axis is None else ax.moveaxis(leaf[None][:0], 0, axis).copy()
            for leaf, axis in zip(leaves, axes, strict=True)
        )


class _Rehearsal(Level):
    """Takes back the writes to outer arrays, which a loop over no examples would not make."""

    def __init__(self) -> None:
        self._before: list[tuple[ndarray, ndarray]] = []

    def before_old_write(self, array: ndarray) -> bool:
        if array.flags.writeable:
            self._before.append((array, duplicate(array)))
        return False

    def close(self, succeeded: bool) -> None:
        for array, before in reversed(self._before):
            array[...] = before


def _ones(batch: ndarray) -> Any:
    return ax.ones(batch.shape[1:], batch.dtype, device=batch.device)[()]


def _harmless(batch: ndarray) -> Any:
    """An example that is a valid index, a vector of distinct fractions, or an invertible matrix."""
    example = ax.zeros(batch.shape[1:], batch.dtype, device=batch.device)
    if batch.dtype.kind in "fc" and example.ndim > 1:
        example[...] = numpy.eye(example.shape[-2], example.shape[-1])
    elif batch.dtype.kind in "fc":
        example[...] = numpy.linspace(0, 1, example.size + 1)[1:].reshape(example.shape)
    return example[()]


def _as_mapped(leaf: Any, args: Sequence[Any]) -> Any:
    is_other_array = type(leaf) in (ndarray, numpy.ndarray) and not is_numeric(leaf)
    return wrap(leaf) if is_other_array else as_array(leaf, "vmap", beside=args)


def _batch_first(array: ndarray, axis: int) -> Any:
    if not -array.ndim <= axis < array.ndim:
        advice = "" if array.ndim else f"; {_WHOLE}, and make an array of a list of numbers"
        raise ValueError(
            f"vmap cannot map axis {axis} of an argument of shape {array.shape}{advice}"
        )
    return ax.moveaxis(array, axis, 0)


def _outputs(result: Any, out_axes: Any) -> tuple[list[Any], list[int | None], Any]:
    leaves, structure = trees.flatten(result)
    if isinstance(out_axes, tuple | list) and type(result) in (tuple, list):
        out_axes = type(result)(out_axes)
    axes = [
        axis for axis, part in _parts(out_axes, result, "out_axes")[0] for _ in trees.leaves(part)
    ]
    arrays = [
        leaf if axis is None else as_array(leaf, "vmap", "outputs")
        for leaf, axis in zip(leaves, axes, strict=True)
    ]
    for array, axis in zip(arrays, axes, strict=True):
        if axis is not None:
            normalize_axis_index(axis, array.ndim + 1, "vmap out_axes")
    return arrays, axes, structure


def _gathered(examples: Sequence[Any], axis: int | None) -> Any:
    if axis is None:
        first = examples[0]
        if is_numeric(first) and not all(
            ax.array_equal(first, other, equal_nan=True) for other in examples
        ):
            raise ValueError(
                "vmap: out_axes is None for an output that depends on a mapped argument"
            )
        return released(first)
    if len(shapes := {example.shape for example in examples}) > 1:
        raise ValueError(
            f"vmap: the examples gave outputs of different shapes, {reprlib.repr(sorted(shapes))}; "
            "keep one shape with where, or use a loop"
        )
    return ax.stack(examples, axis)
