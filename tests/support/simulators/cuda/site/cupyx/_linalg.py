"""`cupyx.scipy.linalg`."""

import numpy
import scipy.linalg
from cupy._api import public
from cupy._array import launched, local
from cupy._casts import cast
from cupy._devices import wait

_MODULE = "cupyx.scipy.linalg"


@public(_MODULE)
def solve_triangular(
    a, b, trans=0, lower=False, unit_diagonal=False, overwrite_b=False, check_finite=False
):
    x, y = local(a), local(b)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError("expected one square matrix or a batch of square matrices")
    if y.shape[: x.ndim - 1] != x.shape[:-1] or y.ndim > x.ndim:
        raise ValueError("incompatible dimensions: batches are not broadcast")
    if 0 in x.shape[:-2]:
        raise ValueError("an empty batch is mistaken for a single matrix")
    if check_finite:
        wait()
        if not (numpy.isfinite(x).all() and numpy.isfinite(y).all()):
            raise ValueError("array must not contain infs or NaNs")
    # Only `a` decides the dtype, so `b` can lose precision or its imaginary part.
    dtype = numpy.promote_types(x.dtype, "f")
    x, result = cast(x, dtype), cast(y, dtype, warn=True).copy()
    columns = result if y.ndim == x.ndim else result[..., None]
    # BLAS, not LAPACK: a zero on the diagonal gives infinities and no error.
    trsm = scipy.linalg.get_blas_funcs("trsm", dtype=dtype)
    options = {"trans_a": {"N": 0, "T": 1, "C": 2}.get(trans, trans), "diag": unit_diagonal}
    for i in numpy.ndindex(x.shape[:-2]) if result.size else ():
        columns[i] = trsm(1, x[i], columns[i], lower=lower, **options)
    return launched(result, "F" if x.ndim == 2 else "C")


@public(_MODULE)
def expm(a):
    x = local(a)
    if not x.size:
        return launched(numpy.zeros((0, 0), x.dtype))
    if x.ndim != 2 or x.shape[0] != x.shape[1]:
        raise ValueError("expm takes one square matrix")
    if x.dtype.char == "e":
        raise TypeError("float16 is unsupported in linalg")
    wait()  # for the norm
    wait()  # for the mean of the diagonal
    if not numpy.isfinite(x).all():
        return launched(numpy.full_like(x, numpy.nan))
    return launched(scipy.linalg.expm(x if x.dtype.kind in "fc" else x.astype("d")))
