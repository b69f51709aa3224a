"""Which CuPy function serves each kernel, and for which dtypes.

A function is left out where its answers are not NumPy's, and the core's formula runs in its place:
float `//` and `%`, which CuPy computes from floor(x / y); integer `fmod`, which goes through
double; complex division, powers and ordering; and those that mistreat infinities or subnormals.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import cupy
import numpy

from arrayx_signatures.core.backend import Kernel

from . import products
from .draws import pcg64

# CuPy has bfloat16 only beside a NumPy that can promote it.
BFLOAT16 = "E" if numpy.lib.NumpyVersion(numpy.__version__) >= "2.1.2" else ""
BOOL, INTEGER, HALF, COMPLEX = "?", "bBhHiIlLqQ", "e" + BFLOAT16, "FD"
FLOAT = HALF + "fd"
REAL = INTEGER + FLOAT
NUMBER = REAL + COMPLEX
ANY = BOOL + NUMBER
LAPACK = "fdFD"
SORTABLE = BOOL + INTEGER + "e" + LAPACK

UFUNCS = {
    "add subtract multiply negative square": NUMBER,
    "equal not_equal": ANY,
    "less less_equal greater greater_equal": BOOL + REAL,
    "absolute": NUMBER,
    "maximum minimum fmax fmin power sign": REAL,
    "conjugate": COMPLEX,
    "floor_divide remainder gcd lcm bitwise_count left_shift right_shift": INTEGER,
    "bitwise_and bitwise_or bitwise_xor invert": INTEGER,
    "logical_and logical_or logical_xor logical_not": BOOL,
    "divide reciprocal fmod fabs cbrt hypot heaviside copysign signbit": FLOAT,
    "floor ceil trunc modf frexp exp2 expm1 log2 log10 log1p logaddexp arctan2": FLOAT,
    "deg2rad radians rad2deg degrees": FLOAT,
    "float_power nextafter": "d",
    "isfinite isinf isnan rint sqrt exp log sin cos tan sinh cosh tanh": FLOAT + COMPLEX,
    "arcsin arccos arctan arcsinh arccosh arctanh": FLOAT + COMPLEX,
}
SPECIAL_UFUNCS = """erf erfc erfcx erfinv erfcinv gamma gammaln loggamma rgamma psi expit logit
log_expit entr ndtr log_ndtr ndtri i0 i1 i0e i1e beta betaln gammainc gammaincc xlogy""".split()

_kernels: dict[str, tuple[str, Kernel]] = {}


def kernel_for(name: str, dtype: numpy.dtype[Any]) -> Kernel | None:
    dtypes, kernel = _kernels.get(name, ("", None))
    return (
        kernel if dtype.char in dtypes and (dtype.kind != "V" or dtype.name == "bfloat16") else None
    )


def _scipy(module: str) -> Any:
    """Imported on first use, as each needs CUDA libraries that nothing else does."""
    return importlib.import_module(f"cupyx.scipy.{module}")


def _writes(name: str, dtypes: str, function: Callable[..., Any]) -> None:
    """Declare a kernel that writes to `out`."""

    def kernel(*inputs: Any, out: Any, **parameters: Any) -> None:
        function(*inputs, out=out, **parameters)

    _kernels[name] = dtypes, kernel


def _returns(name: str, dtypes: str, function: Callable[..., Any]) -> None:
    """Declare a kernel for a function that has no `out`. The memory of its result is kept."""

    def kernel(*inputs: Any, out: Any, **parameters: Any) -> Any:
        result = function(*inputs, **parameters)
        return tuple(map(_memory, result, out)) if type(out) is tuple else _memory(result, out)

    _kernels[name] = dtypes, kernel


def _memory(result: Any, out: Any) -> Any:
    return result.astype(out.dtype, order="C", copy=False).data


# Elementwise


def _ufunc(function: Any) -> Callable[..., Any]:
    # Outputs go by position. `dtype=` is never passed, as it makes CuPy cast inputs unchecked.
    return lambda *inputs, out: function(*inputs, *(out if type(out) is tuple else (out,)))


def _special(name: str) -> Callable[..., Any]:
    return lambda *inputs, out: getattr(_scipy("special"), name)(*inputs, out)


def _as_array(operand: Any, like: Any) -> Any:
    """For a function that is not a ufunc, and so takes no scalar."""
    if isinstance(operand, numpy.generic):
        value, operand = operand, cupy.empty((), operand.dtype)
        cupy.copyto(operand, value)
    return cupy.broadcast_to(operand, like.shape)


def _where(condition: Any, x: Any, y: Any, *, out: Any) -> Any:
    if out.dtype.char == "E":  # it has no loop, and would be widened
        x, y, out = (part.view(numpy.uint16) for part in (x, y, out))
    return _memory(cupy.where(_as_array(condition, out), x, y), out)


def _polygamma(n: Any, x: Any, *, out: Any) -> Any:
    n, x = (_as_array(part, out).astype(float) for part in (n, x))
    return _memory(_scipy("special").polygamma(n, x), out)


for _names, _dtypes in UFUNCS.items():
    for _name in _names.split():
        _writes(_name, _dtypes, _ufunc(getattr(cupy, _name)))
for _name in SPECIAL_UFUNCS:
    _writes(f"special.{_name}", "fd", _special(_name))
_kernels["where"] = ANY, _where
_kernels["special.psi_derivative"] = "fd", _polygamma
_writes("clip", FLOAT, lambda x, low, high, out: cupy.clip(x, low, high, out=out))

# Moving elements. `copyto` keeps the sign of zero, which `fill` does not.

_writes("copy", ANY, lambda x, out: cupy.copyto(out, x, casting="unsafe"))
_writes("fill", ANY, lambda out, value: cupy.copyto(out, value))
_writes("take", ANY, lambda rows, index, out: cupy.take(rows, index, axis=0, out=out))
_writes("put", ANY, lambda values, index, out: out.__setitem__(index, values))
_writes("put_add", "iIlLqQfd", lambda values, index, out: cupy.add.at(out, index, values))
_kernels["arange"] = "lq", lambda out: cupy.arange(out.size, dtype=out.dtype).data
_kernels["pcg64"] = "?d", pcg64
_returns("tril", ANY, cupy.tril)
_returns("triu", ANY, cupy.triu)

# Along axes


def _reduction(function: Any) -> Callable[..., Any]:
    return lambda x, out, axes, **options: function(x, axes, out=out, keepdims=True, **options)


def _position(function: Any) -> Callable[..., Any]:
    def position(x: Any, *, axis: int) -> Any:
        found = function(x, axis)
        if x.dtype.char not in FLOAT:
            return found
        holes = cupy.isnan(x)  # CuPy may report any of several NaNs, and NumPy the first
        return cupy.where(holes.any(axis), holes.argmax(axis), found)

    return position


_writes("reduce_sum", "lLqQ" + FLOAT + COMPLEX, _reduction(cupy.sum))
_writes("reduce_prod", "lLqQ" + FLOAT + COMPLEX, _reduction(cupy.prod))
_writes("reduce_max", BOOL + REAL, _reduction(cupy.max))
_writes("reduce_min", BOOL + REAL, _reduction(cupy.min))
for _name, _dtypes in {"any": BOOL, "all": BOOL, "mean": "fd", "var": "fd", "std": "fd"}.items():
    _writes(_name, _dtypes, _reduction(getattr(cupy, _name)))
_returns("count_nonzero", BOOL + REAL, lambda x, axes: cupy.count_nonzero(x, axes))
_returns("scan_sum", "lLqQ" + LAPACK, cupy.cumsum)
_returns("scan_prod", "lLqQ" + LAPACK, cupy.cumprod)
_returns("argmax", BOOL + REAL, _position(cupy.argmax))
_returns("argmin", BOOL + REAL, _position(cupy.argmin))
_returns("sort", SORTABLE, cupy.sort)
_returns("argsort", SORTABLE, cupy.argsort)
_returns("searchsorted", INTEGER + "efd", cupy.searchsorted)
_returns("flatnonzero", BOOL, cupy.flatnonzero)


def _inverse_real_dft(x: Any, *, n: int, axis: int, norm: str) -> Any:
    # NumPy ignores the imaginary parts that a real signal cannot have. cuFFT needs them to be zero.
    x = x.copy()
    for frequency in (0, n // 2) if n % 2 == 0 else (0,):
        x.imag[(*[slice(None)] * axis, slice(frequency, frequency + 1))] = 0
    return cupy.fft.irfft(x, n, axis, norm)


_returns("dft", COMPLEX, cupy.fft.fft)
_returns("inverse_dft", COMPLEX, cupy.fft.ifft)
_returns("real_dft", "fd", cupy.fft.rfft)
_returns("inverse_real_dft", COMPLEX, _inverse_real_dft)

# Matrices. A singular or indefinite one gives values that are not finite, which the core notices.


def _each(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that takes a single matrix."""

    def on_a_stack(*stacks: Any, **parameters: Any) -> Any:
        if stacks[0].ndim == 2:
            return function(*stacks, **parameters)
        return cupy.stack([function(*one, **parameters) for one in zip(*stacks, strict=True)])

    return on_a_stack


