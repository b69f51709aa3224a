"""The primitives behind the composites, each in the one form that kernels and rules see.

Operands come by position and parameters by keyword. Axes are non-negative. `gives` names the rule
for the shape and dtype of the result.
"""

from __future__ import annotations

from typing import Any

from ..core.hints import Array, ArrayLike, Out, Result
from ..core.rows import Family, Namespace
from . import _results

rows = Namespace("", None, labels={"public": False})
prims = Namespace("prims.", None, labels={"public": False})
"""For those whose name a public composite has."""

# Elementwise


@rows.elementwise()
def scale(x1: ArrayLike, x2: ArrayLike, /, out: Out = None) -> Result:
    """x1 * x2, but zero if either is, even against an infinity or a NaN."""


@rows.composite(fuses=True)
def rounded_scale(x1: Array, x2: Array, /) -> Any:
    """`scale` of two arrays of one dtype, in that dtype even if it is a half."""
    return scale(x1, x2).astype(x1.dtype, copy=False)


@rows.elementwise()
def unscale(x1: ArrayLike, x2: ArrayLike, /, out: Out = None) -> Result:
    """x1 / x2, but zero if `x1` is."""


@rows.elementwise()
def share(x1: ArrayLike, x2: ArrayLike, /, out: Out = None) -> Result:
    """The part that `x1` has in the maximum of the two: 1, 0, or a half at a tie."""


@rows.elementwise()
def low_share(x1: ArrayLike, x2: ArrayLike, /, out: Out = None) -> Result:
    """The same for the minimum. A NaN wins both, so swapping the operands would not do."""


@rows.elementwise()
def tanh_slope(x1: ArrayLike, x2: ArrayLike, /, out: Out = None) -> Result:
    """`x1` times the slope of tanh at log(x2), in one pass over memory. It is zero if `x1` is."""


