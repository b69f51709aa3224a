"""Routes from SciPy's functions to the rows that have their rules. Its ufuncs dispatch unaided."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy

import arrayx as ax
from arrayx_signatures import lazy
from arrayx_signatures.core._native import arrays_in, is_cheap_to_read
from arrayx_signatures.core.nested import Arguments, Keywords
from arrayx_signatures.core.refusals import public_name, refused_by
from arrayx_signatures.core.rewriting.routes import Call, Route

from . import VALUES, declare, without_derivatives

_linalg = lazy.Module("scipy.linalg")
_signature = functools.cache(inspect.signature)
_HINTS = ("overwrite_", "check_finite", "workers", "plan", "lwork")
"""How the names of the options begin that choose only how the result is computed."""


class _NoRule(Exception):
    """Raised by a twin, with the option that it has no rule for."""


def _route(twin: Callable[..., Any]) -> Route:
    """`twin` takes SciPy's first argument by position, and those options that it knows by name."""
    known = inspect.signature(twin).parameters

    def call(function: Any, args: Arguments, kwargs: Keywords) -> Any:
        signature = _signature(function)
        given = signature.bind(*args, **kwargs).arguments
        if "check_finite" in signature.parameters:
            _check_finite(given)
        first = given.pop(next(iter(signature.parameters)))
        given.update(given.pop("kwargs", {}))
        defaults = {name: each.default for name, each in signature.parameters.items()}
        options = {
            name: value
            for name, value in given.items()
            if not name.startswith(_HINTS) and value is not defaults.get(name)
        }
        for name in {"s", "axes"} & options.keys():  # SciPy takes one integer for a sequence
            options[name] = numpy.ravel(options[name]).tolist()
        try:
            for name in options.keys() - known.keys():
                raise _NoRule(name)
            return twin(first, **options)
        except _NoRule as option:
            raise refused_by(f"{public_name(function)} with {option}") from None

    def redirect(function: Any, args: Arguments, kwargs: Keywords) -> Call:
        return call, (function, args, kwargs), {}

    return Route(redirect)


def _check_finite(given: Keywords) -> None:
    for array in arrays_in(given.values()) if given.get("check_finite", True) else ():
        if is_cheap_to_read(array) and not ax.isfinite(array).all():
            raise ValueError("array must not contain infs or NaNs")


def _mirrored(a: Any, lower: bool, conjugates: bool = True) -> Any:
    """The matrix that one triangle stands for."""
    half = ax.tril(a, -1) if lower else ax.triu(a, 1)
    diagonal = ax.tril(ax.triu(a.real if conjugates else a))
    return half + diagonal + (half.conj() if conjugates else half).mT


def _as_assumed(a: Any, structure: str | None, lower: bool) -> Any:
    a = ax.atleast_2d(a)
    match structure:
        case None | "gen" | "general" | "banded":
            return a
        case "sym" | "symmetric":
            return _mirrored(a, lower, conjugates=False)
        case "her" | "hermitian" | "pos" | "positive definite":
            a = _mirrored(a, lower)
            if structure.startswith("pos"):
                ax.linalg.cholesky(without_derivatives(a))  # for its error
            return a
        case "diagonal" | "tridiagonal":
            width = int(structure == "tridiagonal")
            return ax.triu(ax.tril(a, width), -width)
        case "lower triangular" | "upper triangular":
            return ax.tril(a) if structure == "lower triangular" else ax.triu(a)
    raise ValueError(f"{structure} is not a recognized matrix structure")


def solve(
    a: Any, b: Any, lower: bool = False, assume_a: str | None = None, transposed: bool = False
) -> Any:
    a = _as_assumed(a, assume_a, lower)
    return ax.linalg.solve(a.mT if transposed else a, ax.atleast_1d(b))


def inv(a: Any, assume_a: str | None = None, lower: bool = False) -> Any:
    return ax.linalg.inv(_as_assumed(a, assume_a, lower))


def cholesky(a: Any, lower: bool = False) -> Any:
    return ax.linalg.cholesky(ax.atleast_2d(a), upper=not lower)


def cho_factor(a: Any, lower: bool = False) -> tuple[Any, bool]:
    return cholesky(a, lower), lower


def eigh(
    a: Any,
    b: Any = None,
    lower: bool = True,
    eigvals_only: bool = False,
    subset_by_index: tuple[int, int] | None = None,
    driver: str | None = None,
) -> Any:
    reduced = _mirrored(ax.asarray(a), lower)
    if b is not None:
        factor = ax.linalg.cholesky(_mirrored(ax.asarray(b), lower))
        half = ax.linalg.solve_triangular(factor, reduced, lower=True)
        reduced = ax.linalg.solve_triangular(factor, half.conj().mT, lower=True)
    first, last = (0, reduced.shape[-1] - 1) if subset_by_index is None else subset_by_index
    if not 0 <= first <= last < reduced.shape[-1]:
        raise ValueError(f"eigh: subset_by_index={subset_by_index} is out of range")
    if eigvals_only:
        return ax.linalg.eigvalsh(reduced)[..., first : last + 1]
    values, vectors = ax.linalg.eigh(reduced)
    plain = without_derivatives((a, b))
    scipys = _linalg.eigh(*plain, lower=lower, subset_by_index=subset_by_index, driver=driver)[1]
    if b is not None:
        scipys = without_derivatives(factor).conj().mT @ scipys
    # SciPy's driver may choose other signs than NumPy's, or another basis for a repeated value.
    turn = without_derivatives(vectors).conj().mT @ scipys
    vectors = vectors @ ax.where(abs(turn) < numpy.finfo(turn.dtype).eps ** 0.75, 0, turn)
    if b is not None:
        vectors = ax.linalg.solve_triangular(factor, vectors, "C", lower=True)
    return values[..., first : last + 1], vectors


