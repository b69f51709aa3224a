"""cuBLAS's general products, on raw addresses and matrices that are stored by columns."""

import collections
import ctypes

import numpy
from cupy_control import events

from cupy._api import offer, public
from cupy._array import extent
from cupy._casts import dtype_of, widened
from cupy._devices import CUDARuntimeError, getDevice
from cupy._memory import block_at

MODULE = "cupy.cuda.cublas"
NO_NARROW_PARTIAL_SUMS = 16
_CONSTANTS = {"OP_N": 0, "OP_T": 1, "GEMM_DEFAULT": -1}
_CONSTANTS |= {"COMPUTE_32F": 68, "COMPUTE_64F": 70, "COMPUTE_32F_FAST_TF32": 77}
_TYPES = {"R_32F": 0, "R_64F": 1, "R_16F": 2, "C_32F": 4, "C_64F": 5, "R_16BF": 14}
_CODES = dict(zip(_TYPES.values(), "fdeFDE", strict=True))
# By the type of the arithmetic: the dtypes of the operands and of the result that go with it.
_SUPPORTED = {68: "ee EE ef Ef ff FF", 70: "dd DD", 77: "ff FF"}
_modes = collections.Counter()

for _name, _value in _CONSTANTS.items():
    offer(MODULE, f"CUBLAS_{_name}", _value)
for _name, _value in _TYPES.items():
    offer("cupy.cuda.runtime", f"CUDA_{_name}", _value)


class CUBLASError(RuntimeError):
    pass


def _require(condition, status):
    if not condition:
        raise CUBLASError(f"CUBLAS_STATUS_{status}")


def _stack(address, kind, flip, rows, columns, leading, step, count, writes=False):
    dtype, stored = dtype_of(_CODES[kind]), (columns, rows) if flip else (rows, columns)
    _require(leading >= stored[0] and step >= 0 and flip in (0, 1), "INVALID_VALUE")
    shape, strides = (count, *stored), [n * dtype.itemsize for n in (step, 1, leading)]
    block = block_at(address)
    end = address - block.ptr + extent(shape, strides, dtype.itemsize)[1] if block else 0
    if block is None or block.device_id != getDevice() or end > len(block._bytes):
        raise CUDARuntimeError(700)
    if address % dtype.itemsize:
        raise CUDARuntimeError(716)
    block.history.note(writes)
    matrices = numpy.ndarray(shape, dtype, block._bytes, address - block.ptr, strides)
    return matrices.mT if flip else matrices


@public(MODULE)
def getMathMode(handle):
    return _modes[handle]


@public(MODULE)
def setMathMode(handle, mode):
    _modes[handle] = mode


# fmt: off
@public(MODULE)
def gemmEx(
    handle, transa, transb, m, n, k, alpha, A, Atype, lda, B, Btype, ldb, beta, C, Ctype, ldc,
    computeType, algo,
):
    gemmStridedBatchedEx(
        handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B, Btype, ldb, 0, beta,
        C, Ctype, ldc, 0, 1, computeType, algo,
    )


@public(MODULE)
def gemmStridedBatchedEx(
    handle, transa, transb, m, n, k, alpha, A, Atype, lda, strideA, B, Btype, ldb, strideB, beta,
    C, Ctype, ldc, strideC, batchCount, computeType, algo,
):
    if max(m, n, k, lda, ldb, ldc, batchCount) >= 1 << 31:
        raise OverflowError("value too large to convert to int")
    _require(handle == getDevice() + 1, "EXECUTION_FAILED")
    pair = _CODES[Atype] + _CODES[Ctype]
    _require(Atype == Btype and pair in _SUPPORTED[computeType].split(), "NOT_SUPPORTED")
    a = widened(_stack(A, Atype, transa, m, k, lda, strideA, batchCount))
    b = widened(_stack(B, Btype, transb, k, n, ldb, strideB, batchCount))
    c = _stack(C, Ctype, 0, m, n, ldc, strideC, batchCount, writes=True)
    alpha, beta = (
        numpy.frombuffer(ctypes.string_at(at, a.itemsize), a.dtype)[0] for at in (alpha, beta)
    )
    if c.itemsize == 2 and not _modes[handle] & NO_NARROW_PARTIAL_SUMS:
        # By default it may split the sum, and keep the parts in the dtype of the result.
        halves = slice(k // 2), slice(k // 2, k)
        total = sum(widened((a[..., half] @ b[:, half]).astype(c.dtype)) for half in halves)
    else:
        total = (b.mT @ a.mT).mT
    total = total if alpha == 1 else alpha * total
    c[...] = total if beta == 0 else total + beta * widened(c)
    events["launches"] += 1
# fmt: on