def _triangular_solve(a: Any, b: Any, *, lower: bool) -> Any:
    return _scipy("linalg").solve_triangular(a, b, lower=lower)


_kernels["matmul"] = NUMBER, products.matmul
_kernels["widening_matmul"] = HALF, products.matmul
_returns("matrix_solve", LAPACK, cupy.linalg.solve)
_returns("triangular_solve", LAPACK, _triangular_solve)
_returns("matrix_inverse", LAPACK, cupy.linalg.inv)
_returns("determinant", LAPACK, cupy.linalg.det)
_returns("log_determinant", LAPACK, cupy.linalg.slogdet)
_returns("lower_cholesky", LAPACK, cupy.linalg.cholesky)
_returns("qr_factors", LAPACK, cupy.linalg.qr)
_returns("svd_factors", LAPACK, lambda a, full: cupy.linalg.svd(a, full_matrices=full))
_returns("linalg.svdvals", LAPACK, lambda a: cupy.linalg.svd(a, compute_uv=False))
_returns("hermitian_eigen", LAPACK, cupy.linalg.eigh)
_returns("linalg.eigvalsh", LAPACK, cupy.linalg.eigvalsh)
if hasattr(cupy.linalg, "eig"):
    _returns("eigen", LAPACK, cupy.linalg.eig)
_returns("matrix_exponential", LAPACK, _each(lambda a: _scipy("linalg").expm(a)))