def eigvalsh(
    a: Any, b: Any = None, lower: bool = True, subset_by_index: Any = None, driver: Any = None
) -> Any:
    return eigh(a, b, lower, True, subset_by_index)


def _as_complex(values: Any) -> Any:
    return values.astype(numpy.result_type(values.dtype, numpy.complex64))


def eig(a: Any, right: bool = True) -> Any:
    values, vectors = ax.linalg.eig(a)
    if ax.isrealobj(a) and not values.imag.any():
        vectors = vectors.real
    return (_as_complex(values), vectors) if right else _as_complex(values)


def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, lapack_driver: str = "gesdd"
) -> Any:
    if compute_uv and lapack_driver != "gesdd":  # its vectors have other signs
        raise _NoRule(f"lapack_driver={lapack_driver!r}")
    return ax.linalg.svd(a, full_matrices, compute_uv)


def qr(a: Any, mode: str = "full") -> Any:
    if mode not in ("full", "economic", "r"):
        raise _NoRule(f"mode={mode!r}")
    q, r = ax.linalg.qr(a, "reduced" if mode == "economic" else "complete")
    return (r,) if mode == "r" else (q, r)


def pinv(a: Any, atol: float | None = None, rtol: float | None = None) -> Any:
    if atol:
        raise _NoRule("atol")
    return ax.linalg.pinv(a, rtol=rtol)


def lstsq(a: Any, b: Any, cond: float | None = None) -> tuple[Any, ...]:
    x, residuals, rank, singular = ax.linalg.lstsq(a, b, -1 if cond is None else cond)
    is_vector = ax.ndim(b) == 1 and residuals.size == 1
    return x, residuals[0] if is_vector else residuals, rank, singular


def det(a: Any) -> Any:
    result = ax.linalg.det(a)
    return result.astype(numpy.result_type(result.dtype, float))


def expm(a: Any) -> Any:
    return ax.linalg.expm(ax.atleast_2d(a))


def norm(a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    a = ax.asarray(a)
    if a.ndim != 1 or ord not in (None, 2) or axis is not None or keepdims or not a.size:
        return ax.linalg.norm(a, ord, axis, keepdims)
    # BLAS scales a vector, so that its squares stay in range. A power of two changes no bits.
    largest = abs(without_derivatives(a)).max()
    scale = ax.ldexp(ax.ones_like(largest), ax.frexp(largest)[1] - 1)
    return scale * ax.linalg.norm(a / scale)


def cdist(a: Any, XB: Any, metric: Any = "euclidean", p: float = 2.0) -> Any:
    a, b = ax.asarray(a, float), ax.asarray(XB, float)
    if not a.ndim == b.ndim == 2 or a.shape[1] != b.shape[1]:
        raise ValueError(f"cdist needs matrices with as many columns, not {a.shape} and {b.shape}")
    if metric == "sqeuclidean":
        return ax.sum((a[:, None] - b) ** 2, -1)
    powers = {"euclidean": 2.0, "cityblock": 1.0, "chebyshev": numpy.inf, "minkowski": p}
    if metric not in powers:
        raise _NoRule(f"metric={metric!r}")
    return ax.cdist(a, b, powers[metric])


def _declare_rows(module: str, namespace: Callable[[], Any], names: str) -> None:
    """For rows that take SciPy's own arguments. They load when they are first needed."""
    declare(module, names, lambda function: _route(getattr(namespace(), function.__name__)))


_FACTORS = (cholesky, cho_factor, eigh, eigvalsh, eig, svd, qr)
for _twin in (*_FACTORS, solve, inv, pinv, lstsq, det, expm, norm):
    declare("scipy.linalg", _twin.__name__, _route(_twin))
declare("scipy.linalg", "eigvals", _route(lambda a: _as_complex(ax.linalg.eigvals(a))))
declare("scipy.spatial.distance", "cdist", _route(cdist))

_FOURIER = "fft ifft fft2 ifft2 fftn ifftn"
_declare_rows("scipy.linalg", lambda: ax.linalg, "cho_solve solve_triangular svdvals")
_declare_rows("scipy.special", lambda: ax.special, "logsumexp softmax log_softmax")
_declare_rows("scipy.special", lambda: ax.special, "polygamma multigammaln")
_declare_rows("scipy.special", lambda: ax, "sinc")
_declare_rows("scipy.fftpack", lambda: ax.fft, _FOURIER)
_declare_rows("scipy.fft", lambda: ax.fft, f"{_FOURIER} rfft irfft rfft2 irfft2 rfftn irfftn")
_declare_rows("scipy.fft", lambda: ax.fft, "hfft ihfft hfft2 ihfft2 hfftn ihfftn")
_declare_rows("scipy.fft", lambda: ax.fft, "dct idct dctn idctn fftshift ifftshift")
_declare_rows("scipy.integrate", lambda: ax, "trapezoid")
declare("scipy.io", "matlab.savemat wavfile.write", VALUES)
