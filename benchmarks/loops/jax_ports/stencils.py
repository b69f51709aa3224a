"""Stencils. Where it is faster, unrolling lets XLA swap buffers where it would copy them."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from loops.jax_ports import jit, recomputed


@jit("steps", "dt", "dx", "nu")
def burgers_1d(start: Any, steps: int, dt: float, dx: float, nu: float) -> Any:
    def step(_: Any, u: Any) -> Any:
        ring = jnp.concatenate([u[-1:], u, u[:1]])
        left, right = ring[:-2], ring[2:]
        return u - u * (dt / dx) * (u - left) + nu * dt / dx**2 * (right - 2 * u + left)

    u = lax.fori_loop(0, steps, step, start[:-1])
    return jnp.append(u, u[0])


@jit("steps", "dt", "dx", "g")
def shallow_water_1d(depth: Any, steps: int, dt: float, dx: float, g: float) -> Any:
    def advance(q: Any, flux: Any, mirror: int) -> Any:
        new = 0.5 * (q[2:] + q[:-2]) - 0.5 * dt / dx * (flux[2:] - flux[:-2])
        return jnp.concatenate([mirror * new[:1], new, mirror * new[-1:]])

    def step(_: Any, state: Any) -> Any:
        h, hu = state
        return advance(h, hu, 1), advance(hu, hu**2 / h + 0.5 * g * h**2, -1)

    return lax.fori_loop(0, steps, recomputed(step), (depth, jnp.zeros_like(depth)))[0]


def around(u: Any) -> Any:
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]


def cavity(rest: Any, steps: int, sweeps: int, dt: float, h: float, nu: float, walled: Any) -> Any:
    def step(_: Any, state: Any) -> Any:
        psi, inner = state

        def relax(_: Any, psi: Any) -> Any:
            return walled(0.25 * (around(psi) + h**2 * inner))

        psi = lax.fori_loop(0, sweeps, relax, psi, unroll=4)
        wall = -2 / h**2 * psi
        w = jnp.vstack([wall[1, 1:-1], inner, wall[-2, 1:-1] - 2 / h])
        w = jnp.hstack([wall[:, 1:2], w, wall[:, -2:-1]])
        along = (psi[2:, 1:-1] - psi[:-2, 1:-1]) * (w[1:-1, 2:] - w[1:-1, :-2])
        across = (psi[1:-1, 2:] - psi[1:-1, :-2]) * (w[2:, 1:-1] - w[:-2, 1:-1])
        return psi, inner + dt / h**2 * (nu * (around(w) - 4 * inner) - 0.25 * (along - across))

    return lax.fori_loop(0, steps, step, (rest, rest[1:-1, 1:-1]))[0]


@jit("steps", "sweeps", "dt", "h", "nu")
def cavity_flow(rest: Any, steps: int, sweeps: int, dt: float, h: float, nu: float) -> Any:
    return cavity(rest, steps, sweeps, dt, h, nu, lambda inner: jnp.pad(inner, 1))


@jit()
def fdtd_2d(start: Any, drive: Any) -> Any:
    def step(state: Any, level: Any) -> Any:
        ex, ey, hz = state
        ey = (ey - jnp.pad(0.5 * (hz[1:] - hz[:-1]), ((1, 0), (0, 0)))).at[0].set(level)
        ex -= jnp.pad(0.5 * (hz[:, 1:] - hz[:, :-1]), ((0, 0), (1, 0)))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return (ex, ey, hz - jnp.pad(0.7 * curl, (0, 1))), None

    return lax.scan(step, (jnp.zeros_like(start), jnp.zeros_like(start), start), drive)[0][2]


INNER = (slice(1, -1),) * 3


def laplacian(u: Any) -> Any:
    total = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
    return total + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2] - 6 * u[INNER]


@jit("steps", "alpha")
def heat_3d(start: Any, steps: int, alpha: float) -> Any:
    def step(_: Any, u: Any) -> Any:
        return u + jnp.pad(alpha * laplacian(u), 1)

    return lax.fori_loop(0, steps, step, start)


@jit("steps")
def acoustic_3d(start: Any, courant2: Any, steps: int) -> Any:
    def step(_: Any, state: Any) -> Any:
        old, p = state
        return p, 2 * p - old + courant2 * jnp.pad(laplacian(p), 1)

    return lax.fori_loop(0, steps, step, (start, start), unroll=2)[1]
