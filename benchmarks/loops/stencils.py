"""Stencils in one, two and three dimensions: a small grid and a medium one of each."""

from typing import Any

from workload import Namespace, Run, normal, workload


@workload("loops")
def burgers_1d(np: Namespace) -> Run:
    start = 1.5 + np.sin(np.linspace(0.0, 2 * np.pi, 201))
    steps, dt, dx, nu = 5000, 0.001, 0.0314, 0.07

    def run() -> Any:
        u = start.copy()
        for _ in range(steps):
            un = u.copy()
            u[1:-1] = (
                un[1:-1]
                - un[1:-1] * dt / dx * (un[1:-1] - un[:-2])
                + nu * dt / dx**2 * (un[2:] - 2 * un[1:-1] + un[:-2])
            )
            u[0] = (
                un[0]
                - un[0] * dt / dx * (un[0] - un[-2])
                + nu * dt / dx**2 * (un[1] - 2 * un[0] + un[-2])
            )
            u[-1] = u[0]
        return u

    return run


@workload("loops")
def shallow_water_1d(np: Namespace) -> Run:
    """A dam break between two walls, by Lax-Friedrichs."""
    depth = np.where(np.linspace(0.0, 1.0, 20_000) < 0.5, 2.0, 1.0)
    steps, dt, dx, g = 400, 0.001, 0.01, 9.81

    def advance(q: Any, flux: Any, ratio: float) -> Any:
        return 0.5 * (q[2:] + q[:-2]) - 0.5 * ratio * (flux[2:] - flux[:-2])

    def run() -> Any:
        h, hu = depth.copy(), np.zeros_like(depth)
        for _ in range(steps):
            flux = hu**2 / h + 0.5 * g * h**2
            h[1:-1] = advance(h, hu, dt / dx)
            hu[1:-1] = advance(hu, flux, dt / dx)
            h[0], h[-1] = h[1], h[-2]
            hu[0], hu[-1] = -hu[1], -hu[-2]
        return h

    return run


@workload("loops")
def cavity_flow(np: Namespace) -> Run:
    """A lid-driven cavity, by vorticity and stream function."""
    rest = np.zeros((41, 41))
    steps, sweeps, dt, h, nu = 150, 20, 0.001, 0.025, 0.1

    def relax(psi: Any, w: Any, h: float, sweeps: int) -> None:
        for _ in range(sweeps):
            around = psi[2:, 1:-1] + psi[:-2, 1:-1] + psi[1:-1, 2:] + psi[1:-1, :-2]
            psi[1:-1, 1:-1] = 0.25 * (around + h**2 * w[1:-1, 1:-1])

    def run() -> Any:
        psi, w = rest.copy(), rest.copy()
        for _ in range(steps):
            relax(psi, w, h, sweeps)
            w[0, :] = -2 * psi[1, :] / h**2
            w[-1, :] = -2 * psi[-2, :] / h**2 - 2 / h
            w[:, 0] = -2 * psi[:, 1] / h**2
            w[:, -1] = -2 * psi[:, -2] / h**2
            u = (psi[2:, 1:-1] - psi[:-2, 1:-1]) / (2 * h)
            v = -(psi[1:-1, 2:] - psi[1:-1, :-2]) / (2 * h)
            dwdx = (w[1:-1, 2:] - w[1:-1, :-2]) / (2 * h)
            dwdy = (w[2:, 1:-1] - w[:-2, 1:-1]) / (2 * h)
            around = w[2:, 1:-1] + w[:-2, 1:-1] + w[1:-1, 2:] + w[1:-1, :-2]
            laplacian = (around - 4 * w[1:-1, 1:-1]) / h**2
            w[1:-1, 1:-1] += dt * (nu * laplacian - u * dwdx - v * dwdy)
        return psi

    return run


@workload("loops")
def fdtd_2d(np: Namespace) -> Run:
    start, drive = normal(np, 300, 400), np.sin(0.2 * np.arange(80))

    def run() -> Any:
        hz = start.copy()
        ex, ey = np.zeros_like(hz), np.zeros_like(hz)
        for t in range(len(drive)):
            ey[0, :] = drive[t]
            ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
            ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
            hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
        return hz

    return run


@workload("loops")
def heat_3d(np: Namespace) -> Run:
    """A small cube, in the loops of a program that came from Fortran."""
    start, steps, alpha = normal(np, 16, 16, 16), 50, 0.125

    def run() -> Any:
        u, new = start.copy(), start.copy()
        nx, ny, nz = u.shape
        for _ in range(steps):
            for i in range(1, nx - 1):
                for j in range(1, ny - 1):
                    for k in range(1, nz - 1):
                        around = u[i + 1, j, k] + u[i - 1, j, k] + u[i, j + 1, k]
                        around += u[i, j - 1, k] + u[i, j, k + 1] + u[i, j, k - 1]
                        new[i, j, k] = u[i, j, k] + alpha * (around - 6 * u[i, j, k])
            u, new = new, u
        return u

    return run


@workload("loops")
def acoustic_3d(np: Namespace) -> Run:
    start, steps = normal(np, 64, 64, 64), 30
    courant2 = 0.2 + 0.05 * np.tanh(normal(np, 64, 64, 64, seed=1))

    def laplacian(p: Any) -> Any:
        return (
            p[2:, 1:-1, 1:-1]
            + p[:-2, 1:-1, 1:-1]
            + p[1:-1, 2:, 1:-1]
            + p[1:-1, :-2, 1:-1]
            + p[1:-1, 1:-1, 2:]
            + p[1:-1, 1:-1, :-2]
            - 6 * p[1:-1, 1:-1, 1:-1]
        )

    def run() -> Any:
        old, p, new = start.copy(), start.copy(), start.copy()
        for _ in range(steps):
            new[1:-1, 1:-1, 1:-1] = (
                2 * p[1:-1, 1:-1, 1:-1]
                - old[1:-1, 1:-1, 1:-1]
                + courant2[1:-1, 1:-1, 1:-1] * laplacian(p)
            )
            old, p, new = p, new, old
        return p

    return run
