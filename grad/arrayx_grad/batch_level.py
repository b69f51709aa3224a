"""The level of `vmap`.

The function sees arrays with the shape of one example. Each has a tracer that holds the
whole batch, in an array with one more axis, and the same view of every example in it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy
from numpy.lib.array_utils import byte_bounds

from arrayx_signatures.core._native import (
    FILL,
    PRIVATE,
    Level,
    Op,
    Tracer,
    active_levels,
    address_of,
    duplicate,
    expose,
    innermost_level,
    layout_of,
    ndarray,
    new_owner,
    owner_of,
    placement_of,
    sharing_of,
    store,
)
from arrayx_signatures.core.layout import has_distinct_elements, restride
from arrayx_signatures.core.nested import map_leaves
from arrayx_signatures.core.rows import ax

from .nans import current_watch
from .rules import batching
from .values import is_numeric


class NeedsLoop(BaseException):
    """Abandons a batched run. It is not an Exception, so that user code lets it pass."""


class Batch(Tracer):
    __slots__ = ("address", "array", "is_argument")

    def __init__(self, array: ndarray, example: ndarray) -> None:
        self.array, self.address, self.is_argument = array, address_of(layout_of(example)), False


class Batching(Level):
    def __init__(self, size: int, may_loop: bool = True) -> None:
        self.size, self.may_loop, self.batches = size, may_loop, True
        self.needs_loop = False
        self._watches = may_loop and current_watch() is not None
        self.arguments: list[Any] = []
        """Every array that the function was given, mapped or not."""
        self._undo: dict[Batch, ndarray] = {}
        self._read_only: list[ndarray] = []

    def close(self, succeeded: bool) -> None:
        if self.needs_loop:
            for tracer, before in self._undo.items():
                tracer.array[...] = before
        self.arguments, self._undo, self._read_only = [], {}, []

    def switch_to_loop(self, reason: str) -> NoReturn:
        self._require_alive()
        if not self.may_loop:
            raise TypeError(f"jacfwd batches its tangents, and cannot {reason}; use jacrev")
        self.needs_loop = True
        raise NeedsLoop

    def _for_all(self, function: Callable[..., Any], *args: Any) -> Any:
        """Run a step on the whole batch. If it fails, only a loop can tell for which examples."""
        try:
            return function(*args)
        except (NameError, AttributeError, AssertionError):
            raise  # these do not depend on values, and a loop would hide a broken rule
        except Exception:
            if not self.may_loop:
                raise
        self.switch_to_loop("")

    def _require_alive(self) -> None:
        if not self.alive:
            raise RuntimeError(
                "an array escaped from vmap, and has no value outside it; return it instead"
            )

    # Between one example and the whole batch

    def example_of(self, batch: Any, is_argument: bool = False) -> ndarray:
        """The array that stands for each slice of `batch` along its first axis."""
        if not is_argument and not _examples_are_dense(layout_of(batch)):
            # In a loop each result would be dense, which decides what is a view of it.
            order = [0, *sorted(range(1, batch.ndim), key=lambda axis: -abs(batch.strides[axis]))]
            batch = batch.transpose(order).copy().transpose(numpy.argsort(order).tolist())
        layout = (
            layout_of(batch)[0, ...] if self.size else numpy.empty(batch.shape[1:], batch.dtype)
        )
        sharing = sharing_of(batch) if is_argument else PRIVATE
        example = new_owner(layout, sharing, placement_of(batch), batch.ndim == 1)
        tracer = Batch(batch, example)
        tracer.is_argument = is_argument
        self.attach(example, tracer)
        return example

    def is_batched(self, value: Any) -> bool:
        return self.tracer_on(value) is not None

    def block_of(self, array: ndarray) -> ndarray:
        tracer: Batch = self.tracer_on(array)
        return tracer.array

    def batch_of(self, value: Any) -> ndarray:
        """All the examples of `value`, which if it is not batched are the same."""
        tracer = self.tracer_on(value)
        if tracer is None:
            return ax.broadcast_to(value, (self.size, *value.shape))
        view, batch = layout_of(value), tracer.array
        offset = address_of(view) - tracer.address if view.size and self.size else 0
        whole = restride(
            batch, offset, (self.size, *view.shape), (batch.strides[0], *view.strides), view.dtype
        )
        if not view.flags.writeable:
            layout_of(whole).flags.writeable = False
        return whole

    def aligned(self, value: Any, ndim: int) -> Any:
        """An operand that broadcasts as before against examples with `ndim` axes."""
        if not self.is_batched(value):
            return value
        return self.batch_of(value)[(slice(None), *[None] * (ndim - value.ndim))]

    # Primitives

    def process(
        self, op: Op[..., Any], operands: tuple[Any, ...], parameters: dict[str, Any] | None
    ) -> Any:
        self._require_alive()
        rule = batching.rule_for(op)
        if rule is None:
            return self.run_whole(op, operands, parameters or {})
        result = self._for_all(
            self.below,
            lambda: map_leaves(self.example_of, rule(self, op, *operands, **parameters or {})),
        )
        if self._watches and (watch := current_watch()):
            watch(op.row.name, result)
        return result

    def run_whole(self, op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run one op on each example in turn."""
        self._require_alive()
        if op.row.writes or any(target is not None for target in op.row.written(args, kwargs)):
            self.switch_to_loop(f"run {op.row.name} on one")
        at = op.row.positional.index(name) if (name := op.row.elementwise_in) else len(args)
        before, after = args[:at], args[at + 1 :]
        if at < len(args) and not any(map(self.is_batched, (*before, *after, *kwargs.values()))):
            batch = self.batch_of(ax.asarray(args[at]))
            return self._for_all(
                self.below, lambda: self.example_of(op(*before, batch, *after, **kwargs))
            )

        def run(index: int) -> Any:
            def pick(value: Any) -> Any:
                return self.batch_of(value)[index] if self.is_batched(value) else value

            return op(
                *map_leaves(pick, args), **{name: map_leaves(pick, kwargs[name]) for name in kwargs}
            )

        return self._for_all(
            self.below,
            lambda: self._stacked([run(index) for index in range(self.size)], op.row.name),
        )

    def _stacked(self, results: Sequence[Any], name: str) -> Any:
        if not results:
            self.switch_to_loop(f"run {name} on one")
        if type(results[0]) is tuple:
            return tuple(self._stacked(parts, name) for parts in zip(*results, strict=True))
        shapes = {getattr(result, "shape", None) for result in results} - {None}
        if len(shapes) != 1 or not is_numeric(results[0]):
            self.switch_to_loop(f"run {name} on one")
        return self.example_of(ax.stack(results))

    # Writes

    def store(self, target: ndarray, indices: tuple[Any, ...], value: Any, mode: int) -> None:
        self._require_alive()
        if any(owner_of(target) is frozen for frozen in self._read_only):
            self.switch_to_loop("write to memory that one has indexed")
        self._for_all(self.below, self._store, target, indices, value, mode)

    def _store(self, target: ndarray, indices: tuple[Any, ...], value: Any, mode: int) -> None:
        tracer = self.tracer_on(target) or self._promote(
            owner_of(target), mode == FILL and owner_of(target) is target
        )
        if tracer.is_argument and tracer not in self._undo:
            others = [
                x
                for x in self.arguments
                if x is not tracer.array and placement_of(x) is placement_of(target)
            ]
            if not has_distinct_elements(tracer.array) or any(
                numpy.may_share_memory(layout_of(x), layout_of(tracer.array)) for x in others
            ):
                self.switch_to_loop("write to one")
            if target.flags.writeable:
                self._undo[tracer] = duplicate(tracer.array)
        batching.store(self, target, indices, value, mode)

    def _promote(self, top: ndarray, is_blank: bool) -> Batch:
        """Give each example its own copy of an array that the function made."""
        if self.is_older(top) or top.dtype.hasobject or top.itemsize == 0:
            self.switch_to_loop("write one to an outer array")
        layout = layout_of(top)
        low, high = byte_bounds(layout) if top.size else (address_of(layout),) * 2
        memory = ax.empty(
            (self.size, -((low - high) // top.itemsize)), top.dtype, device=top.device
        )
        shape, strides = (self.size, *top.shape), (memory.strides[0], *top.strides)
        batch = restride(memory, address_of(layout) - low, shape, strides, top.dtype)
        if not is_blank:
            store(batch, (), top, FILL)
        # Another thread's write to `top` may be missing from the copy, so the loop must run.
        self.needs_loop |= self.may_loop and self not in active_levels()
        return self.attach(top, Batch(batch, top))

    def forbid_writes(self, *arrays: ndarray) -> None:
        """These would share memory in a loop, and do not here."""
        for array in arrays:
            if not self.is_batched(array) and not self.is_older(array):
                expose(array)
            self._read_only.append(owner_of(array))

    # Events that a batched run cannot get past

    def before_old_write(self, array: ndarray) -> bool:
        if self.is_batched(array):
            return True
        if self.may_loop:
            self.switch_to_loop("")
        return False

    def before_side_effect(self) -> None:
        if self.may_loop:
            self.switch_to_loop("")

    def before_read(self, array: ndarray) -> None:
        self.switch_to_loop("read one into Python or NumPy")

    def describe(self, array: ndarray) -> str:
        if not self.alive:
            return f"<an array of shape {array.shape} that escaped from vmap>"
        return f"<a batch of {self.size}: {self.batch_of(array)}>"

    def run_custom(self, custom: Any, leaves: list[Any]) -> list[Any]:
        self._require_alive()
        axes = [0 if self.is_batched(leaf) else None for leaf in leaves]
        batches = [
            leaf if axis is None else self.batch_of(leaf)
            for leaf, axis in zip(leaves, axes, strict=True)
        ]
        # jacfwd cannot loop, so it leaves the body to a vmap of its own, which can.
        if self.may_loop and innermost_level(batches) is None:
            return custom.primal(leaves)  # type: ignore[no-any-return]
        outputs = self._for_all(custom.batched(axes).apply, batches)
        if any(map(self.is_batched, outputs)):
            self.switch_to_loop("close over one in a custom function")
        return [self.example_of(output) for output in outputs]


def _examples_are_dense(batch: Any) -> bool:
    if batch.flags.c_contiguous or batch.size == 0:
        return True
    low, high = byte_bounds(batch[0, ...])
    return bool(high - low == batch[0, ...].nbytes and min(batch.strides) > 0)
