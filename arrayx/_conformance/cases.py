"""The cases of a row: its calls over dtypes, shapes, strides and special values."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import ml_dtypes
import numpy
from numpy.typing import NDArray

import arrayx as ax
from arrayx_signatures.core.decompositions import kind_of
from arrayx_signatures.core.rows import Family, Kind

from .calls import Call, calls_of
from .records import RECORDS
from .value_records import VALUE_RECORDS

DType = numpy.dtype[Any]
DTYPES = [*map(numpy.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split())]
DTYPES.append(numpy.dtype(ml_dtypes.bfloat16))
FLOAT32 = numpy.dtype(numpy.float32)

FLOATS = [0.0, -0.0, 0.1, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 3, 7.25, -11, 1e-3, 300]
FLOATS += [math.inf, -math.inf, math.nan]
COMPLEXES = [0.5 + 0.25j, -1.5 + 2j, 2 - 3j, -0.25 - 0.5j, 0.75j, 3 + 0.5j]
# Their answers for complex zeros, infinities and NaN do not depend on a library's formula.
PLAIN_ON_COMPLEX = """add subtract negative positive conjugate absolute rint equal not_equal less
less_equal greater greater_equal isnan isinf isfinite logical_and logical_or logical_xor logical_not
maximum minimum fmax fmin divide reciprocal""".split()
# NumPy's answers for NaN and infinities follow from its algorithm, or it may not return.
NEED_FINITE_INPUT = tuple(
    """linalg. fft. poly roots histogram astype kaiser arange einsum nanquantile nanpercentile
    special.logsumexp""".split()
)


class Case(NamedTuple):
    expression: str
    arrays: dict[str, NDArray[Any]]
    dtype: DType
    layout: str = "contiguous"
    """Or "transposed"; "spaced", with gaps and an offset; or "strided", which is also reversed."""
    note: str = ""

    def __str__(self) -> str:
        return f"{self.expression} [{', '.join(filter(None, (self.dtype.name, *self[3:])))}]"


def laid_out(np: Any, values: NDArray[Any], layout: str) -> Any:
    if layout == "contiguous" or values.ndim == 0:
        return np.array(values)
    if layout == "transposed":
        return np.array(values.T, order="C").T
    spaced = numpy.zeros([2 * length + 1 for length in values.shape], values.dtype)
    key = (slice(1, None, 2) if layout == "spaced" else slice(-2, None, -2),) * values.ndim
    spaced[key] = values
    return np.array(spaced)[key]


def is_ufunc(row: str) -> bool:
    return type(ax.ops[row]) is ax.ufunc and ax.ops[row].row.family is Family.ELEMENTWISE


def cases_of(row: str) -> Iterator[Case]:
    if is_ufunc(row):
        yield from _ufunc_cases(row, ax.ops[row].reference)
    for records in (RECORDS, VALUE_RECORDS):
        for call in calls_of(row, records.get(row, "")):
            yield from _record_cases(call)


def _edge_values(row: str, dtype: DType) -> NDArray[Any]:
    if dtype.kind == "b":
        return numpy.array([False, True])
    if dtype.kind == "c":
        edges = [0, complex(math.inf, 1), complex(1, math.nan)] if row in PLAIN_ON_COMPLEX else []
        return numpy.array([*COMPLEXES, *edges], dtype)
    if kind_of(dtype) == "f" and row.startswith("special."):
        return numpy.array([x for x in FLOATS if x != -math.inf], dtype)
    if kind_of(dtype) == "f":
        limits = ml_dtypes.finfo(dtype)
        return numpy.array([*FLOATS, limits.max / 4, limits.smallest_normal * 2**12], dtype)
    low, high = numpy.iinfo(dtype).min, numpy.iinfo(dtype).max
    small = [0, 1, 2, 3, 7, 12, 8 * dtype.itemsize - 1, 8 * dtype.itemsize, 100]
    if row.startswith("special."):
        return numpy.array(small[:5], dtype)
    return numpy.array([*small, high - 1, high, *([-1, -2, -7, low] if low else [])], dtype)


def _ufunc_cases(row: str, function: numpy.ufunc) -> Iterator[Case]:
    is_binary = function.nin == 2
    call = ("f(x)", "f(x, y)", "f(x, y, x)")[function.nin - 1]
    for dtype in DTYPES:
        values = _edge_values(row, dtype)
        if row == "ldexp":
            others = numpy.array([0, 1, -3, 10, -200, 200, 5000, -5000], numpy.int32)
        else:
            others = values[values >= 0] if row == "power" and dtype.kind == "i" else values
        yield Case(call, {"x": values[:, None], "y": others}, dtype, note="special values")
        for expression in ("f(x, 2)", "f(3, x[:4])", "f(x, -1)", "f(x, 0.0)") if is_binary else ():
            yield Case(expression, {"x": values}, dtype)
    if is_binary:
        for pair in ("i8 f4", "i1 u1", "i8 u8", "f2 i4", "? f4", "f4 c16"):
            x, y = (numpy.array([1, 2, 3], kind) for kind in pair.split())
            yield Case("f(x[:, None], y)", {"x": x, "y": y}, x.dtype, note=f"with {y.dtype}")

    dtype = FLOAT32 if any(loop[0] in "fd" for loop in function.types) else numpy.dtype("i4")
    x, y = numpy.random.default_rng(0).uniform(0.1, 4 if dtype == FLOAT32 else 30, (2, 4100))
    y = y.astype("i4" if row == "ldexp" else dtype)
    yield Case(call, {"x": x.astype(dtype), "y": y}, dtype, note="long")
    for shape, layout in SHAPES:
        arrays = {"x": x.astype(dtype), "y": y}
        arrays = {name: numpy.resize(values, shape) for name, values in arrays.items()}
        yield Case(call, arrays, dtype, layout, f"shape {shape}")
        if function.nout == 1 and len(shape) == 3:
            yield Case(f"{call[:-1]}, out=x)", arrays, dtype, layout)
    if is_binary:
        yield Case("f(x[:3], y[:2])", {"x": y, "y": y}, dtype)


SHAPES = [((), "contiguous"), ((0, 3), "contiguous"), ((2,) * 7, "strided")]
SHAPES += [((2, 3, 4), layout) for layout in ("contiguous", "transposed", "spaced", "strided")]


def _converted(values: NDArray[Any], dtype: DType) -> NDArray[Any]:
    if values.dtype.kind not in "fc":
        return values
    if dtype.kind in "iu":
        return numpy.asarray(20 * (abs(values) if dtype.kind == "u" else values)).astype(dtype)
    if dtype.kind == "b":
        return numpy.asarray(values > 0)
    return values.astype(
        dtype if values.dtype.kind == "c" or dtype.kind != "c" else dtype.char.lower()
    )


def _with_special_values(values: NDArray[Any]) -> NDArray[Any]:
    changed = values.copy()
    if values.size > 6:
        changed.flat[[1, 2, 4, 5, -1]] = math.nan, math.inf, -math.inf, math.nan, 0
    return changed


def _record_cases(call: Call) -> Iterator[Case]:
    row, samples = ax.ops[call.row].row, dict(zip(call.names, call.arrays, strict=True))

    def case(dtype: Any, layout: str = "contiguous") -> Case:
        dtype = numpy.dtype(dtype)
        arrays = {name: _converted(values, dtype) for name, values in samples.items()}
        precision = dtype if dtype.kind in "fc" else numpy.dtype(float)
        constants = {name: _converted(x, precision) for name, x in call.constants.items()}
        return Case(call.expression, constants | arrays, dtype, layout)

    single, double = ("c8", "c16") if call.is_complex else ("f4", "f8")
    yield case(single)
    if not samples:
        return
    yield case(double, "strided")
    if call.is_complex or row.kind is Kind.HOST or is_ufunc(row.name):
        return
    yield case(single, "transposed")
    if row.kind is Kind.PRIMITIVE:
        yield case(single, "spaced")
    is_delicate = row.name.startswith(NEED_FINITE_INPUT) or row.family is Family.MATRIX
    is_delicate |= row.name.endswith("dft")
    for dtype in DTYPES if row.kind is Kind.PRIMITIVE and not is_delicate else [DTYPES[4]]:
        if dtype.kind != "c" and dtype.char not in "fd":
            yield case(dtype)
    if not is_delicate:
        plain = case(single)
        arrays = {
            n: _with_special_values(x) if n in samples else x for n, x in plain.arrays.items()
        }
        yield plain._replace(arrays=arrays, note="special values")
