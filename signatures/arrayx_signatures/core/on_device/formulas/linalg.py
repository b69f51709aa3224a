"""Formulas for functions of finite matrices."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ...rows import ax
from ..planners import formula

TAYLOR_TERMS = 16  # enough for float64 when the norm is below a half

# NumPy's functions hand device arrays to the table, so the reference serves here too.
formula("adjugate", "fc")(ax.adjugate.reference)


def _identity_like(a: Any) -> Any:
    return ax.eye(a.shape[-1], dtype=a.dtype, device=a.device)


@formula("determinant", "fc")
def _determinant(a: Any) -> Any:
    sign, logarithm = ax.log_determinant(a)
    return sign * ax.exp(logarithm)


@formula("matrix_solve", "fc")
def _solve(a: Any, b: Any) -> Any:
    if (ax.log_determinant(a)[0] == 0).any():
        raise numpy.linalg.LinAlgError("Singular matrix")
    q, r = ax.qr_factors(a, mode="reduced")
    return ax.triangular_solve(r, q.mT.conj() @ b, lower=False)


formula("matrix_inverse", "fc")(lambda a: ax.matrix_solve(a, _identity_like(a)))


@formula("triangular_solve", "fc")
def _triangular_solve(a: Any, b: Any, *, lower: bool) -> Any:
    return ax.matrix_solve(ax.tril(a) if lower else ax.triu(a), b)


@formula("pseudo_inverse", "fc")
def _pseudo_inverse(a: Any, cutoff: Any) -> Any:
    u, s, vh = ax.svd_factors(a, full=False)
    inverted = ax.choose_by(s > cutoff.real[..., 0] * s[..., :1], 1 / s, 0)
    return (vh.mT.conj() * inverted[..., None, :]) @ u.mT.conj()


@formula("matrix_exponential", "fc")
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
