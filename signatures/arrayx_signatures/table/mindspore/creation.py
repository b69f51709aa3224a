"""New tensors: constant ones, and evenly spaced numbers."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy

from ...core.devices import BackendUnavailableError, resolve_device
from ...core.hints import Array
from ...core.rows import ax
from ._arrays import Single, Tensor
from ._dtypes import FLOAT32, category, common_dtype
from ._options import Count, Counts, DType, Each, Real, Scalar, scalar
from ._placing import converted, filler
from ._rows import operator
from ._steps import blaming, check_count

_BACKENDS = {"cpu": "cpu", "gpu": "cuda", "ascend": "ascend", "npu": "ascend"}


def _device(name: str, value: str) -> str:
    backend, colon, number = value.partition(":")
    try:
        return resolve_device(_BACKENDS.get(backend.lower(), backend) + colon + number)
    except (ValueError, BackendUnavailableError) as error:
        raise ValueError(f"{name} {value!r} cannot be used: {error}") from None


Device = Annotated[str, _device]


@operator("empty")
def Empty(size: Counts, dtype: DType | None = None, device: Device | None = None) -> Array:
    """An uninitialised tensor, by default of float32 on the default device.

    `device` is "CPU", "GPU", "Ascend" or "npu", or one of arrayx's names, such as "cuda:1".
    """
    return ax.empty(size, dtype or FLOAT32, device=device)


@operator("empty_like")
def EmptyLike(input: Tensor, dtype: DType | None = None, device: Device | None = None) -> Array:
    """`Empty`, with the shape of `input`, and by default its dtype and device."""
    return NewEmpty(input, input.shape, dtype, device)


@operator("empty_like")
def NewEmpty(
    input: Tensor, size: Counts, dtype: DType | None = None, device: Device | None = None
) -> Array:
    """`Empty`, by default with the dtype and device of `input`."""
    return ax.empty(size, dtype or input.dtype, device=device or input.device)


@operator("zeros")
def Zeros(size: Counts, dtype: DType | None = None) -> Array:
    """Zeros, by default of float32."""
    return ax.zeros(size, dtype or FLOAT32)


@operator("zeros_like")
def ZerosLikeExt(input: Tensor, dtype: DType | None = None) -> Array:
    """Zeros with the shape and device of `input`, and by default its dtype."""
    return NewZeros(input, input.shape, dtype)


@operator("zeros_like")
def NewZeros(input: Tensor, size: Counts, dtype: DType | None = None) -> Array:
    """Zeros on the device of `input`, by default with its dtype."""
    return ax.zeros_like(input, dtype, "C", shape=size)


@operator("ones")
def Ones(shape: Counts, dtype: DType | None = None) -> Array:
    """Ones, by default of float32."""
    return ax.ones(shape, dtype or FLOAT32)


@operator("ones_like")
def OnesLikeExt(input: Tensor, dtype: DType | None = None) -> Array:
    """Ones with the shape and device of `input`, and by default its dtype."""
    return NewOnes(input, input.shape, dtype)


@operator("ones_like")
def NewOnes(input: Tensor, size: Counts, dtype: DType | None = None) -> Array:
    """Ones on the device of `input`, by default with its dtype."""
    return ax.ones_like(input, dtype, "C", shape=size)


@operator("full")
def FillScalar(size: Counts, fill_value: Scalar, dtype: DType | None = None) -> Array:
    """One number throughout. By default it is a bool, an int64 or a float32, as its type says."""
    return FillTensor(size, fill_value, dtype)


@operator("full")
def FillTensor(size: Counts, fill_value: Single, dtype: DType | None = None) -> Array:
    """The only element of `fill_value` throughout, by default with its dtype."""
    return ax.full(size, filler("fill_value", fill_value, dtype or common_dtype(fill_value)))


@operator("full_like")
def FullLike(input: Tensor, fill_value: Scalar, dtype: DType | None = None) -> Array:
    """One number, with the shape and device of `input`, and by default its dtype."""
    return NewFull(input, input.shape, fill_value, dtype)


@operator("full_like")
def NewFull(input: Tensor, size: Counts, fill_value: Scalar, dtype: DType | None = None) -> Array:
    """One number throughout, on the device of `input`, and by default with its dtype."""
    value = filler("fill_value", fill_value, dtype or input.dtype)
    return ax.full_like(input, value, dtype, "C", shape=size)


@operator("eye")
def Eye(n: Count, m: Count, dtype: DType) -> Array:
    """An (n, m) matrix with ones on its diagonal and zeros elsewhere."""
    return ax.eye(n, m, dtype=dtype)


@operator("asarray")
def ScalarToTensor(x: Scalar, dtype: DType | None = None) -> Array:
    """A number as a 0-d tensor. By default a real one, even an integer, becomes float32."""
    with blaming("x"):
        return ax.asarray(converted(x, dtype or common_dtype(x, 1.0)))


@operator("asarray")
def TupleToTensor(input_tuple: Annotated[Any, Each(scalar)], dtype: DType | None = None) -> Array:
    """Numbers as a vector, by default of bool, int64 or float32, as their types say."""
    dtype = dtype or common_dtype(*input_tuple or [0])
    return ax.asarray([converted(number, dtype) for number in input_tuple], dtype)


def _stepped(start: Any, end: Any, step: Any, dtype: numpy.dtype[Any], working: type) -> Any:
    """The arithmetic is in the type `working`, whose rounding can change the count."""
    for name, number in {"start": start, "end": end, "step": step}.items():
        if not math.isfinite(number):
            raise ValueError(f"{name} must be finite, not {number}")
    if working is int and 0 < abs(step) < 1:
        raise ValueError(f"step must be at least 1 in size for a dtype of {dtype}, not {step}")
    start, end, step = map(working, (start, end, step))
    if step == 0 or (end < start if step > 0 else end > start):
        raise ValueError(f"step must lead from {start} to {end}, but is {step}")
    if working is int:
        return ax.arange(start, end, step, dtype=dtype)
    # `arange` would round the step to `dtype` first, and that error grows along the result.
    steps = numpy.arange(math.ceil((end - start) / step), dtype=working)
    return ax.asarray((start + steps * step).astype(dtype))


@operator("arange")
def Arange(start: Real, end: Real, step: Real, dtype: DType | None = None) -> Array:
    """The numbers `step` apart from `start` up to but not including `end`.

    By default they are int64, or float32 if an argument is a float. An integer `dtype`
    truncates the arguments first.
    """
    dtype = dtype or common_dtype(start, end, step, 0)
    if category(dtype) == 0:
        raise TypeError("dtype must not be bool")
    return _stepped(start, end, step, dtype, int if category(dtype) == 1 else float)


@operator("arange")
def Range(start: Real, end: Real, step: Real, maxlen: int = 1000000) -> Array:
    """`Arange` in int64, or with all of its arithmetic in float32 if an argument is a float.

    A result of more than `maxlen` elements is an error.
    """
    check_count("maxlen", maxlen, 1)
    dtype = common_dtype(start, end, step, 0)
    result = _stepped(start, end, step, dtype, numpy.float32 if dtype == FLOAT32 else int)
    if len(result) > maxlen:
        raise ValueError(f"maxlen is {maxlen}, but the range has {len(result)} elements")
    return result


@operator("linspace")
def LinSpaceExt(start: Real, end: Real, steps: Count, dtype: DType | None = None) -> Array:
    """`steps` evenly spaced numbers that include both ends, by default of float32.

    An integer `dtype` truncates them toward zero.
    """
    return ax.asarray(numpy.linspace(float(start), float(end), steps).astype(dtype or FLOAT32))
