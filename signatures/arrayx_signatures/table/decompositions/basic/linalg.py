"""Formulas for functions of finite matrices."""

from __future__ import annotations

import contextlib
import math
from typing import Any

import numpy

from ....core.decompositions import DoesNotApply, decomposes
from ....core.devices import CPU
from ....core.rows import ax

TAYLOR_TERMS = 16  # enough for float64 when the norm is below a half
MOST_COLUMNS = 256  # each costs a few launches, so a larger matrix is better sent to the host


@decomposes("adjugate", "fc")
def adjugate(a: Any) -> Any:
    """It serves the CPU too, so it uses NumPy's functions, which hand device arrays to rows."""
    determinants = numpy.linalg.det(a)[..., None, None]
    if numpy.all(numpy.abs(determinants) > numpy.finfo(a.dtype).tiny):
        with contextlib.suppress(numpy.linalg.LinAlgError):
            inverse = numpy.linalg.inv(a)
            # Their rounding errors cancel only if both come from one factorisation, as NumPy's do.
            if a.device == CPU or _has_accurate_determinant(a, inverse):
                return determinants * inverse
    if not numpy.isfinite(a).all():
        return determinants * numpy.linalg.inv(a)
    u, s, vh = numpy.linalg.svd(a)
    others = numpy.where(numpy.eye(s.shape[-1], dtype=bool), 1, s[..., None, :]).prod(-1)
    phase = (numpy.linalg.det(u) * numpy.linalg.det(vh))[..., None, None]
    return phase * (vh.conj().mT * others[..., None, :]) @ u.conj().mT


def _has_accurate_determinant(a: Any, inverse: Any) -> bool:
    """Whether rounding errors cost the determinant at most about a quarter of its digits."""
    condition = numpy.abs(a * inverse.mT).sum((-2, -1))
    return bool(numpy.all(condition <= a.shape[-1] * numpy.finfo(a.dtype).eps ** -0.25))


def _identity_like(a: Any) -> Any:
    return ax.eye(a.shape[-1], dtype=a.dtype, device=a.device)


@decomposes("determinant", "fc")
def _determinant(a: Any) -> Any:
    sign, logarithm = ax.log_determinant(a)
    return sign * ax.exp(logarithm)


@decomposes("matrix_solve", "fc")
def _solve(a: Any, b: Any) -> Any:
    if (ax.log_determinant(a)[0] == 0).any():
        raise numpy.linalg.LinAlgError("Singular matrix")
    q, r = ax.qr_factors(a, mode="reduced")
    return ax.triangular_solve(r, q.mT.conj() @ b, lower=False)


decomposes("matrix_inverse", "fc")(lambda a: ax.matrix_solve(a, _identity_like(a)))


@decomposes("triangular_solve", "fc")
def _triangular_solve(a: Any, b: Any, *, lower: bool) -> Any:
    return ax.matrix_solve(ax.tril(a) if lower else ax.triu(a), b)


@decomposes("lower_cholesky")
def _cholesky(a: Any) -> Any:
    """A column at a time. A pivot that is not positive gives NaN."""
    if a.shape[-1] > MOST_COLUMNS:
        raise DoesNotApply
    factor = ax.zeros_like(a)
    for k in range(a.shape[-1]):
        factor[..., k:, k : k + 1] = column = a[..., :1] / ax.sqrt(a[..., :1, :1])
        a = a[..., 1:, 1:] - column[..., 1:, :] * column[..., 1:, :].mT
    return factor


@decomposes("pseudo_inverse", "fc")
def _pseudo_inverse(a: Any, cutoff: Any) -> Any:
    u, s, vh = ax.svd_factors(a, full=False)
    inverted = ax.prims.where(s > cutoff.real[..., 0] * s[..., :1], 1 / s, 0)
    return (vh.mT.conj() * inverted[..., None, :]) @ u.mT.conj()


@decomposes("matrix_exponential", "fc")
def _exponential(a: Any) -> Any:
    """A series for a small multiple of `a`, squared back. Less the identity, it keeps digits."""
    halvings = max(math.frexp(float(abs(a).sum(-1).max()))[1] + 1, 0)
    small = a * 2.0**-halvings
    change = small / TAYLOR_TERMS
    for order in range(TAYLOR_TERMS - 1, 0, -1):
        change = (small + small @ change) / order
    for _ in range(halvings):
        change = 2 * change + change @ change
    return change + _identity_like(a)
