"""Functions that are written in the compiled subset, and inlined as a user's would be.

They write to no argument. Where one raises, Python runs the user's statement instead.
"""

from __future__ import annotations

from typing import Any

import numpy


def solve(a: Any, b: Any) -> Any:
    """Gaussian elimination, with LAPACK's choice of pivots."""
    lu, x, n = a.copy(), b.copy(), len(a)
    for k in range(n):
        pivot = k
        for i in range(k + 1, n):
            if abs(lu[i, k]) > abs(lu[pivot, k]):
                pivot = i
        # Whether a matrix is singular may depend on rounding, so LAPACK is to say.
        if not abs(lu[pivot, k]) > 1e-13 * abs(a[:, k]).max():
            raise numpy.linalg.LinAlgError
        if pivot != k:
            lu[k], lu[pivot] = lu[pivot].copy(), lu[k].copy()
            x[k], x[pivot] = x[pivot].copy(), x[k].copy()
        for i in range(k + 1, n):
            factor = lu[i, k] / lu[k, k]
            lu[i] -= factor * lu[k]
            x[i] -= factor * x[k]
    for k in range(n - 1, -1, -1):
        for i in range(k + 1, n):
            x[k] -= lu[k, i] * x[i]
        x[k] /= lu[k, k]
    return x


def inverse(a: Any) -> Any:
    return solve(a, numpy.eye(len(a)))


def cross(a: Any, b: Any) -> Any:
    return numpy.array(
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    )


def trace(a: Any) -> Any:
    total = numpy.float64(0)
    for k in range(len(a)):
        total += a[k, k]
    return total
