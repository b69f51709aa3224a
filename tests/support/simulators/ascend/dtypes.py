"""CANN's dtypes, and how it promotes and converts them."""

import ml_dtypes
import numpy as np

from .status import Refusal

NAMES = "bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128".split()
CODES = (12, 2, 6, 3, 9, 4, 7, 8, 10, 1, 27, 0, 11, 16, 17)
ALL = tuple(map(np.dtype, [*"?bhi", "i8", *"BHI", "u8", "e", ml_dtypes.bfloat16, *"fdFD"]))
BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128 = ALL
BY_NAME = dict(zip(NAMES, ALL, strict=True))
BY_CODE = dict(zip(CODES, ALL, strict=True))
UNDEFINED_CODE = -1

BOOLEAN, INTEGER, FLOATING, COMPLEX = range(4)
CATEGORY = dict(zip(ALL, [BOOLEAN] + [INTEGER] * 8 + [FLOATING] * 4 + [COMPLEX] * 2, strict=True))
UNMIXABLE = (U16, U32, U64)


def from_code(code):
    if code not in BY_CODE:
        raise Refusal(f"aclDataType {code} is not supported")
    return BY_CODE[code]


def promote(one, other):
    if one == other:
        return one
    if one in UNMIXABLE or other in UNMIXABLE:
        raise Refusal(f"{one} and {other} cannot be promoted")
    low, high = sorted((one, other), key=CATEGORY.get)
    if CATEGORY[low] <= INTEGER < CATEGORY[high]:
        return high
    return np.promote_types(working_dtype(one), working_dtype(other))


def promote_with_scalar(tensor, scalar):
    """A scalar matters only when it is of a higher category than the tensor."""
    if CATEGORY[scalar] <= CATEGORY[tensor]:
        return tensor
    if CATEGORY[scalar] == COMPLEX:
        return C128 if tensor == F64 else C64
    promoted = promote(tensor, scalar)
    return F32 if CATEGORY[scalar] == FLOATING else promoted


def inexact(dtype):
    return dtype if CATEGORY[dtype] >= FLOATING else F32


def working_dtype(dtype):
    return F32 if dtype in (F16, BF16) else dtype


def widen(values, dtype=None):
    """Rounds to `dtype`, if given, then moves to a dtype that NumPy computes well in."""
    if dtype is not None:
        values = convert(values, dtype)
    return values.astype(working_dtype(values.dtype), copy=False)


def convert(values, dtype):
    if values.dtype == dtype:
        return values
    source, target = CATEGORY[values.dtype], CATEGORY[dtype]
    if source == COMPLEX and target in (INTEGER, FLOATING):
        values = values.real
    values = widen(values)
    if source >= FLOATING and target == INTEGER:
        return _truncate(values.astype(F64), dtype)
    return values.astype(dtype)


def _truncate(values, dtype):
    """NaN gives 0. The rest saturates in a signed 32- or 64-bit register, and wraps from there."""
    register = I64 if dtype.itemsize == 8 or dtype == U32 else I32
    limits = np.iinfo(register)
    highest = np.iinfo(U64).max if dtype == U64 else limits.max
    values = np.where(np.isnan(values), 0, np.maximum(values, limits.min))
    whole = values.astype(register).astype(dtype)
    if dtype == U64:
        whole = np.where(values > 0, values.astype(U64), whole)
    return np.where(values >= float(highest), np.array(highest).astype(dtype), whole)


def saturate(values):
    if values.dtype not in (F16, BF16, F32):
        return values
    largest = float(ml_dtypes.finfo(values.dtype).max)
    return np.nan_to_num(widen(values), posinf=largest, neginf=-largest).astype(values.dtype)
