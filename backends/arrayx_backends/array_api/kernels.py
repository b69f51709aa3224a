"""The standard's function for each kernel, and the dtype kinds for which it is NumPy's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Functions = dict[str, tuple[str, Callable[..., Any]]]
"""For each kernel's name, dtype kinds and a function of the inputs and parameters.

Subclasses of the public backend change this by key, so the keys are the names of release 0.1.0.
"""

# Libraries differ on NaN in `sign`, on float `//`, and on complex infinities and branch cuts.
_ELEMENTWISE = {
    "add subtract negative absolute=abs maximum minimum power=pow": "iuf",
    "multiply square": "iufc",
    "equal not_equal": "biufc",
    "less less_equal greater greater_equal": "iuf",
    "floor_divide remainder bitwise_and bitwise_or bitwise_xor invert=bitwise_invert": "iu",
    "left_shift=bitwise_left_shift right_shift=bitwise_right_shift": "iu",
    "logical_and logical_or logical_xor logical_not": "b",
    "divide reciprocal remainder hypot copysign nextafter signbit logaddexp arctan2=atan2": "f",
    "floor ceil trunc rint=round expm1 log2 log10 log1p": "f",
    "arcsin=asin arccos=acos arctan=atan arcsinh=asinh arccosh=acosh arctanh=atanh": "f",
    "isfinite isinf isnan sqrt exp log sin cos tan sinh cosh tanh": "fc",
    "conjugate=conj": "c",
    "choose_by=where": "biufc",
}


def standard_functions(xp: Any) -> Functions:
    functions: Functions = {}
    for names, kinds in _ELEMENTWISE.items():
        for ours, _, theirs in (name.partition("=") for name in names.split()):
            if hasattr(xp, theirs or ours):
                known = functions.get(ours, ("",))[0]
                functions[ours] = known + kinds, getattr(xp, theirs or ours)

    def reducing(function: Any) -> Callable[..., Any]:
        return lambda x, axes: function(x, axis=axes, keepdims=True)

    def spread(function: Any) -> Callable[..., Any]:
        return lambda x, axes, ddof: function(x, axis=axes, correction=ddof, keepdims=True)

    functions |= {
        "flip": ("biufc", lambda x, axes: xp.flip(x, axis=axes)),
        "take": ("biufc", lambda rows, index: xp.take(rows, index, axis=0)),
        "reduce_sum": ("iufc", reducing(xp.sum)),
        "reduce_prod": ("iufc", reducing(xp.prod)),
        "reduce_max": ("iuf", reducing(xp.max)),
        "reduce_min": ("iuf", reducing(xp.min)),
        "any": ("b", reducing(xp.any)),
        "all": ("b", reducing(xp.all)),
        "mean": ("f", reducing(xp.mean)),
        "var": ("f", spread(xp.var)),
        "std": ("f", spread(xp.std)),
        "scan_sum": ("iufc", xp.cumulative_sum),
        "scan_prod": ("iufc", xp.cumulative_prod),
        "first_max": ("iuf", xp.argmax),
        "first_min": ("iuf", xp.argmin),
        "sort": ("iuf", lambda x, axis: xp.sort(x, axis=axis, stable=True)),
        "sorting_order": ("iuf", lambda x, axis: xp.argsort(x, axis=axis, stable=True)),
        "searchsorted": ("iu", xp.searchsorted),
        "flatnonzero": ("b", lambda mask: xp.nonzero(mask)[0]),
        "tril": ("biufc", xp.tril),
        "triu": ("biufc", xp.triu),
        "matmul": ("iufc", xp.matmul),
    }
    if fft := getattr(xp, "fft", None):
        functions |= {
            "dft": ("c", fft.fft),
            "inverse_dft": ("c", fft.ifft),
            "real_dft": ("f", fft.rfft),
            "inverse_real_dft": ("c", fft.irfft),
        }
    if linalg := getattr(xp, "linalg", None):
        functions |= {
            "matrix_solve": ("fc", linalg.solve),
            "matrix_inverse": ("fc", linalg.inv),
            "determinant": ("fc", linalg.det),
            "log_determinant": ("fc", linalg.slogdet),
            "lower_cholesky": ("fc", linalg.cholesky),
            "qr_factors": ("fc", linalg.qr),
            "svd_factors": ("fc", lambda a, full: linalg.svd(a, full_matrices=full)),
            "linalg.svdvals": ("fc", linalg.svdvals),
            "hermitian_eigen": ("fc", linalg.eigh),
            "linalg.eigvalsh": ("fc", linalg.eigvalsh),
        }
    return functions
