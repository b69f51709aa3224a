"""Masks become loops that stop early, and classes become functions of arrays."""

import math
from typing import Any

import numpy as np
from numba import prange

from loops.numba_ports import fast, parallel, serial


@parallel
def mandelbrot(xs: Any, ys: Any, limit: int) -> Any:
    counts = np.empty((len(ys), len(xs)), np.int64)
    for i in prange(len(ys)):
        for j in range(len(xs)):
            x, y, count = 0.0, 0.0, 0
            while count < limit and x * x + y * y < 4.0:
                x, y = x * x - y * y + xs[j], 2 * x * y + ys[i]
                count += 1
            counts[i, j] = count
    return counts


@parallel
def newton_fractal(xs: Any, ys: Any, limit: int, tol: float) -> Any:
    angles = np.empty((len(ys), len(xs)))
    for i in prange(len(ys)):
        for j in range(len(xs)):
            z = complex(xs[j], ys[i])
            for _ in range(limit):
                square = z * z
                scale = 1 / (3 * (square.real**2 + square.imag**2))
                step = (square * z - 1) * square.conjugate() * scale
                z -= step
                if step.real**2 + step.imag**2 <= tol * tol:
                    break
            angles[i, j] = math.atan2(z.imag, z.real)
    return angles


@fast
def forces(p: Any, box: float, force: Any) -> None:
    # Each pair twice, because a loop that only reads vectorises.
    for i in range(p.shape[1]):
        fx = fy = fz = 0.0
        for j in range(p.shape[1]):
            x, y, z = p[0, i] - p[0, j], p[1, i] - p[1, j], p[2, i] - p[2, j]
            x -= box * np.rint(x / box)
            y -= box * np.rint(y / box)
            z -= box * np.rint(z / box)
            r2 = x * x + y * y + z * z
            inverse2 = 1 / r2 if (r2 > 0) & (r2 < 2.3**2) else 0.0
            inverse6 = inverse2 * inverse2 * inverse2
            size = 24 * inverse6 * (2 * inverse6 - 1) * inverse2
            fx, fy, fz = fx + size * x, fy + size * y, fz + size * z
        force[0, i], force[1, i], force[2, i] = fx, fy, fz


@fast
def lennard_jones(lattice: Any, kicks: Any, box: float, dt: float, steps: int) -> Any:
    position, velocity = lattice.T.copy(), kicks.T.copy()
    force, energies = np.empty_like(position), np.empty(steps)
    forces(position, box, force)
    for t in range(steps):
        for axis in range(3):
            for i in range(len(lattice)):
                velocity[axis, i] += 0.5 * dt * force[axis, i]
                position[axis, i] += dt * velocity[axis, i]
        forces(position, box, force)
        total = 0.0
        for axis in range(3):
            for i in range(len(lattice)):
                velocity[axis, i] += 0.5 * dt * force[axis, i]
                total += velocity[axis, i] ** 2
        energies[t] = 0.5 * total
    return energies


@serial
def ising_sweeps(start: Any, beta: float, sweeps: int, rng: Any) -> Any:
    s, n, magnetisation = start.copy(), len(start), np.empty(sweeps)
    chance = np.exp(-beta * np.arange(9))
    for t in range(sweeps):
        total = 0
        for i in range(n):
            below = i + 1 if i + 1 < n else 0
            for j in range(n):
                right = j + 1 if j + 1 < n else 0
                cost = 2 * s[i, j] * (s[below, j] + s[i - 1, j] + s[i, right] + s[i, j - 1])
                if cost <= 0 or rng.random() < chance[cost]:
                    s[i, j] = -s[i, j]
                total += s[i, j]
        magnetisation[t] = total / s.size
    return magnetisation


def ising_model(start: Any, beta: float, sweeps: int, seed: int) -> Any:
    return ising_sweeps(start, beta, sweeps, np.random.default_rng(seed))


@fast
def spiking_neurons(currents: Any, dt: float, steps: int) -> Any:
    v, inhibition, counts = np.full(len(currents), -65.0), 0.0, np.empty(steps, np.int64)
    for t in range(steps):
        count = 0
        for i in range(len(v)):
            level = v[i] + dt / 10.0 * (-65.0 - v[i] + currents[i] - inhibition)
            fired = level >= -50.0
            v[i] = -70.0 if fired else level
            count += fired
        inhibition += 0.05 * count - dt / 5.0 * inhibition
        counts[t] = count
    return counts
