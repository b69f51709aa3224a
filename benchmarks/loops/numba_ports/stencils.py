"""Stencils, fused by hand and with buffers that swap."""

from typing import Any

import numpy as np
from numba import prange

from loops.numba_ports import fast, inline, parallel


@inline
def burgers_cell(left: float, u: float, right: float, carry: float, spread: float) -> float:
    return u - u * carry * (u - left) + spread * (right - 2 * u + left)


@fast
def burgers_1d(start: Any, steps: int, dt: float, dx: float, nu: float) -> Any:
    u, new = start.copy(), start.copy()
    carry, spread = dt / dx, nu * dt / dx**2
    for _ in range(steps):
        for i in range(len(u) - 2):
            new[i + 1] = burgers_cell(u[i], u[i + 1], u[i + 2], carry, spread)
        new[0] = new[-1] = burgers_cell(u[-2], u[0], u[1], carry, spread)
        u, new = new, u
    return u


@parallel
def lax_friedrichs(h: Any, hu: Any, ratio: float, g: float, h_new: Any, hu_new: Any) -> None:
    for i in prange(len(h) - 2):
        left = hu[i] * hu[i] / h[i] + 0.5 * g * h[i] * h[i]
        right = hu[i + 2] * hu[i + 2] / h[i + 2] + 0.5 * g * h[i + 2] * h[i + 2]
        h_new[i + 1] = 0.5 * (h[i + 2] + h[i]) - ratio * (hu[i + 2] - hu[i])
        hu_new[i + 1] = 0.5 * (hu[i + 2] + hu[i]) - ratio * (right - left)


@fast
def shallow_water_1d(depth: Any, steps: int, dt: float, dx: float, g: float) -> Any:
    h, hu = depth.copy(), np.zeros_like(depth)
    h_new, hu_new = np.empty_like(h), np.empty_like(h)
    for _ in range(steps):
        lax_friedrichs(h, hu, 0.5 * dt / dx, g, h_new, hu_new)
        h, hu, h_new, hu_new = h_new, hu_new, h, hu
        h[0], h[-1] = h[1], h[-2]
        hu[0], hu[-1] = -hu[1], -hu[-2]
    return h


@fast
def relax(psi: Any, w: Any, h2: float, out: Any) -> None:
    for i in range(1, psi.shape[0] - 1):
        for j in range(1, psi.shape[1] - 1):
            around = psi[i + 1, j] + psi[i - 1, j] + psi[i, j + 1] + psi[i, j - 1]
            out[i, j] = 0.25 * (around + h2 * w[i, j])


@fast
def transport(psi: Any, w: Any, dt: float, h: float, nu: float, out: Any) -> None:
    carry, spread = dt / (4 * h * h), dt * nu / (h * h)
    for i in range(1, psi.shape[0] - 1):
        for j in range(1, psi.shape[1] - 1):
            along = (psi[i + 1, j] - psi[i - 1, j]) * (w[i, j + 1] - w[i, j - 1])
            across = (psi[i, j + 1] - psi[i, j - 1]) * (w[i + 1, j] - w[i - 1, j])
            around = w[i + 1, j] + w[i - 1, j] + w[i, j + 1] + w[i, j - 1]
            out[i, j] = w[i, j] + spread * (around - 4 * w[i, j]) - carry * (along - across)


@fast
def cavity_flow(rest: Any, steps: int, sweeps: int, dt: float, h: float, nu: float) -> Any:
    psi, psi_new, w, w_new = rest.copy(), rest.copy(), rest.copy(), rest.copy()
    wall = -2 / h**2
    for _ in range(steps):
        for _ in range(sweeps):
            relax(psi, w, h * h, psi_new)
            psi, psi_new = psi_new, psi
        for j in range(w.shape[1]):
            w[0, j], w[-1, j] = wall * psi[1, j], wall * psi[-2, j] - 2 / h
        for i in range(w.shape[0]):
            w[i, 0], w[i, -1] = wall * psi[i, 1], wall * psi[i, -2]
        transport(psi, w, dt, h, nu, w_new)
        w, w_new = w_new, w
    return psi


@parallel
def fdtd_2d(start: Any, drive: Any) -> Any:
    hz, ex, ey = start.copy(), np.zeros_like(start), np.zeros_like(start)
    ny, nx = hz.shape
    for t in range(len(drive)):
        for j in range(nx):
            ey[0, j] = drive[t]
        for j in range(nx - 1):
            ex[0, j + 1] -= 0.5 * (hz[0, j + 1] - hz[0, j])
        for i in prange(ny - 1):
            for j in range(nx):
                ey[i + 1, j] -= 0.5 * (hz[i + 1, j] - hz[i, j])
            for j in range(nx - 1):
                ex[i + 1, j + 1] -= 0.5 * (hz[i + 1, j + 1] - hz[i + 1, j])
        for i in prange(ny - 1):
            for j in range(nx - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])
    return hz


@inline
def laplacian(u: Any, i: int, j: int, k: int) -> float:
    around = u[i + 1, j, k] + u[i - 1, j, k] + u[i, j + 1, k] + u[i, j - 1, k]
    return around + u[i, j, k + 1] + u[i, j, k - 1] - 6 * u[i, j, k]


@fast
def diffuse(u: Any, alpha: float, out: Any) -> None:
    for i in range(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            for k in range(1, u.shape[2] - 1):
                out[i, j, k] = u[i, j, k] + alpha * laplacian(u, i, j, k)


@fast
def heat_3d(start: Any, steps: int, alpha: float) -> Any:
    u, new = start.copy(), start.copy()
    for _ in range(steps):
        diffuse(u, alpha, new)
        u, new = new, u
    return u


@parallel
def acoustic_3d(start: Any, courant2: Any, steps: int) -> Any:
    old, p = start.copy(), start.copy()
    nx, ny, nz = p.shape
    for _ in range(steps):
        for i in prange(1, nx - 1):
            for j in range(1, ny - 1):
                for k in range(1, nz - 1):
                    push = courant2[i, j, k] * laplacian(p, i, j, k)
                    old[i, j, k] = 2 * p[i, j, k] - old[i, j, k] + push
        old, p = p, old
    return p
