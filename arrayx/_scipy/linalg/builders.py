"""Special matrices. SciPy builds most of them from the numbers of the entries, which then index."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
import scipy.linalg

import arrayx as ax

from ..twins import twin
from .operands import as_arrays


def _arranged(build: Callable[..., Any], *values: Any) -> Any:
    """The result of a function that only puts the entries of its arguments among zeros."""
    arrays, labels, start = as_arrays(*values), [], 1
    for array in arrays:
        labels.append(numpy.arange(start, start + array.size).reshape(array.shape))
        start += array.size
    entries = ax.concatenate([numpy.zeros(1, bool), *(array.ravel() for array in arrays)])
    return entries[build(*labels)]


@twin("linalg.block_diag")
def block_diag(*blocks: Any) -> Any:
    return _arranged(scipy.linalg.block_diag, *blocks)


@twin("linalg.toeplitz")
def toeplitz(c: Any, r: Any = None) -> Any:
    return _arranged(scipy.linalg.toeplitz, c, ax.conj(c) if r is None else r)


@twin("linalg.hankel")
def hankel(c: Any, r: Any = None) -> Any:
    return _arranged(scipy.linalg.hankel, *([c] if r is None else [c, r]))


twin("linalg.circulant")(lambda c: _arranged(scipy.linalg.circulant, c))
twin("linalg.leslie")(lambda f, s: _arranged(scipy.linalg.leslie, f, s))
twin("linalg.diagsvd")(lambda s, M, N: _arranged(lambda s: scipy.linalg.diagsvd(s, M, N), s))
twin("linalg.kron")(lambda a, b: ax.kron(a, b))


@twin("linalg.convolution_matrix")
def convolution_matrix(a: Any, n: int, mode: str) -> Any:
    return _arranged(lambda a: scipy.linalg.convolution_matrix(a, n, mode), a)


def _companion(build: Callable[..., Any], a: Any) -> Any:
    """A matrix of zeros, ones, and the negated coefficients of the monic polynomial."""
    a = ax.atleast_1d(a)
    if (a[..., 0] == 0).any():
        raise ValueError(f"{build.__name__}: the first coefficient must not be zero")
    labels = build(numpy.r_[1.0, -numpy.arange(2, a.shape[-1] + 1)]).astype(int)
    first = a[..., :1]
    entries = ax.concatenate([ax.zeros_like(first), ax.ones_like(first), -a[..., 1:] / first], -1)
    return entries[..., labels]


twin("linalg.companion")(lambda a: _companion(scipy.linalg.companion, a))
twin("linalg.fiedler_companion")(lambda a: _companion(scipy.linalg.fiedler_companion, a))


@twin("linalg.fiedler")
def fiedler(a: Any) -> Any:
    a = ax.atleast_1d(a)
    return abs(a[..., :, None] - a[..., None, :])


@twin("linalg.khatri_rao")
def khatri_rao(a: Any, b: Any) -> Any:
    a, b = as_arrays(a, b)
    if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-1]:
        raise ValueError(f"khatri_rao: shapes {a.shape} and {b.shape} are incompatible")
    products = a[..., :, None, :] * b[..., None, :, :]
    return products.reshape(*products.shape[:-3], a.shape[-2] * b.shape[-2], a.shape[-1])
