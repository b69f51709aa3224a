"""Planners for ufuncs and the other elementwise primitives."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from .. import specs
from .._native import Op, is_arrayx, ndarray, placement_of, ufunc
from ..decompositions import kind_of, replacement_for
from ..devices import backend_of
from ..kernel_ir import COMPARISONS
from ..layout import has_distinct_elements, merged_axes
from ..placement import fits_a_device, is_same_view, may_overlap
from ..rows import Family, ax
from ..specs import broadcast, is_half, results_of
from .fusing import fused
from .launch import (
    DType,
    Operand,
    as_result,
    find,
    launch_elementwise,
    on_device,
    require,
    reversed_axes,
    stand_in,
)
from .moves import FLOAT32, allocate_like, array_of, copy_into, filled, operand_of
from .planners import NeedsHost, by_decomposition, plans

BOOL = numpy.dtype(bool)
_OF_THE_FORMAT = ("nextafter", "spacing")
_OF_GRADIENTS = ("scale", "unscale", "share", "low_share")
"""Every backward pass has these, so their formulas are worth generating kernels for."""
# Their decompositions give the same answer in half precision as in float32.
_ROUND_ONCE = set(
    """positive conjugate fabs square isnan isinf isfinite sign signbit copysign heaviside fmax fmin
    scale unscale share low_share""".split()
)

Guard = Callable[..., Any]
_guards: dict[tuple[str, str], Guard] = {}


@plans(Family.ELEMENTWISE)
def _ufunc(op: Op[..., Any], device: str, *inputs: Any) -> Any:
    if type(op) is not ufunc:
        raise NeedsHost
    name, loop = op.row.name, loop_of(op, inputs)
    shape = broadcast(name, inputs)
    fuses_casts = name in _OF_GRADIENTS and backend_of(device).compiles_halves and 0 not in shape
    if fuses_casts and any(map(_is_half_array, inputs)):
        arrays = [x if _is_half_array(x) else array_of(x, device, loop[0]) for x in inputs]
        return _finished(fused(_widening, name, loop[0], *arrays), arrays, loop[op.nin :])
    try:
        operands = [operand_of(x, device, dtype) for x, dtype in zip(inputs, loop, strict=False)]
    except OverflowError:
        if name not in COMPARISONS:
            raise
        # Every element lies on the same side of a Python integer that its dtype cannot hold.
        samples = [x if type(x) is int else numpy.zeros((), loop[0]) for x in inputs]
        return as_result(filled(device, shape, op.reference(*samples)))
    if 0 in shape or (guard := _guard_for(name, loop[0])) is None:
        return compute(name, device, operands, loop[op.nin :])
    unguarded = functools.partial(_compute_one, name, device, loop[op.nin :])
    return _finished(guard(unguarded, *operands), operands, loop[op.nin :])


def _is_half_array(operand: Any) -> bool:
    return is_arrayx(operand) and is_half(operand.dtype)


def _widening(name: str, dtype: DType, *arrays: Any) -> Any:
    """For a ufunc with no loop for halves. In a generated kernel the casts cost nothing."""
    return by_decomposition(name, dtype, *[x.astype(dtype, copy=False) for x in arrays])


def loop_of(op: ufunc, inputs: Sequence[Any]) -> tuple[DType, ...]:
    loop = specs.loop_of(op, inputs)
    if not all(map(fits_a_device, loop)):
        raise NeedsHost
    return loop


def _conditions(name: str) -> int:
    """How many of a kernel's first inputs are truth values, whatever dtype it is for."""
    return int(name == ax.prims.where.row.name)


def _compute_one(name: str, device: str, dtypes: Sequence[DType], *operands: Operand) -> Any:
    return compute(name, device, operands, dtypes)


