"""Products of floats, straight from cuBLAS.

`cupy.matmul` copies a stack that is transposed or strided, widens a stack of float16, and has no
float32 result for halves. cuBLAS reads all of those in place, and sums halves in float32.
"""

from __future__ import annotations

import os
from typing import Any

import cupy
import numpy

LARGEST_INT = (1 << 31) - 1
NO_NARROW_PARTIAL_SUMS = 16  # CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, which CuPy lacks
SINGLE = "32F_FAST_TF32" if int(os.environ.get("CUPY_TF32") or 0) > 0 else "32F"

# For each dtype of the operands: cuBLAS's names for it and for its arithmetic, and that of a sum.
TYPES = {
    "e": ("R_16F", "32F", "f"),
    "E": ("R_16BF", "32F", "f"),
    "f": ("R_32F", SINGLE, "f"),
    "d": ("R_64F", "64F", "d"),
    "F": ("C_32F", SINGLE, "F"),
    "D": ("C_64F", "64F", "D"),
}
_ONE_AND_ZERO = {code: numpy.array([1, 0], code) for code in "fdFD"}


def matmul(a: Any, b: Any, *, out: Any) -> Any:
    """For two matrices or two stacks. `out` is in C order, and may be float32 for halves."""
    if max(*a.shape, out.shape[-1]) > LARGEST_INT:
        return NotImplemented
    if a.dtype.char not in TYPES:
        cupy.matmul(a, b, out=out)
        return None
    device = out.device
    if a.dtype.char == "E" and int(device.compute_capability) < 80:
        return NotImplemented
    cublas, handle = cupy.cuda.cublas, device.cublas_handle  # loaded on first use
    if out.itemsize > 2:
        _multiply(cublas, handle, a, b, out)
        return None
    mode = cublas.getMathMode(handle)
    cublas.setMathMode(handle, mode | NO_NARROW_PARTIAL_SUMS)
    try:
        _multiply(cublas, handle, a, b, out)
    finally:
        cublas.setMathMode(handle, mode)  # the handle is also CuPy's
    return None


def _multiply(cublas: Any, handle: int, a: Any, b: Any, out: Any) -> None:
    """cuBLAS stores matrices by columns, so it is asked for the transpose, b.T @ a.T."""
    _, arithmetic, code = TYPES[a.dtype.char]
    one = _ONE_AND_ZERO[code].ctypes.data
    zero = one + _ONE_AND_ZERO[code].itemsize
    a, b = (x if _by_columns(x) else x.copy() for x in (a, b))
    flips, operands = [], []
    for x in (b, a, out):
        is_flipped, leading = _by_columns(x)
        step = [x.strides[0] // x.itemsize] if x.ndim == 3 else []
        kind = getattr(cupy.cuda.runtime, f"CUDA_{TYPES[x.dtype.char][0]}")
        flips.append(cublas.CUBLAS_OP_T if is_flipped else cublas.CUBLAS_OP_N)
        operands.append((x.data.ptr, kind, leading, *step))
    *stack, rows, columns = out.shape
    (cublas.gemmStridedBatchedEx if stack else cublas.gemmEx)(
        *(handle, *flips[:2], columns, rows, a.shape[-1]),
        *(one, *operands[0], *operands[1], zero, *operands[2], *stack),
        *(getattr(cublas, f"CUBLAS_COMPUTE_{arithmetic}"), cublas.CUBLAS_GEMM_DEFAULT),
    )


def _by_columns(x: Any) -> tuple[Any, ...]:
    """Whether cuBLAS must flip what it reads to get x.T, and its leading dimension.

    Empty if no axis is dense, if rows overlap, or if a stride is negative.
    """
    lengths, steps = x.shape[-2:], [stride // x.itemsize for stride in x.strides[-2:]]
    for outer, inner in ((0, 1), (1, 0)) if x.ndim == 2 or x.strides[0] >= 0 else ():
        leading = steps[outer] if lengths[outer] > 1 else lengths[inner]
        if (steps[inner] == 1 or lengths[inner] == 1) and lengths[inner] <= leading <= LARGEST_INT:
            return outer == 1, leading
    return ()
