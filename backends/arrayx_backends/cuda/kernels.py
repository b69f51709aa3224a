"""Which CuPy function serves each kernel, and for which dtypes.

A function is left out where its answers are not NumPy's, and the core's formula runs in its place:
float `//` and `%`, which CuPy computes from floor(x / y); integer `fmod`, which goes through
double; complex division, powers and ordering; and those that mistreat infinities or subnormals.
`mean`, `var` and `std` are generated kernels, as CuPy's take up to five launches.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

import cupy
import cupyx
import numpy

from arrayx_signatures.core.backend import Kernel

from . import products
from .draws import pcg64

# CuPy's bfloat16 needs a NumPy that can promote it, and does not compile with an older CUDA.
_NUMPY = numpy.lib.NumpyVersion(numpy.__version__)
BFLOAT16 = "E" if _NUMPY >= "2.1.2" and cupy.cuda.nvrtc.getVersion() >= (12, 2) else ""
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
        if (result := function(*inputs, **parameters)) is NotImplemented:
            return result
        return tuple(map(_memory, result, out)) if type(out) is tuple else _memory(result, out)

    _allocates(name, dtypes, kernel)


def _allocates(name: str, dtypes: str, kernel: Kernel) -> None:
    """Declare a kernel that reads only the shape and dtype of `out`, and returns new memory."""
    vars(kernel)["allocates"] = True
    _kernels[name] = dtypes, kernel


def _memory(result: Any, out: Any) -> Any:
    return result.astype(out.dtype, order="C", copy=False).data


# Elementwise


def _apply(function: Any, *inputs: Any, out: Any) -> None:
    # Outputs go by position. `dtype=` is never passed, as it makes CuPy cast inputs unchecked.
    if type(out) is tuple:
        function(*inputs, *out)
    else:  # CuPy copies an input that overlaps `out`, unless they are one object
        start = out.data.ptr
        function(*[out if _starts_at(x, start) else x for x in inputs], out)


def _starts_at(operand: Any, address: int) -> bool:
    return type(operand) is cupy.ndarray and operand.data.ptr == address


def _special(name: str, *inputs: Any, out: Any) -> None:
    _apply(getattr(_scipy("special"), name), *inputs, out=out)


def _as_array(operand: Any, like: Any) -> Any:
    """For a function that is not a ufunc, and so takes no scalar."""
    if isinstance(operand, numpy.generic):
        value, operand = operand, cupy.empty((), operand.dtype)
        cupy.copyto(operand, value)
    return cupy.broadcast_to(operand, like.shape)


def _where(condition: Any, x: Any, y: Any, *, out: Any) -> Any:
    if out.dtype.char == "E":  # it has no loop, and would be widened
        x, y = x.view(numpy.uint16), y.view(numpy.uint16)
    return cupy.ascontiguousarray(cupy.where(_as_array(condition, out), x, y)).data


def _polygamma(n: Any, x: Any, *, out: Any) -> Any:
    n, x = (_as_array(part, out).astype(float) for part in (n, x))
    return _memory(_scipy("special").polygamma(n, x), out)


for _names, _dtypes in UFUNCS.items():
    for _name in _names.split():
        _kernels[_name] = _dtypes, functools.partial(_apply, getattr(cupy, _name))
for _name in SPECIAL_UFUNCS:
    _kernels[f"special.{_name}"] = "fd", functools.partial(_special, _name)
_allocates("where", ANY, _where)
_allocates("special.psi_derivative", "fd", _polygamma)
_writes("clip", FLOAT, lambda x, low, high, out: cupy.clip(x, low, high, out=out))

# Moving elements. `copyto` keeps the sign of zero, which `fill` does not.

_writes("copy", ANY, lambda x, out: cupy.copyto(out, x, casting="unsafe"))
_writes("fill", ANY, lambda out, value: cupy.copyto(out, value))
_writes("take", ANY, lambda rows, index, out: cupy.take(rows, index, axis=0, out=out))
_writes("put", ANY, lambda values, index, out: out.__setitem__(index, values))
_writes("put_add", "iIlLqQfd", lambda values, index, out: cupy.add.at(out, index, values))
_allocates("arange", "lq", lambda out: cupy.arange(*out.shape, dtype=out.dtype).data)
_kernels["pcg64"] = "?d", pcg64
_returns("tril", ANY, cupy.tril)
_returns("triu", ANY, cupy.triu)

# Along axes


def _reduction(function: Any) -> Callable[..., Any]:
    # With `out`, CUB's result takes a launch to copy, and `min` raises a TypeError.
    return lambda x, axes: function(x, axes, keepdims=True)


def _total(function: Any) -> Kernel:
    def total(x: Any, *, out: Any, axes: tuple[int, ...]) -> Any:
        if x.dtype != numpy.float16:
            return _memory(function(x, axes, keepdims=True), out)
        result = cupy.empty(out.shape, x.dtype)  # CUB would keep the running total in float16
        return function(x, axes, numpy.float32, result, keepdims=True).data

    return total


def _position(function: Any) -> Callable[..., Any]:
    def position(x: Any, *, axis: int) -> Any:
        found = function(x, axis)
        if x.dtype.char not in FLOAT:
            return found
        holes = cupy.isnan(x)  # CuPy may report any of several NaNs, and NumPy the first
        return cupy.where(holes.any(axis), holes.argmax(axis), found)

    return position


_allocates("reduce_sum", "lLqQ" + FLOAT + COMPLEX, _total(cupy.sum))
_allocates("reduce_prod", "lLqQ" + FLOAT + COMPLEX, _total(cupy.prod))
_returns("reduce_max", BOOL + REAL, _reduction(cupy.max))
_returns("reduce_min", BOOL + REAL, _reduction(cupy.min))
_returns("any", BOOL, _reduction(cupy.any))
_returns("all", BOOL, _reduction(cupy.all))
_returns("count_nonzero", BOOL + REAL, lambda x, axes: cupy.count_nonzero(x, axes))
_returns("scan_sum", "lLqQ" + LAPACK, cupy.cumsum)
_returns("scan_prod", "lLqQ" + LAPACK, cupy.cumprod)
_returns("argmax", BOOL + REAL, _position(cupy.argmax))
_returns("argmin", BOOL + REAL, _position(cupy.argmin))
_returns("sort", SORTABLE, cupy.sort)
_returns("argsort", SORTABLE, cupy.argsort)
_returns("searchsorted", INTEGER + "efd", cupy.searchsorted)
_returns("flatnonzero", BOOL, cupy.flatnonzero)


def _real_dft(x: Any, **parameters: Any) -> Any:
    # cuFFT reads pairs. CuPy aligns a view by copying it, but cannot tell that a buffer is one.
    return cupy.fft.rfft(x.copy() if x.data.ptr % (2 * x.itemsize) else x, **parameters)


def _inverse_real_dft(x: Any, *, n: int, axis: int, norm: str) -> Any:
    # NumPy ignores the imaginary parts that a real signal cannot have. cuFFT needs them to be zero.
    x = x.copy()
    for frequency in (0, n // 2) if n % 2 == 0 else (0,):
        x.imag[(*[slice(None)] * axis, slice(frequency, frequency + 1))] = 0
    return cupy.fft.irfft(x, n, axis, norm)


_returns("dft", COMPLEX, cupy.fft.fft)
_returns("inverse_dft", COMPLEX, cupy.fft.ifft)
_returns("real_dft", "fd", _real_dft)
_returns("inverse_real_dft", COMPLEX, _inverse_real_dft)

# Matrices. CuPy reads cuSOLVER's status only on request, and a failed result may look sound.


def _solver(function: Callable[..., Any], message: str = "") -> Callable[..., Any]:
    """With no message a failure gives NaN, for which the core asks NumPy what is wrong."""

    def solve(*inputs: Any, **parameters: Any) -> Any:
        try:
            with cupyx.errstate(linalg="raise"):
                return function(*inputs, **parameters)
        except numpy.linalg.LinAlgError as error:
            if message:
                raise numpy.linalg.LinAlgError(f"{message} did not converge") from error
            return cupy.full(inputs[-1].shape, numpy.nan, inputs[-1].dtype)

    return solve


def _svd(a: Any, *, full: bool) -> Any:
    return cupy.linalg.svd(a, full_matrices=full)


def _eigen(a: Any) -> Any:
    try:
        return cupy.linalg.eig(a)
    except RuntimeError as error:
        if "geev is not available" not in str(error):
            raise
        return NotImplemented  # before cuSOLVER 11.7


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
_returns("matrix_solve", LAPACK, _solver(cupy.linalg.solve))
_returns("triangular_solve", LAPACK, _triangular_solve)
_returns("matrix_inverse", LAPACK, _solver(cupy.linalg.inv))
_returns("determinant", LAPACK, cupy.linalg.det)
_returns("log_determinant", LAPACK, cupy.linalg.slogdet)
_returns("lower_cholesky", LAPACK, _solver(cupy.linalg.cholesky))
_returns("qr_factors", LAPACK, cupy.linalg.qr)
_returns("svd_factors", LAPACK, _solver(_svd, "SVD"))
_returns("linalg.svdvals", LAPACK, _solver(lambda a: cupy.linalg.svd(a, compute_uv=False), "SVD"))
_returns("hermitian_eigen", LAPACK, _solver(cupy.linalg.eigh, "Eigenvalues"))
_returns("linalg.eigvalsh", LAPACK, _solver(cupy.linalg.eigvalsh, "Eigenvalues"))
_returns("eigen", LAPACK, _solver(_eigen, "Eigenvalues"))
_returns("matrix_exponential", LAPACK, _each(lambda a: _scipy("linalg").expm(a)))