def compute(
    name: str, device: str, operands: Sequence[Operand], dtypes: Sequence[DType], **parameters: Any
) -> Any:
    """Run a primitive on operands whose dtypes are settled, for results of `dtypes`."""
    shape, dtype = broadcast(name, operands), operands[_conditions(name)].dtype
    usable = stand_in(device, name, dtype)
    if usable is None and name in _OF_GRADIENTS and backend_of(device).task_elements:
        arrays = [on_device(x, device) for x in operands]
        return _finished(fused(by_decomposition, name, dtype, *arrays), arrays, dtypes)
    if is_half(dtype) and usable != dtype:
        is_exact = usable is None and name in _ROUND_ONCE and find(device, "multiply", dtype)
        # NumPy also computes in float32.
        usable = None if is_exact or name in _OF_THE_FORMAT else FLOAT32
    if usable is not None and usable != dtype:
        widened = [
            operand_of(x, device, usable)
            if x.dtype == dtype and position >= _conditions(name)
            else x
            for position, x in enumerate(operands)
        ]
        keeps_dtype = name not in COMPARISONS and name != "bitwise_count"
        wide = [usable if kind == dtype and keeps_dtype else kind for kind in dtypes]
        return _finished(compute(name, device, widened, wide, **parameters), operands, dtypes)
    if usable is not None or 0 in shape:
        outs = [allocate_like(device, shape, kind, operands) for kind in dtypes]
        if 0 in shape or launch_elementwise(name, dtype, operands, outs, True, **parameters):
            return tuple(map(as_result, outs)) if len(outs) > 1 else as_result(outs[0])
    arrays = [on_device(x, device) for x in operands]
    return _finished(by_decomposition(name, dtype, *arrays, **parameters), arrays, dtypes)


def _finished(result: Any, operands: Sequence[Operand], dtypes: Sequence[DType]) -> Any:
    """What a formula gave, as new memory of the right shape and dtype."""
    if len(dtypes) > 1:
        return tuple(_finished(x, operands, [kind]) for x, kind in zip(result, dtypes, strict=True))
    shape, arrays = broadcast("", operands), [x for x in operands if is_arrayx(x)]
    device = arrays[0].device
    result = operand_of(result, device, dtypes[0])
    is_new = is_arrayx(result) and all(placement_of(result) is not placement_of(x) for x in arrays)
    if not (is_new and result.shape == shape):
        result = copy_into(allocate_like(device, shape, dtypes[0], arrays), result)
    return as_result(result)


def _can_be_written(array: ndarray) -> bool:
    """Whether a kernel takes it as `out`. Any takes one whose axes, in some order, are dense."""
    if placement_of(array).backend.strided_outputs:
        return has_distinct_elements(array) and not reversed_axes(array)
    return merged_axes([array])[1] == [(array.itemsize,)]


def is_one_launch(device: str, name: str, dtype: DType) -> bool:
    """Whether a kernel computes it, with no guard or formula in the way."""
    return _guard_for(name, dtype) is None and find(device, name, dtype) is not None


def run_into(op: ufunc, inputs: Sequence[Any], target: ndarray) -> bool:
    """Compute straight into `target` if one kernel can, and say whether it did."""
    name, device = op.row.name, target.device
    if not (op.row.family is Family.ELEMENTWISE and op.nout == 1 and target.size):
        return False
    if not (_can_be_written(target) and target.flags.writeable):
        return False
    try:
        *dtypes, result = loop_of(op, inputs)
        if result != target.dtype or not is_one_launch(device, name, dtypes[0]):
            return False
        if broadcast(name, [*inputs, target]) != target.shape:
            return False
        operands = [operand_of(x, device, dtype) for x, dtype in zip(inputs, dtypes, strict=True)]
        arrays = filter(is_arrayx, operands)
        if any(may_overlap(x, target) and not is_same_view(x, target) for x in arrays):
            return False
        return launch_elementwise(name, dtypes[0], operands, [target])
    except (NeedsHost, OverflowError):
        return False


@plans("rounded_scale")
def _rounded_scale(op: Op[..., Any], device: str, x: Any, y: Any) -> Any:
    require(is_arrayx(x) and is_arrayx(y) and x.dtype == y.dtype and is_half(x.dtype))
    return compute("scale", device, [x, y], [x.dtype])


@plans("prims.where")
def _where(op: Op[..., Any], device: str, condition: Any, x: Any, y: Any) -> Any:
    dtype = results_of(op, condition, x, y)[0].dtype
    zero = numpy.zeros((), dtype)
    choices = [numpy.where(True, part, zero) if type(part) is int else part for part in (x, y)]
    operands = [operand_of(condition, device, BOOL)]
    operands += [operand_of(part, device, dtype) for part in choices]
    return as_result(compute("prims.where", device, operands, [dtype]), scalar=False)


@plans("prims.round", "special.psi_derivative")
def _in_the_results_dtype(op: Op[..., Any], device: str, *inputs: Any, **parameters: Any) -> Any:
    dtype = results_of(op, *inputs, **parameters)[0].dtype
    operands = [operand_of(x, device, dtype) for x in inputs]
    return compute(op.row.name, device, operands, [dtype], **parameters)


