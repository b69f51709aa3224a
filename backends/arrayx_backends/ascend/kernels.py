"""The registry of which aclnn operator serves each kernel, and for which dtypes of Atlas A2.

A dtype is listed only if CANN 8.5, 9.0 and 9.1 all take it. An operator is left out where its
answers are not NumPy's, and the core's decomposition runs in its place. Inputs always have one
dtype, so CANN's promotion never applies.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core.backend import Kernel

from .abi import DATA_TYPES
from .operators import Memory, Operator, Tensor
from .runtime import Device

MAX_RANK = 8

BOOL, INT32, INT64, SINGLE, DOUBLE = {"bool"}, {"int32"}, {"int64"}, {"float32"}, {"float64"}
INTEGER = {"int8", "int16", "int32", "int64", "uint8"}
UNSIGNED = {"uint16", "uint32", "uint64"}
NARROW = {"float16", "bfloat16", "float32"}
FLOAT, IEEE = NARROW | DOUBLE, {"float16", "float32", "float64"}
COMPLEX = {"complex64", "complex128"}
REAL = INTEGER | FLOAT
ANY = set(DATA_TYPES)


class Binding(NamedTuple):
    operator: Operator
    dtypes: set[str]
    kernel: Kernel


BINDINGS: dict[str, Binding] = {}


cast = Operator("Cast", "tensor dtype tensor")


def bind(
    name: str, operator: str, parameters: str, dtypes: set[str], call: Any, scalars: bool = False
) -> Operator:
    """`call` takes the operator, then the kernel's inputs, `out` and parameters.

    An input that is a NumPy scalar reaches it as a tensor, unless it asks for `scalars`.
    """
    declared = Operator(operator, parameters)

    def kernel(*inputs: Any, out: Any, **options: Any) -> Any:
        for x in inputs:
            if len(x.shape) > MAX_RANK:
                return NotImplemented
            if type(x) is not Tensor and not scalars:
                inputs = as_tensors(inputs, out if type(out) is Tensor else out[0])
        return call(declared, *inputs, out, **options)

    BINDINGS[name] = Binding(declared, dtypes, kernel)
    return declared


def run(name: str, *inputs: Any, out: Tensor) -> Tensor:
    """Call one kernel as a step of another, with arguments that it does not decline."""
    BINDINGS[name].kernel(*inputs, out=out)
    return out


def as_tensors(inputs: tuple[Any, ...], like: Tensor) -> tuple[Tensor, ...]:
    """Each scalar among them as a constant that is broadcast to the shape of `like`."""
    return tuple([x if type(x) is Tensor else constant(x, like, like.shape) for x in inputs])


def constant(value: numpy.generic, beside: Tensor, shape: tuple[int, ...] = (1,)) -> Tensor:
    """A scalar on the same device, broadcast to `shape`. It must not be written."""
    memory = _constant(beside.memory.device, value.dtype, value.tobytes())
    return Tensor(memory, 0, value.dtype, shape, (0,) * len(shape))


@functools.lru_cache(maxsize=256)
def _constant(device: Device, dtype: numpy.dtype[Any], value: bytes) -> Memory:
    """A kernel writes it, since an upload would wait for the device."""
    memory = Memory.new(device, dtype.itemsize)
    element = Tensor(memory, 0, dtype, (1,), (1,))
    BINDINGS["fill"].kernel(out=element, value=numpy.frombuffer(value, dtype)[0])
    return memory
