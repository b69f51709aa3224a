"""The shape and dtype of a primitive's results, worked out with no values and no sample call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

from ._native import Op, ufunc

DType = numpy.dtype[Any]
WEAK_TYPES = (int, float, complex)
"""Python's numbers, which take on the precision of the arrays beside them."""


class Spec(NamedTuple):
    """An array, less its values. A rule takes this, an array or a number for each operand."""

    shape: tuple[int, ...]
    dtype: DType


def results_of(op: Op[..., Any], *operands: Any, **parameters: Any) -> list[Spec]:
    """One spec for each result. It raises for shapes and dtypes that the primitive refuses."""
    rule = op.row.gives
    if rule is None:
        assert type(op) is ufunc, f"{op.row.name} needs a rule, as its label `gives`"
        shape = broadcast(op.row.name, operands)
        return [Spec(shape, dtype) for dtype in loop_of(op, operands)[op.nin :]]
    found = rule(*operands, **parameters)
    return [found] if type(found) is Spec else list(found)


def shape_of(operand: Any) -> tuple[int, ...]:
    return getattr(operand, "shape", ())


def type_of(operand: Any) -> Any:
    """A dtype, or the type of a Python number, which promotes weakly."""
    return type(operand) if type(operand) in WEAK_TYPES else dtype_of(operand)


def dtype_of(operand: Any) -> DType:
    return operand.dtype if hasattr(operand, "dtype") else numpy.dtype(type(operand))


def is_narrow(dtype: DType) -> bool:
    """Whether it is floating and too short to add up in: float16, bfloat16 or an 8-bit one."""
    return dtype.kind in "fV" and dtype.itemsize < 4


def is_half(dtype: DType) -> bool:
    """Whether it is one of the narrow dtypes that kernels take: float16 or bfloat16."""
    return dtype.itemsize == 2 and is_narrow(dtype)


def working_dtype(dtype: DType) -> DType:
    """What numbers of this dtype are added up in."""
    return numpy.dtype(numpy.float32) if is_narrow(dtype) else dtype


def promoted(*operands: Any) -> DType:
    return numpy.result_type(*[x if type(x) in WEAK_TYPES else dtype_of(x) for x in operands])


def loop_of(op: ufunc, inputs: Sequence[Any]) -> tuple[DType, ...]:
    """The dtypes in which a ufunc reads its inputs, and then those of its results."""
    return op.resolve_dtypes((*map(type_of, inputs), *[None] * op.nout))


def broadcast(name: str, operands: Sequence[Any]) -> tuple[int, ...]:
    shapes = [shape_of(operand) for operand in operands]
    if len(distinct := {*shapes} - {()}) <= 1:
        return distinct.pop() if distinct else ()
    try:
        return numpy.broadcast_shapes(*shapes)
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise ValueError(
            f"{name}: operands could not be broadcast together with shapes {listed}"
        ) from None