@prims.primitive(Family.ELEMENTWISE, gives=_results.where)
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x` where `condition` holds, else `y`."""


@prims.primitive(Family.ELEMENTWISE, gives=_results.rounded)
def round(a: ArrayLike, /, *, decimals: int) -> Result:
    """The values rounded to some decimals."""


@rows.primitive(Family.COPY, gives=_results.like_operand, fuses=True)
def snapshot(a: ArrayLike, /) -> Result:
    """A copy that no derivative flows through."""


@rows.primitive(Family.COPY, gives=_results.like_operand)
def transfer(a: ArrayLike, /, *, device_name: str) -> Array:
    """A copy on another device."""


# Reductions and scans


@rows.primitive(Family.REDUCTION, gives=_results.total)
def reduce_sum(a: ArrayLike, /, *, axes: tuple[int, ...], keepdims: bool) -> Result:
    """The sum over some axes."""


@rows.primitive(Family.REDUCTION, gives=_results.total)
def reduce_prod(a: ArrayLike, /, *, axes: tuple[int, ...], keepdims: bool) -> Result:
    """The product over some axes."""


@rows.primitive(Family.REDUCTION, gives=_results.extreme)
def reduce_max(a: ArrayLike, /, *, axes: tuple[int, ...], keepdims: bool) -> Result:
    """The maximum over some axes."""


@rows.primitive(Family.REDUCTION, gives=_results.extreme)
def reduce_min(a: ArrayLike, /, *, axes: tuple[int, ...], keepdims: bool) -> Result:
    """The minimum over some axes."""


@rows.primitive(Family.ALONG_AXIS, gives=_results.running)
def scan_sum(a: ArrayLike, /, *, axis: int) -> Array:
    """Running sums."""


@rows.primitive(Family.ALONG_AXIS, gives=_results.running)
def scan_prod(a: ArrayLike, /, *, axis: int) -> Array:
    """Running products."""


@prims.primitive(Family.ALONG_AXIS, gives=_results.position, fuses=True)
def argmax(a: ArrayLike, /, *, axis: int, keepdims: bool) -> Result:
    """The index of the first largest element."""


@prims.primitive(Family.ALONG_AXIS, gives=_results.position, fuses=True)
def argmin(a: ArrayLike, /, *, axis: int, keepdims: bool) -> Result:
    """The index of the first smallest element."""


@prims.primitive(Family.ALONG_AXIS, gives=_results.order)
def argsort(a: ArrayLike, /, *, axis: int, kind: str | None, stable: bool | None) -> Array:
    """The indices that sort."""


@prims.primitive(Family.ALONG_AXIS, gives=_results.order)
def argpartition(a: ArrayLike, /, *, axis: int, kth: Any) -> Array:
    """The indices that arrange the elements as `partition` does."""


@prims.primitive(Family.OTHER, gives=_results.correlation)
def correlate(a: ArrayLike, v: ArrayLike, /, *, mode: str) -> Array:
    """The sum of the products of the vector `v` with each stretch of the longer vector `a`.

    Where `mode` lets `v` hang over an end, those terms are left out. Zeros would spread a NaN.
    """


# Products


@rows.primitive(Family.OTHER, gives=_results.cast_product)
def cast_product(x1: ArrayLike, x2: ArrayLike, /, *, dtype: Any) -> Result:
    """`matmul`, rounded once to `dtype`. Halves are summed in float32. See `helpers.matmul_as`."""


# Indexing


@rows.primitive(Family.OTHER, gives=_results.gathered, fuses=True)
def gather(a: ArrayLike, /, *indices: ArrayLike) -> Result:
    """`a[indices]`, for integer arrays that index the leading axes."""


@rows.primitive(gives=_results.nothing, writes="target")
def store(target: Array, value: ArrayLike, /, *indices: ArrayLike, mode: int) -> None:
    """Assign or add to `target`, or to `target[indices]`. Every special write ends here."""


# Fourier transforms


@rows.primitive(Family.ALONG_AXIS, gives=_results.spectrum)
def dft(a: ArrayLike, /, *, axis: int, norm: str) -> Array:
    """The discrete Fourier transform."""


@rows.primitive(Family.ALONG_AXIS, gives=_results.spectrum)
def inverse_dft(a: ArrayLike, /, *, axis: int, norm: str) -> Array:
    """The inverse of `dft`."""


@rows.primitive(Family.ALONG_AXIS, gives=_results.half_spectrum)
def real_dft(a: ArrayLike, /, *, axis: int, norm: str) -> Array:
    """The non-negative frequencies of the transform of real input."""


@rows.primitive(Family.ALONG_AXIS, gives=_results.real_signal)
def inverse_real_dft(a: ArrayLike, /, *, n: int, axis: int, norm: str) -> Array:
    """The `n` real samples that have these n // 2 + 1 frequencies."""


# Stacks of matrices


@rows.primitive(Family.MATRIX, gives=_results.solution)
def matrix_solve(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The matrix `x` for which `a @ x` is the matrix `b`."""


@rows.primitive(Family.MATRIX, gives=_results.substitution)
def triangular_solve(a: ArrayLike, b: ArrayLike, /, *, lower: bool) -> Array:
    """Like `matrix_solve`, reading one triangle of `a`."""


@rows.primitive(Family.MATRIX, gives=_results.square)
def matrix_inverse(a: ArrayLike, /) -> Array:
    """The inverse."""


@rows.primitive(Family.MATRIX, gives=_results.determinant)
def determinant(a: ArrayLike, /) -> Result:
    """The determinant."""


@rows.primitive(Family.MATRIX, gives=_results.log_determinant)
def log_determinant(a: ArrayLike, /) -> tuple[Result, Result]:
    """The sign of the determinant, and the logarithm of its magnitude."""


@rows.primitive(Family.MATRIX, gives=_results.square)
def adjugate(a: ArrayLike, /) -> Array:
    """The determinant times the inverse, which exists at every rank."""


@rows.primitive(Family.MATRIX, gives=_results.square)
def lower_cholesky(a: ArrayLike, /) -> Array:
    """The lower triangular factor of a Hermitian matrix."""


@rows.primitive(Family.MATRIX, gives=_results.qr)
def qr_factors(a: ArrayLike, /, *, mode: str) -> tuple[Array, Array]:
    """Q and R."""


@rows.primitive(Family.MATRIX, gives=_results.svd)
def svd_factors(a: ArrayLike, /, *, full: bool) -> tuple[Array, Array, Array]:
    """U, the singular values and the conjugate transpose of V."""


@rows.primitive(Family.MATRIX, gives=_results.hermitian_eigen)
def hermitian_eigen(a: ArrayLike, /) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of a Hermitian matrix."""


@rows.primitive(Family.MATRIX, gives=_results.eigen)
def eigen(a: ArrayLike, /) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors, always complex."""


@rows.primitive(Family.MATRIX, gives=_results.pseudo_inverse)
def pseudo_inverse(a: ArrayLike, cutoff: ArrayLike, /) -> Array:
    """The pseudo-inverse. `cutoff` holds 1 x 1 matrices, relative to the largest singular value."""


@rows.primitive(Family.MATRIX, gives=_results.exponential)
def matrix_exponential(a: ArrayLike, /) -> Array:
    """The matrix exponential."""
