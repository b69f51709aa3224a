"""Running a case in NumPy and on a device, and saying how the two differ."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy

import arrayx as ax
from arrayx_signatures.core._native import is_arrayx
from arrayx_signatures.core.decompositions import kind_of
from arrayx_signatures.core.placement import fits_a_device

from .calls import evaluate
from .cases import PLAIN_ON_COMPLEX, Case, is_ufunc, laid_out

# Relative tolerances, by the bytes of a real number. The first of each pair is for ufuncs, and
# holds for each element; the second is for other rows, and is relative to the largest element.
TOLERANCES = {2: (2e-2, 5e-2), 4: (2e-5, 2e-4), 8: (1e-11, 1e-9)}
CORRECTLY_ROUNDED = """add subtract multiply negative positive absolute fabs floor ceil trunc rint
sign copysign nextafter spacing frexp ldexp modf fmod heaviside maximum minimum fmax fmin""".split()
EITHER_ZERO = tuple("maximum minimum fmax fmin sign scale unscale logaddexp special.".split())


class Mismatch(Exception):
    pass


def check(row: str, case: Case, device: str) -> bool:
    """Raises Mismatch, or says whether NumPy computed a result, where it might have refused."""
    want, theirs = _outcome(row, case, numpy)
    got, ours = _outcome(row, case, ax)
    if isinstance(want, Exception):
        expected = next(kind for kind in type(want).__mro__ if not kind.__name__.startswith("_"))
        is_type_error = isinstance(want, TypeError) and isinstance(got, TypeError)
        if not (isinstance(got, expected) or is_type_error):
            raise Mismatch(f"gave {got!r:.200}, where NumPy raises {expected.__name__}")
    elif isinstance(got, Exception):
        raise Mismatch(f"raised {type(got).__name__}: {got}")
    else:
        compare(row, got, want, device, case.dtype)
    for name in case.arrays:
        try:
            compare(row, ours[name], theirs[name], device, case.dtype)
        except Mismatch as mismatch:
            raise Mismatch(f"left its argument {name} wrong: {mismatch}") from None
    if not isinstance(want, Exception):
        _compare_sharing(got, want, ours, theirs)
    return not isinstance(want, Exception)


def _outcome(row: str, case: Case, np: Any) -> tuple[Any, dict[str, Any]]:
    arrays = {name: laid_out(np, values, case.layout) for name, values in case.arrays.items()}
    try:
        return evaluate(row, case.expression, np, arrays), arrays
    except Exception as error:
        return error, arrays


def _compare_sharing(got: Any, want: Any, ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    if type(want) is numpy.ndarray and want.ndim:
        for name in ours:
            if ax.shares_memory(got, ours[name]) != numpy.shares_memory(want, theirs[name]):
                raise Mismatch(f"differs from NumPy on whether the result is a view of {name}")


def compare(row: str, got: Any, want: Any, device: str, dtype: numpy.dtype[Any]) -> None:
    if isinstance(want, tuple | list):
        if not isinstance(got, tuple | list) or len(got) != len(want):
            raise Mismatch(f"gave {got!r:.200}, where NumPy gives {len(want)} results")
        for pair in zip(got, want, strict=True):
            compare(row, *pair, device, dtype)
    elif isinstance(want, numpy.ndarray | numpy.generic) and fits_a_device(want.dtype):
        if is_arrayx(got) and got.device != device:
            raise Mismatch(f"gave an array on {got.device}")
        _compare_arrays(row, numpy.asarray(got), numpy.asarray(want), dtype)
    elif not (got == want or (got != got and want != want)):
        raise Mismatch(f"gave {got!r:.200}, where NumPy gives {want!r:.200}")


def _compare_arrays(row: str, got: Any, want: Any, dtype: numpy.dtype[Any]) -> None:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        raise Mismatch(f"gave {got.dtype} {got.shape}, where NumPy gives {want.dtype} {want.shape}")
    agrees = got == want if kind_of(want.dtype) in "biu" else _is_close(row, got, want, dtype)
    if not agrees.all():
        index = tuple(numpy.argwhere(~agrees)[0].tolist())
        raise Mismatch(f"gave {got[index]} at {index}, where NumPy gives {want[index]}")


def _is_close(row: str, got: Any, want: Any, dtype: numpy.dtype[Any]) -> Any:
    formats = [ml_dtypes.finfo(kind) for kind in (want.dtype, dtype) if kind_of(kind) in "fc"]
    of_elements, of_the_whole = TOLERANCES[min(8, *[info.bits // 8 for info in formats])]
    is_real = want.dtype.kind != "c"
    got, want = (x.astype(float if is_real else complex) for x in (got, want))
    sizes = numpy.where(numpy.isfinite(want), abs(want), 0)
    allowed: Any
    if not is_ufunc(row):
        allowed = of_the_whole * max(sizes.max(initial=0), 1e-2)
    elif row.startswith(("special.", "logaddexp")):
        allowed = of_elements * numpy.maximum(sizes, 0.1)  # digits cancel near their zeros
    else:
        allowed = (
            0 if row in CORRECTLY_ROUNDED and is_real and dtype.kind != "c" else of_elements * sizes
        )
    # Some devices flush subnormal numbers to zero.
    allowed = allowed + float(formats[0].smallest_normal)
    agrees = (got == want) | (abs(got - want) <= allowed) | (numpy.isnan(got) & numpy.isnan(want))
    if not is_real and row not in PLAIN_ON_COMPLEX:
        agrees |= ~numpy.isfinite(got) & ~numpy.isfinite(want)
    if is_real and is_ufunc(row) and not row.startswith(EITHER_ZERO):
        agrees &= (want != 0) | (got != 0) | (numpy.signbit(got) == numpy.signbit(want))
    return agrees
