"""Assignments to variables, and other steps around a training loop."""

from __future__ import annotations

from typing import Annotated, Any

from ...core.hints import Array
from ...core.rows import ax
from ._arrays import Operand, Target, Tensors, addable, tensor, tensors
from ._dtypes import common_dtype, promoted
from ._rows import operator
from ._steps import check_shape, overwritten

NumberTarget = Annotated[Target, addable]


def _assignable(variable: Any, value: Any) -> Any:
    """Nothing is broadcast or narrowed, but a number can stand for a vector of one."""
    if common_dtype(variable, value) != variable.dtype:
        given = getattr(value, "dtype", type(value).__name__)
        raise TypeError(f"value of {given} does not fit in variable, which holds {variable.dtype}")
    value = promoted(variable, value)[1]
    if {variable.shape, value.shape} != {(), (1,)}:
        check_shape("value", value, *variable.shape)
    return value.reshape(variable.shape)


@operator("copyto")
def Assign(variable: Target, value: Operand) -> Array:
    """Write `value` to `variable`, which has the same shape."""
    return overwritten(variable, _assignable(variable, value))


@operator("add")
def AssignAdd(variable: NumberTarget, value: Operand) -> Array:
    """Add `value` to `variable`, which has the same shape."""
    return overwritten(variable, variable + _assignable(variable, value))


@operator("subtract")
def AssignSub(variable: NumberTarget, value: Operand) -> Array:
    """Subtract `value` from `variable`, which has the same shape."""
    return overwritten(variable, variable - _assignable(variable, value))


@operator("isfinite")
def AllFinite(tensors: Tensors) -> Array:
    """Whether there has been an overflow, despite its name.

    Inferred: True means that some element is infinite or NaN, since `mindspore.amp.all_finite`
    negates the result.
    """
    overflowed = ax.zeros((), bool)
    for each in tensors:
        overflowed = overflowed | ~ax.isfinite(each).all()
    return overflowed


@operator("custom_vjp")
def CellBackwardHook(input: Any) -> Array | tuple[Array, ...]:
    """A copy of an array, or of each in a tuple, which passes its gradient on unchanged.

    MindSpore marks a cell's inputs and outputs with it, and calls the hooks that are registered on
    the instance. A function has no instance, so no hook is called. Use `custom_vjp` for one.
    """
    return tensors("input", input) if isinstance(input, tuple | list) else tensor("input", input)


@operator("custom_vjp", calls_back=True)
def CustomExt(tensors: Any) -> tuple[Array, ...]:
    """Call a kernel of your own, as in `CustomExt((kernel, x, y))`. Its results are a tuple.

    Inferred: MindSpore keeps the name of a compiled Ascend kernel on the instance, and has no
    parameter for it. Here the kernel is any function of arrays, and comes first in `tensors`.
    """
    if not (isinstance(tensors, tuple | list) and tensors and callable(tensors[0])):
        raise TypeError("tensors must be a tuple of the function to call, and then its arrays")
    kernel, *operands = tensors
    found = kernel(*[tensor(f"tensors[{k}]", x) for k, x in enumerate(operands, 1)])
    results = found if isinstance(found, tuple | list) else (found,)
    return tuple(tensor("each result of tensors[0]", x).copy() for x in results)
