"""Masks become `where` or loops that stop early, and objects become the state of a scan."""

from typing import Any

import jax.numpy as jnp
import numpy
from jax import lax

from loops.jax_ports import jit, recomputed


@jit("limit")
def mandelbrot(xs: Any, ys: Any, limit: int) -> Any:
    # A point that has escaped never returns, so it needs no mask.
    def step(_: Any, state: Any) -> Any:
        x, y, count = state
        return x * x - y * y + xs, 2 * x * y + ys[:, None], count + (x * x + y * y < 4.0)

    zero = jnp.zeros((len(ys), len(xs)))
    return lax.fori_loop(0, limit, step, (zero, zero, zero.astype(jnp.int32)), unroll=True)[2]


@jit("limit", "tol")
def newton_fractal(xs: Any, ys: Any, limit: int, tol: float) -> Any:
    def newton(state: Any) -> Any:
        z, _, count = state
        square = z * z
        step = (square * z - 1) * square.conj() * (1 / (3 * (square.real**2 + square.imag**2)))
        return z - step, step.real**2 + step.imag**2, count + 1

    def root(z: Any) -> Any:
        return lax.while_loop(lambda s: (s[1] > tol**2) & (s[2] < limit), newton, (z, 1.0, 0))[0]

    return jnp.angle(lax.map(lambda y: lax.map(root, xs + 1j * y, batch_size=50), ys))


def verlet(lattice: Any, kicks: Any, box: float, dt: float, steps: int, invert: Any) -> Any:
    def forces(position: Any) -> Any:
        apart = position[:, :, None] - position[:, None, :]
        apart -= box * jnp.round(apart / box)
        r2 = apart[0] ** 2 + apart[1] ** 2 + apart[2] ** 2
        inverse2 = jnp.where((r2 > 0) & (r2 < 2.3**2), invert(r2), 0.0)
        return (24 * inverse2**4 * (2 * inverse2**3 - 1) * apart).sum(axis=2)

    def step(state: Any, _: None) -> Any:
        position, velocity, force = state
        velocity += 0.5 * dt * force
        position += dt * velocity
        force = forces(position)
        velocity += 0.5 * dt * force
        return (position, velocity, force), 0.5 * jnp.sum(velocity**2)

    return lax.scan(recomputed(step), (lattice.T, kicks.T, forces(lattice.T)), length=steps)[1]


@jit("box", "dt", "steps")
def lennard_jones(lattice: Any, kicks: Any, box: float, dt: float, steps: int) -> Any:
    return verlet(lattice, kicks, box, dt, steps, lambda r2: 1 / r2)


@jit("beta", "sweeps")
def ising_sweeps(start: Any, draws: Any, beta: float, sweeps: int) -> Any:
    n, chance = len(start), jnp.exp(-beta * jnp.arange(9))

    def visit(state: Any, site: Any) -> Any:
        (left, first, used), (j, spin, others) = state, site
        cost = 2 * spin * (others + left + jnp.where(j == n - 1, first, 0))
        spin = jnp.where((cost <= 0) | (draws[used] < chance[cost]), -spin, spin)
        return (spin, jnp.where(j == 0, spin, first), used + (cost > 0)), spin

    # A scan along each row, because XLA copies a lattice that is read and written by site.
    def row(i: Any, state: Any) -> Any:
        s, used = state
        others = s[i - 1] + s[(i + 1) % n] + jnp.pad(s[i, 1:], (0, 1))
        last, new = lax.scan(visit, (s[i, -1], s[i, 0], used), (jnp.arange(n), s[i], others))
        return s.at[i].set(new), last[2]

    def sweep(state: Any, _: None) -> Any:
        state = lax.fori_loop(0, n, row, state)
        return state, state[0].sum() / n**2

    return lax.scan(sweep, (start, 0), length=sweeps)[1]


def ising_model(start: Any, beta: float, sweeps: int, seed: int) -> Any:
    # JAX's generator gives other numbers, so NumPy's draws enough for every visit.
    draws = numpy.random.default_rng(seed).random(sweeps * start.size)
    return ising_sweeps(start, draws, beta, sweeps)


@jit("dt", "steps")
def spiking_neurons(currents: Any, dt: float, steps: int) -> Any:
    def step(state: Any, _: None) -> Any:
        v, inhibition = state
        v += dt / 10.0 * (-65.0 - v + currents - inhibition)
        fired = v >= -50.0
        count = fired.sum()
        inhibition += 0.05 * count - dt / 5.0 * inhibition
        return (jnp.where(fired, -70.0, v), inhibition), count

    return lax.scan(step, (jnp.full_like(currents, -65.0), 0.0), length=steps, unroll=4)[1]
