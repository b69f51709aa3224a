"""Triangular factorisations, sweeps and sparse rows. Masks stand in for slices that shrink."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from loops.jax_ports import jit


@jit()
def cholesky(matrix: Any) -> Any:
    index = jnp.arange(len(matrix))

    def column(j: Any, low: Any) -> Any:
        rest = matrix[j] - low @ low[j]
        return low.at[:, j].set(jnp.where(index >= j, rest / jnp.sqrt(rest[j]), 0.0))

    return lax.fori_loop(0, len(matrix), column, jnp.zeros_like(matrix))


@jit()
def lu_pivoting(matrix: Any) -> Any:
    index = jnp.arange(len(matrix))

    def eliminate(k: Any, a: Any) -> Any:
        pivot = jnp.argmax(jnp.where(index >= k, jnp.abs(a[:, k]), -1.0))
        a = a.at[jnp.array([k, pivot])].set(a[jnp.array([pivot, k])])
        factors = jnp.where(index > k, a[:, k] / a[k, k], 0.0)
        column = jnp.where(index > k, factors, a[:, k])
        return (a - jnp.outer(factors, jnp.where(index > k, a[k], 0.0))).at[:, k].set(column)

    return lax.fori_loop(0, len(matrix) - 1, eliminate, matrix, unroll=2)


@jit("steps")
def crank_nicolson(start: Any, steps: int) -> Any:
    def down(last: Any, row: Any) -> Any:
        (c, d), (r, rhs) = last, row
        denominator = 1 + 2 * r + r * c
        new = -r / denominator, (rhs + r * d) / denominator
        return new, new

    def up(x: Any, row: Any) -> Any:
        x = row[1] - row[0] * x
        return x, x

    def step(_: Any, u: Any) -> Any:
        r = 0.5 * (1 + u[1:-1] ** 2)
        rows = lax.scan(down, (0.0, 0.0), (r, u[1:-1] + r * (u[2:] - 2 * u[1:-1] + u[:-2])))[1]
        return jnp.pad(lax.scan(up, 0.0, rows, reverse=True)[1], 1)

    return lax.fori_loop(0, steps, step, jnp.pad(start[1:-1], 1))


def sor_sweep(source: Any, omega: float) -> Any:
    weight, forcing = 0.25 * omega, source[1:-1, 1:-1] / (source.shape[1] - 1) ** 2

    def cell(left: Any, rest: Any) -> Any:
        left = rest + weight * left
        return left, left

    def row(above: Any, rest: Any) -> Any:
        new = lax.scan(cell, 0.0, rest + weight * above, unroll=4)[1]
        return new, new

    def sweep(u: Any) -> Any:
        rest = weight * (u[2:, 1:-1] + u[1:-1, 2:] - forcing) + (1 - omega) * u[1:-1, 1:-1]
        return jnp.pad(lax.scan(row, u[0, 1:-1], rest, unroll=4)[1], 1)

    return sweep


@jit("omega", "tol")
def sor_poisson(source: Any, omega: float, tol: float) -> Any:
    sweep = sor_sweep(source, omega)

    def step(state: Any) -> Any:
        new = sweep(state[0])
        return new, jnp.abs(new - state[0]).max()

    return lax.while_loop(lambda s: s[1] > tol, step, (jnp.zeros_like(source), 1.0))[0]


@jit("damping", "tol")
def pagerank(indptr: Any, indices: Any, data: Any, damping: float, tol: float) -> Any:
    n = len(indptr) - 1
    rows = jnp.repeat(jnp.arange(n), jnp.diff(indptr), total_repeat_length=len(data))

    def step(state: Any) -> Any:
        rank, _, count = state
        product = jax.ops.segment_sum(data * rank[indices], rows, n, indices_are_sorted=True)
        new = damping * product + (1 - damping) / n
        return new, jnp.abs(new - rank).sum(), count + 1

    start = jnp.full(n, 1.0 / n), 1.0, 0
    return lax.while_loop(lambda s: (s[1] >= tol) & (s[2] < 100), step, start)[0]


@jit("sweeps")
def sparse_gauss_seidel(
    indptr: Any, indices: Any, data: Any, diagonal: Any, b: Any, sweeps: int
) -> Any:
    def row(i: Any, x: Any) -> Any:
        def subtract(k: Any, total: Any) -> Any:
            return total - data[k] * x[indices[k]]

        return x.at[i].set(lax.fori_loop(indptr[i], indptr[i + 1], subtract, b[i]) / diagonal[i])

    return lax.fori_loop(0, sweeps, lambda _, x: lax.fori_loop(0, len(b), row, x), 0 * b)
