"""`cupy.linalg`. A failure gives finite nonsense, unless `cupyx.errstate` asks for a check."""

import contextlib
import threading

import numpy
from cupy_control import settings
from numpy.linalg import LinAlgError

from cupy._api import offer, public
from cupy._array import launched, local, ndarray
from cupy._devices import wait

offer("cupy.linalg", "LinAlgError", LinAlgError)
_public = public("cupy.linalg")


class _Thread(threading.local):
    linalg = "ignore"


_thread = _Thread()


@public("cupyx")
@contextlib.contextmanager
def errstate(*, divide=None, over=None, under=None, invalid=None, linalg=None):
    if {divide, over, under, invalid} != {None} or linalg not in (None, "ignore", "raise"):
        raise NotImplementedError
    outer, _thread.linalg = _thread.linalg, linalg or _thread.linalg
    try:
        yield
    finally:
        _thread.linalg = outer


def operands(*arrays, square=True):
    """The arrays in their common inexact dtype. The first is a matrix or a stack."""
    if not all(isinstance(a, ndarray) for a in arrays):
        raise LinAlgError("cupy.linalg only supports cupy.ndarray")
    values = [local(a) for a in arrays]
    shape = values[0].shape
    if len(shape) < 2 or (square and shape[-1] != shape[-2]):
        raise LinAlgError(f"an array of shape {shape} is not a stack of suitable matrices")
    if any(x.dtype.char == "e" for x in values):
        raise TypeError("float16 is unsupported in linalg")
    dtype = numpy.result_type(*(x.dtype if x.dtype.kind in "fc" else "d" for x in values))
    return [x.astype(dtype, copy=False) for x in values]


def _solved(function, a, *others, finite=False):
    """The results of `function` as a list, with ones for each matrix on which it fails."""

    def attempt(matrices, *rest):
        if finite and not numpy.isfinite(matrices).all():
            raise LinAlgError
        results = function(matrices, *rest)
        return list(results) if isinstance(results, tuple) else [results]

    failed = numpy.zeros(a.shape[:-2], bool)
    try:
        results = attempt(a, *others)
    except LinAlgError:
        a = a.copy()
        for i in numpy.ndindex(failed.shape):
            try:
                attempt(a[i], *(x[i] for x in others))
            except LinAlgError:
                failed[i], a[i] = True, numpy.eye(*a.shape[-2:])
        results = attempt(a, *others)
        for result in results:
            result[failed] = 1
    if _thread.linalg == "raise" and a.size:
        wait()
        if failed.any():
            raise LinAlgError("Error reported by cuSOLVER: devInfo is not 0.")
    return results


def _by_columns(x):
    """A single matrix comes back from cuSOLVER in Fortran order."""
    return launched(x, "F" if x.ndim == 2 else "C")


@_public
def cholesky(a):
    return launched(numpy.tril(*_solved(numpy.linalg.cholesky, *operands(a))))


@_public
def inv(a):
    return launched(*_solved(numpy.linalg.inv, *operands(a)))


@_public
def solve(a, b):
    x, y = operands(a, b)
    vector = y.ndim == 1
    if y.shape != x.shape[-1:] if vector else y.shape[:-1] != x.shape[:-1]:
        raise ValueError("b must have shape (M,), or (..., M, K) with exactly the batch of a")
    if vector:
        y = numpy.broadcast_to(y, x.shape[:-1])[..., None]
    (result,) = _solved(numpy.linalg.solve, x, y)
    return _by_columns(result[..., 0] if vector else result)


@_public
def qr(a, mode="reduced"):
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"Unrecognized mode {mode!r}")
    results = _solved(lambda x: numpy.linalg.qr(x, mode), *operands(a, square=False))
    return _by_columns(*results) if mode == "r" else tuple(map(_by_columns, results))


def _svd(x, full_matrices, compute_uv=True):
    return _solved(lambda m: numpy.linalg.svd(m, full_matrices, compute_uv), x, finite=True)


@_public
def svd(a, full_matrices=True, compute_uv=True):
    results = _svd(*operands(a, square=False), full_matrices, compute_uv)
    return tuple(map(_by_columns, results)) if compute_uv else launched(*results)


def _hermitian(function, a, triangle):
    if isinstance(a, ndarray) and a._a.dtype.char == "e" and a._a.size:
        results = _hermitian(function, a.astype("f"), triangle)
        return [result.astype("e") for result in results]
    return _solved(lambda x: function(x, triangle), *operands(a))


@_public
def eigh(a, UPLO="L"):
    w, v = _hermitian(numpy.linalg.eigh, a, UPLO)
    return launched(w), _by_columns(v)


@_public
def eigvalsh(a, UPLO="L"):
    return launched(*_hermitian(numpy.linalg.eigvalsh, a, UPLO))


def _general(function, a):
    # Always complex, where NumPy gives real results when it can; but not for empty input.
    (x,) = operands(a)
    if x.size and settings["cusolver"] < 11700:
        raise RuntimeError("geev is not available")
    dtype = x.dtype.char.upper() if x.size else x.dtype
    return tuple(launched(r.astype(dtype)) for r in _solved(function, x, finite=True))


@_public
def eig(a):
    return _general(numpy.linalg.eig, a)


@_public
def eigvals(a):
    return _general(numpy.linalg.eigvals, a)[0]


@_public
def slogdet(a):
    return tuple(map(launched, numpy.linalg.slogdet(*operands(a))))


@_public
def det(a):
    sign, logarithm = numpy.linalg.slogdet(*operands(a))
    return launched(sign * numpy.exp(logarithm))


def _pseudoinverse(x, rcond):
    u, s, vh = _svd(x, False)
    small = s <= numpy.asarray(rcond)[..., None] * s.max(-1, keepdims=True, initial=0)
    wait()  # small singular values are cleared through a mask
    return vh.mT.conj() @ (numpy.where(small, 0, 1 / s)[..., None] * u.mT.conj()), s, small


@_public
def pinv(a, rcond=1e-15):
    (x,) = operands(a, square=False)
    if not x.size:
        return launched(a._a.mT if 0 in x.shape[-2:] else x.mT)
    return launched(_pseudoinverse(x, rcond if numpy.isscalar(rcond) else local(rcond))[0])


@_public
def lstsq(a, b, rcond=None):
    (x,), y = operands(a, square=False), local(b)
    if x.ndim != 2 or y.ndim > 2 or len(x) != len(y):
        raise LinAlgError("Incompatible dimensions")
    eps = numpy.finfo(x.dtype).eps
    rcond = eps * max(x.shape) if rcond is None else rcond if 0 < rcond < 1 else eps
    inverse, s, small = _pseudoinverse(x, rcond)
    solution, rank = inverse @ y, numpy.int32(s.size - small.sum())
    residuals = numpy.empty(0, s.dtype)
    if x.shape[0] > x.shape[1]:
        wait()
        if rank == x.shape[1]:
            residuals = numpy.atleast_1d((abs(y - x @ solution) ** 2).sum(0))
    return tuple(map(launched, (solution, residuals, rank, s)))
