"""Triangular factorisations, sweeps and sparse rows."""

import math
from typing import Any

from loops.inputs import sparse_rows
from workload import Namespace, Run, normal, workload


@workload("loops")
def cholesky(np: Namespace) -> Run:
    root = normal(np, 250, 250)
    matrix = root @ root.T + 250 * np.eye(250)

    def run() -> Any:
        n = matrix.shape[0]
        low = np.zeros_like(matrix)
        for i in range(n):
            for j in range(i):
                low[i, j] = (matrix[i, j] - np.dot(low[i, :j], low[j, :j])) / low[j, j]
            low[i, i] = math.sqrt(matrix[i, i] - np.dot(low[i, :i], low[i, :i]))
        return low

    return run


@workload("loops")
def lu_pivoting(np: Namespace) -> Run:
    matrix = normal(np, 200, 200)

    def run() -> Any:
        a = matrix.copy()
        n = len(a)
        for k in range(n - 1):
            pivot = k + np.argmax(np.abs(a[k:, k]))
            if pivot != k:
                a[[k, pivot]] = a[[pivot, k]]
            for i in range(k + 1, n):
                a[i, k] /= a[k, k]
                a[i, k + 1 :] -= a[i, k] * a[k, k + 1 :]
        return a

    return run


@workload("loops")
def crank_nicolson(np: Namespace) -> Run:
    """Diffusion that quickens with temperature, so each step has a new tridiagonal system."""
    start, steps = np.exp(-(np.linspace(-4.0, 4.0, 400) ** 2)), 200

    def thomas(a: Any, b: Any, c: Any, d: Any) -> Any:
        n = len(d)
        cp, dp, x = np.zeros(n), np.zeros(n), np.zeros(n)
        cp[0], dp[0] = c[0] / b[0], d[0] / b[0]
        for i in range(1, n):
            denominator = b[i] - a[i] * cp[i - 1]
            cp[i] = c[i] / denominator
            dp[i] = (d[i] - a[i] * dp[i - 1]) / denominator
        x[-1] = dp[-1]
        for i in range(n - 2, -1, -1):
            x[i] = dp[i] - cp[i] * x[i + 1]
        return x

    def run() -> Any:
        u = start.copy()
        u[0] = u[-1] = 0.0
        for _ in range(steps):
            r = 0.5 * (1 + u[1:-1] ** 2)
            rhs = u[1:-1] + r * (u[2:] - 2 * u[1:-1] + u[:-2])
            u[1:-1] = thomas(-r, 1 + 2 * r, -r, rhs)
        return u

    return run


@workload("loops")
def sor_poisson(np: Namespace) -> Run:
    source, omega, tol = normal(np, 34, 34), 1.8, 1e-7

    def run() -> Any:
        ny, nx = source.shape
        h = 1.0 / (nx - 1)
        u = np.zeros((ny, nx))
        change = 1.0
        while change > tol:
            change = 0.0
            for i in range(1, ny - 1):
                for j in range(1, nx - 1):
                    around = u[i + 1, j] + u[i - 1, j] + u[i, j + 1] + u[i, j - 1]
                    delta = omega * (0.25 * (around - h**2 * source[i, j]) - u[i, j])
                    u[i, j] += delta
                    change = max(change, abs(delta))
        return u

    return run


@workload("loops")
def pagerank(np: Namespace) -> Run:
    indptr, indices, data = sparse_rows(np, 3000, 24)
    damping, tol = 0.85, 1e-8

    def matvec(indptr: Any, indices: Any, data: Any, x: Any) -> Any:
        y = np.empty(len(indptr) - 1)
        for i in range(len(y)):
            columns = indices[indptr[i] : indptr[i + 1]]
            y[i] = data[indptr[i] : indptr[i + 1]] @ x[columns]
        return y

    def run() -> Any:
        n = len(indptr) - 1
        rank = np.full(n, 1.0 / n)
        for _ in range(100):
            new = damping * matvec(indptr, indices, data, rank) + (1 - damping) / n
            error = np.abs(new - rank).sum()
            rank = new
            if error < tol:
                break
        return rank

    return run


@workload("loops")
def sparse_gauss_seidel(np: Namespace) -> Run:
    indptr, indices, data = sparse_rows(np, 2000, 14)
    diagonal, b, sweeps = 1.2 + np.abs(normal(np, 2000)), normal(np, 2000, seed=1), 15

    def run() -> Any:
        x = np.zeros_like(b)
        for _ in range(sweeps):
            for i in range(len(b)):
                total = b[i]
                for k in range(indptr[i], indptr[i + 1]):
                    total -= data[k] * x[indices[k]]
                x[i] = total / diagonal[i]
        return x

    return run
