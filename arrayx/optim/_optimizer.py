"""What every optimiser shares: walking the trees, checking them, dtypes and the step count."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy

import arrayx as ax
from arrayx._jit import jit
from arrayx_signatures.core import trees
from arrayx_signatures.core._native import is_arrayx, is_numpy_scalar
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.planning.fusing import fused
from arrayx_signatures.table.helpers import at_least_single, cast, operand

from ._kernels import Arrays, in_batches

State = dict[str, Any]
Slots = dict[str, Any]
"""What an optimiser remembers about one parameter, by name."""
Rate = float | ax.ndarray | Callable[[int], Any]
FACTORED = ("_row", "_col")
FUSED_SIZE = 1 << 18
"""From this many elements, `jit` saves more in passes over memory than recording costs."""


class Step(NamedTuple):
    number: int
    """Counted from 1."""
    lr: Any


Rule = Callable[[Any, Any, Slots, Step], tuple[Any, Slots]]


class Optimizer:
    """A pair of functions over pytrees, `init` and `update`. It holds no state itself.

    `sgd`, `adam` and the others make one. The constructor is not public.
    """

    def __init__(
        self,
        name: str,
        lr: Rate,
        start: Callable[[Any], Slots],
        rule: Rule,
        maximize: bool,
        fuses: bool = True,
        shortcut: Callable[..., Arrays | None] | None = None,
    ) -> None:
        """`fuses` says that `jit` rounds `rule` exactly as NumPy does: it has no sums or powers.

        `shortcut` tries a device's one kernel for the rule, with the arguments of `_stepped`.
        """
        if isinstance(lr, list | tuple | dict):
            raise TypeError(f"{name}: the first argument is lr; the parameters go to `init`")
        if issubclass(type(lr), int | float | numpy.number):
            check_not_negative(name, lr=lr)
        self._name, self._lr, self._start, self._rule = name, lr, start, rule
        self._maximize, self._fused_rule = maximize, jit(rule) if fuses else rule
        self._slot_names = list(start(ax.zeros((), device="cpu")))
        self._shortcut = shortcut
        self._is_elementwise = not any(name.endswith(FACTORED) for name in self._slot_names)

    def init(self, params: Any) -> State:
        """The first state: a dictionary of "step", and of trees with the structure of `params`."""
        leaves, structure = trees.flatten(params)
        slots = [list(self._start(_working(self._floating(leaf))).values()) for leaf in leaves]
        return self._state(0, structure, slots)

    def update(self, params: Any, grads: Any, state: State) -> tuple[Any, State]:
        """The parameters and the state after one step. The arguments are left as they are."""
        leaves, structure = trees.flatten(params)
        step = self._next_step(state)
        gradients = self._leaves_like(structure, grads, "grads")
        kept = [
            self._leaves_like(structure, state[name], f"state[{name!r}]")
            for name in self._slot_names
        ]
        rows = [self._checked(*row) for row in zip(leaves, gradients, *kept, strict=True)]
        if self._is_elementwise and not getattr(step.lr, "ndim", 0):
            results = in_batches(functools.partial(self._stepped, step), rows)
        else:
            results = [self._stepped(step, *row) for row in rows]
        state = self._state(step.number, structure, [result[1:] for result in results])
        return structure.unflatten([result[0] for result in results]), state

    def update_rows(self, table: Any, rows: Any, grads: Any, state: State) -> None:
        """Take a step on some rows of one array, such as an embedding, **in place**.

        `state` is from `init(table)`, and is changed too. `grads` has a row for each of `rows`;
        those of a repeated row are added. The other rows, and their state, do not change or decay.
        """
        if not isinstance(table, ax.ndarray):
            raise TypeError(f"{self._name}: table must be an array, not {type(table).__name__}")
        step, rows, grads = self._next_step(state), _beside(table, rows), _beside(table, grads)
        if rows.dtype.kind not in "iu":
            raise TypeError(f"{self._name}: rows must be integers, not {rows.dtype}")
        if table.ndim == 0 or grads.shape != (*rows.shape, *table.shape[1:]):
            raise ValueError(
                f"{self._name}: grads {grads.shape} must have a row of table {table.shape} "
                f"for each of rows {rows.shape}"
            )
        if any(state[name].shape[: table.ndim] != table.shape for name in self._slot_names):
            raise ValueError(
                f"{self._name}: update_rows needs state for each element of table {table.shape}"
            )
        if ((rows < 0) | (rows >= len(table))).any():
            raise IndexError(f"{self._name}: rows must be within table {table.shape}")
        rows, inverse = ax.unique(rows.ravel(), return_inverse=True)
        grads = at_least_single(grads).reshape(inverse.size, *table.shape[1:])
        totals = ax.zeros_like(grads, shape=(rows.size, *table.shape[1:]))
        ax.add.at(totals, inverse, grads)
        slots = [state[name][rows] for name in self._slot_names]
        table[rows], *slots = self._stepped(step, *self._checked(table[rows], totals, *slots))
        for name, values in zip(self._slot_names, slots, strict=True):
            state[name][rows] = values
        state["step"] = step.number

    def _checked(self, leaf: Any, grad: Any, *slots: Any) -> Arrays:
        param = self._floating(leaf)
        if grad is None or (grad := _beside(param, grad)).shape != param.shape:
            found = grad if grad is None else f"shape {grad.shape}"
            raise ValueError(f"{self._name}: grads has {found} for a parameter of {param.shape}")
        if grad.dtype.kind == "c" and param.dtype.kind != "c":
            raise TypeError(f"{self._name}: grads has {grad.dtype} for a {param.dtype} parameter")
        shape = (*param.shape, 2) if param.dtype.kind == "c" else param.shape
        for name, slot in zip(self._slot_names, slots, strict=True):
            if slot.shape != slot_shape(name, shape):
                raise ValueError(
                    f"{self._name}: state[{name!r}] has shape {slot.shape} "
                    f"for a parameter of {param.shape}"
                )
        return param, grad, *slots

    def _stepped(self, step: Step, param: Any, *others: Any) -> Arrays:
        """The new parameter and slots, from the old parameter, its gradient and its slots."""
        if param.device == CPU:
            rule = self._fused_rule if param.size >= FUSED_SIZE else self._rule
            return self._by_rule(rule, step, param, *others)
        found = self._shortcut and self._shortcut(step, param, *others)
        return found or fused(self._by_rule, self._rule, step, param, *others)

    def _by_rule(self, rule: Rule, step: Step, param: Any, grad: Any, *slots: Any) -> Arrays:
        wide = at_least_single(param)
        values, grad = _working(wide), _working(cast(grad, wide.dtype))
        old = dict(zip(self._slot_names, slots, strict=True))
        new, kept = rule(values, -grad if self._maximize else grad, old, step)
        if param.dtype.kind == "c":
            new = new[..., 0] + 1j * new[..., 1]
        return _array(new, param.dtype), *[_array(kept[name], values.dtype) for name in old]

    def _floating(self, leaf: Any) -> Any:
        param = operand(leaf)
        if param.dtype.kind not in "fc" and param.dtype.name != "bfloat16":
            raise TypeError(f"{self._name}: params must be floating, but one is {param.dtype}")
        return param

    def _next_step(self, state: State) -> Step:
        names = ["step", *self._slot_names]
        if not isinstance(state, dict) or state.keys() != set(names):
            raise ValueError(f"{self._name}: state must be as `init` gives it, with keys {names}")
        taken = operator.index(state["step"])
        lr: Any = self._lr(taken) if callable(self._lr) else self._lr
        # NumPy's float64 scalars would widen float32 parameters.
        return Step(taken + 1, lr.item() if is_numpy_scalar(lr) else lr)

    def _leaves_like(self, structure: Any, tree: Any, argument: str) -> Any:
        try:
            return structure.flatten_up_to(tree)
        except ValueError:
            raise ValueError(
                f"{self._name}: {argument} has the structure {trees.structure(tree)}, "
                f"but params has {structure}"
            ) from None

    def _state(self, step: int, structure: Any, slots: Sequence[Arrays]) -> State:
        return {"step": step} | {
            name: structure.unflatten([one[k] for one in slots])
            for k, name in enumerate(self._slot_names)
        }


def _beside(array: Any, value: Any) -> Any:
    """Numbers, lists and NumPy's arrays go to the device of `array`."""
    return value if is_arrayx(value) else ax.asarray(value, device=array.device)


def _array(x: Any, dtype: Any) -> Any:
    """`asarray`, which is slow to do nothing while operations are being recorded."""
    return x if type(x) is ax.ndarray and x.dtype == dtype else ax.asarray(x, dtype)


def _working(x: Any) -> Any:
    """A real array of at least single precision. A complex number is two parameters."""
    return ax.stack([x.real, x.imag], -1) if x.dtype.kind == "c" else at_least_single(x)


def slot_shape(name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A slot has its parameter's shape, unless it holds a number for each row or column."""
    if len(shape) < 2 or not name.endswith(FACTORED):
        return shape
    return (*shape[:-1], 1) if name.endswith("_row") else (*shape[:-2], 1, shape[-1])


def check_not_negative(name: str, **arguments: Any) -> None:
    for argument, value in arguments.items():
        if not value >= 0:
            raise ValueError(f"{name}: {argument} must not be negative, but is {value}")
