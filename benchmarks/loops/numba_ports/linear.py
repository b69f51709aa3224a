"""Triangular factorisations, sweeps and sparse rows."""

import math
from typing import Any

import numpy as np
from numba import prange, uint64

from loops.numba_ports import fast, parallel, serial


@fast
def cholesky(matrix: Any) -> Any:
    low = np.zeros_like(matrix)
    # By columns, so that one dot product need not wait for the last.
    for j in range(len(matrix)):
        scale = 1.0
        for i in range(j, len(matrix)):
            total = matrix[i, j]
            for k in range(j):
                total -= low[i, k] * low[j, k]
            if i == j:
                scale = 1 / math.sqrt(total)
            low[i, j] = total * scale
    return low


@fast
def lu_pivoting(matrix: Any) -> Any:
    a, n = matrix.copy(), len(matrix)
    for k in range(n - 1):
        pivot = k
        for i in range(k + 1, n):
            if abs(a[i, k]) > abs(a[pivot, k]):
                pivot = i
        for j in range(n):
            a[k, j], a[pivot, j] = a[pivot, j], a[k, j]
        top = a[k].copy()
        for i in range(k + 1, n):
            factor = a[i, k] / top[k]
            a[i, k] = factor
            # Unsigned indices have no wraparound, which would stop vectorisation.
            for column in range(uint64(k + 1), uint64(n)):
                a[i, column] -= factor * top[column]
    return a


@serial
def crank_nicolson(start: Any, steps: int) -> Any:
    u, n = start.copy(), len(start)
    u[0] = u[-1] = 0.0
    cp, dp = np.empty(n), np.empty(n)
    for _ in range(steps):
        c = d = x = 0.0
        for i in range(1, n - 1):
            r = 0.5 * (1 + u[i] * u[i])
            rhs = u[i] + r * (u[i + 1] - 2 * u[i] + u[i - 1])
            denominator = 1 + 2 * r + r * c
            c, d = -r / denominator, (rhs + r * d) / denominator
            cp[i], dp[i] = c, d
        for i in range(n - 2, 0, -1):
            x = dp[i] - cp[i] * x
            u[i] = x
    return u


@serial
def sor_poisson(source: Any, omega: float, tol: float) -> Any:
    ny, nx = source.shape
    h2, weight = 1.0 / (nx - 1) ** 2, 0.25 * omega
    u, change = np.zeros((ny, nx)), 1.0
    while change > tol:
        change = 0.0
        for i in range(1, ny - 1):
            left = 0.0
            for j in range(1, nx - 1):
                # Only the last term waits for the cell before.
                rest = u[i + 1, j] + u[i - 1, j] + u[i, j + 1] - h2 * source[i, j]
                left = weight * rest + (1 - omega) * u[i, j] + weight * left
                change = max(change, abs(left - u[i, j]))
                u[i, j] = left
    return u


@parallel
def pagerank(indptr: Any, indices: Any, data: Any, damping: float, tol: float) -> Any:
    n = len(indptr) - 1
    rank, new = np.full(n, 1.0 / n), np.empty(n)
    for _ in range(100):
        error = 0.0
        for i in prange(n):
            total = 0.0
            for k in range(uint64(indptr[i]), uint64(indptr[i + 1])):
                total += data[k] * rank[uint64(indices[k])]
            new[i] = damping * total + (1 - damping) / n
            error += abs(new[i] - rank[i])
        rank, new = new, rank
        if error < tol:
            break
    return rank


@fast
def sparse_gauss_seidel(
    indptr: Any, indices: Any, data: Any, diagonal: Any, b: Any, sweeps: int
) -> Any:
    x = np.zeros_like(b)
    for _ in range(sweeps):
        for i in range(len(b)):
            total = b[i]
            for k in range(uint64(indptr[i]), uint64(indptr[i + 1])):
                total -= data[k] * x[uint64(indices[k])]
            x[i] = total / diagonal[i]
    return x
