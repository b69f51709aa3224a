"""Forms of the ports for `jax.grad`, where the usual one has no gradient or another one.

JAX cannot reverse a loop whose length depends on data. It is told the true length in advance,
which also spares it the test for convergence.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy
from jax import lax

from loops.jax_ports import linear, recomputed, simulations, stencils

SOR_SWEEPS, PAGERANK_STEPS, NEWTON_STEPS = 89, 14, 6


def cholesky(matrix: Any) -> Any:
    """The port reads the upper triangle, and the workload the lower."""
    return linear.cholesky(matrix.T)


def sor_poisson(source: Any, omega: float) -> Any:
    """A scan of the true number of sweeps, in place of the `while_loop`."""
    sweep = linear.sor_sweep(source, omega)
    return lax.fori_loop(0, SOR_SWEEPS, lambda _, u: sweep(u), jnp.zeros_like(source))


def pagerank(indptr: Any, indices: Any, data: Any, damping: float) -> Any:
    """A scan of the true number of steps, in place of the `while_loop`."""
    n = len(indptr) - 1
    rows = numpy.repeat(numpy.arange(n), numpy.diff(indptr))

    def step(_: Any, rank: Any) -> Any:
        product = jax.ops.segment_sum(data * rank[indices], rows, n, indices_are_sorted=True)
        return damping * product + (1 - damping) / n

    return lax.fori_loop(0, PAGERANK_STEPS, step, jnp.full(n, 1.0 / n), unroll=True)


def sparse_gauss_seidel(
    indptr: Any, indices: Any, data: Any, diagonal: Any, b: Any, sweeps: int
) -> Any:
    """Rows are padded with zeros to one length, in place of a loop with dynamic bounds."""
    places = indptr[:-1, None] + numpy.arange(numpy.diff(indptr).max())
    is_entry = places < indptr[1:, None]
    places = numpy.where(is_entry, places, 0)
    scaled = jnp.where(is_entry, data[places], 0.0) / diagonal[:, None]
    rows = jnp.arange(len(b)), indices[places], scaled, b / diagonal

    def relax(x: Any, row: Any) -> Any:
        i, columns, entries, target = row
        return x.at[i].set(target - (entries * x[columns]).sum()), None

    def sweep(_: Any, x: Any) -> Any:
        return lax.scan(relax, x, rows, unroll=2)[0]

    return lax.fori_loop(0, sweeps, sweep, jnp.zeros_like(b))


def kepler_orbit(mean_anomalies: Any, e: float) -> Any:
    """As many steps as the slowest point takes, in place of the `while_loop`."""

    def newton(_: Any, anomaly: Any) -> Any:
        residual = anomaly - e * jnp.sin(anomaly) - mean_anomalies
        return anomaly - residual / (1 - e * jnp.cos(anomaly))

    return 1 - e * jnp.cos(lax.fori_loop(0, NEWTON_STEPS, recomputed(newton), mean_anomalies))


def lennard_jones(lattice: Any, kicks: Any, box: float, dt: float, steps: int) -> Any:
    """An atom's distance from itself is kept from zero, whose reciprocal's slope gives NaN."""
    return simulations.verlet(lattice, kicks, box, dt, steps, lambda r2: 1 / (r2 + (r2 == 0)))


def burgers_1d(start: Any, steps: int, dt: float, dx: float, nu: float) -> Any:
    """The port takes the last point for the first, but the first step reads them apart."""
    left, u, right = jnp.roll(start[:-1], 1), start[:-1], start[1:]
    u = u - u * (dt / dx) * (u - left) + nu * dt / dx**2 * (right - 2 * u + left)
    return stencils.burgers_1d(jnp.append(u, u[0]), steps - 1, dt, dx, nu)


def cavity_flow(rest: Any, steps: int, sweeps: int, dt: float, h: float, nu: float) -> Any:
    """The port takes the stream function at the walls for zero, but it has a gradient."""
    walls = rest.at[1:-1, 1:-1].set(0)
    return stencils.cavity(rest, steps, sweeps, dt, h, nu, lambda inner: jnp.pad(inner, 1) + walls)