# Guards keep from kernels the cases that C leaves undefined, or that NumPy treats in its own way.


@functools.cache
def _guard_for(name: str, dtype: DType) -> Guard | None:
    if (formula := replacement_for(name, dtype)) is not None:
        return lambda _, *operands: formula(*operands)
    return _guards.get((name, kind_of(dtype)))


def _guard(names: str, kinds: str) -> Callable[[Guard], Guard]:
    def declare(guard: Guard) -> Guard:
        _guards.update({(name, kind): guard for name in names.split() for kind in kinds})
        return guard

    return declare


_guard("gcd", "i")(lambda run, x, y: abs(run(x, y)))  # the lowest integer can turn the sign


def _is_troublesome(divisor: Operand) -> Any:
    """Zero, and -1, by which the lowest integer cannot be divided."""
    return (divisor == 0) | (divisor == -1) if divisor.dtype.kind == "i" else divisor == 0


def _replaced(condition: Any, replacement: Any, operand: Operand) -> Operand:
    if is_arrayx(condition):
        return ax.prims.where(condition, replacement, operand)
    return operand.dtype.type(replacement) if condition else operand


@_guard("remainder fmod", "iu")
def _(run: Guard, x: Operand, y: Operand) -> Any:
    return run(x, _replaced(_is_troublesome(y), 1, y))


@_guard("floor_divide", "iu")
def _(run: Guard, x: Operand, y: Operand) -> Any:
    trouble = _is_troublesome(y)
    if not is_arrayx(trouble):
        return x * y if trouble else run(x, y)
    return ax.prims.where(trouble, x * y, run(x, _replaced(trouble, 1, y)))


def _is_too_far(count: Operand) -> Any:
    return (count < 0) | (count >= 8 * count.itemsize)


@_guard("left_shift", "iu")
def _(run: Guard, x: Operand, count: Operand) -> Any:
    too_far = _is_too_far(count)
    return _replaced(too_far, 0, run(x, _replaced(too_far, 0, count)))


@_guard("right_shift", "iu")
def _(run: Guard, x: Operand, count: Operand) -> Any:
    too_far = _is_too_far(count)
    shifted = run(x, _replaced(too_far, 8 * count.itemsize - 1, count))
    return shifted if x.dtype.kind == "i" else _replaced(too_far, 0, shifted)


@_guard("power", "i")
def _(run: Guard, base: Operand, exponent: Operand) -> Any:
    if (exponent < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")
    return run(base, exponent)


@_guard("power", "c")
def _(run: Guard, base: Operand, exponent: Operand) -> Any:
    """NumPy multiplies out small whole powers, so that 1j**3 has no real part."""
    if is_arrayx(exponent) or exponent.imag or abs(exponent.real) not in range(1, 100):
        return run(base, exponent)
    result = base
    for bit in f"{abs(int(exponent.real)):b}"[1:]:
        result = result * result * base if bit == "1" else result * result
    if exponent.real < 0:
        return ax.prims.where(base == 0, complex(numpy.nan, numpy.nan), 1 / result)
    return result


def _compare_integers(name: str, run: Guard, x: Operand, y: Operand) -> Any:
    """NumPy compares int64 with uint64 exactly, though no dtype holds both."""
    if x.dtype == y.dtype:
        return run(x, y)
    signs = (-1, 0) if x.dtype.kind == "i" else (0, -1)
    is_negative = operator.lt(x if x.dtype.kind == "i" else y, 0)
    unsigned = run(x.view(numpy.uint64), y.view(numpy.uint64))
    return _replaced(is_negative, getattr(numpy, name)(*signs), unsigned)


for _name in COMPARISONS:
    _guard(_name, "iu")(functools.partial(_compare_integers, _name))


def _is_ordinary(factor: Operand) -> bool:
    return not is_arrayx(factor) and bool(factor != 0 and numpy.isfinite(factor))


@_guard("scale", "fc")
def _(run: Guard, x: Operand, y: Operand) -> Any:
    return ax.multiply(x, y) if _is_ordinary(x) or _is_ordinary(y) else run(x, y)


@_guard("unscale", "fc")
def _(run: Guard, x: Operand, y: Operand) -> Any:
    return ax.divide(x, y) if _is_ordinary(x) or _is_ordinary(y) else run(x, y)
