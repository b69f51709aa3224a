"""Three solvers: particles in a plasma, lattice Boltzmann flow, and spectral vorticity."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Plasma:
    x: np.ndarray
    v: np.ndarray
    cells: int = 16
    length: float = 2 * np.pi

    def field(self):
        dx = self.length / self.cells
        position = self.x / dx
        left = np.floor(position).astype(int)
        share = position - left
        left %= self.cells
        right = (left + 1) % self.cells
        density = np.bincount(left, weights=1 - share, minlength=self.cells)
        np.add.at(density, right, share)
        density *= self.cells / self.x.size
        k = 2 * np.pi * np.fft.rfftfreq(self.cells, d=dx)
        charge = np.fft.rfft(1 - density)
        potential = np.zeros_like(charge)
        potential[1:] = charge[1:] / k[1:] ** 2
        e = np.fft.irfft(-1j * k * potential, self.cells)
        return e[left] * (1 - share) + e.take(right) * share

    def step(self, dt):
        self.v -= dt * self.field()
        self.x += dt * self.v
        np.mod(self.x, self.length, out=self.x)


class Channel:
    """D2Q9 flow past a cylinder."""

    directions = np.array([(i, j) for i in (0, 1, -1) for j in (0, 1, -1)])
    weights = np.array([4 / 9, 1 / 9, 1 / 36])[np.abs(directions).sum(axis=1)]
    opposite = (0, 2, 1, 6, 8, 7, 3, 5, 4)

    def __init__(self, density, inflow, tau):
        nx, ny = density.shape
        x, y = np.meshgrid(np.arange(nx), np.arange(ny), indexing="ij")
        self.solid = (x - nx / 3) ** 2 + (y - ny / 2) ** 2 < (ny / 5) ** 2
        self.solid[:, [0, -1]] = True
        self.inflow, self.tau = inflow, tau
        u = np.zeros((2, nx, ny))
        u[0, ~self.solid] = inflow
        self.f = self.equilibrium(density, u)

    def equilibrium(self, rho, u):
        cu = 3 * np.einsum("qd,dxy->qxy", self.directions, u)
        speed2 = (u**2).sum(0)
        return rho * self.weights[:, np.newaxis, np.newaxis] * (1 + cu + cu**2 / 2 - 1.5 * speed2)

    def moments(self):
        rho = self.f.sum(axis=0)
        return rho, np.tensordot(self.directions.T, self.f, axes=1) / rho

    def step(self):
        self.f[6:, -1] = self.f[6:, -2]
        rho, u = self.moments()
        u[:, 0, 1:-1] = [[self.inflow], [0.0]]
        after = self.f + (self.equilibrium(rho, u) - self.f) / self.tau
        for q, back in enumerate(self.opposite):
            after[q, self.solid] = self.f[back, self.solid]
        for q, shift in enumerate(self.directions):
            self.f[q] = np.roll(after[q], shift, axis=(0, 1))

    def vorticity(self):
        ux, uy = self.moments()[1]
        curl = np.gradient(uy, axis=0) - np.gradient(ux, axis=1)
        curl[self.solid] = np.nan
        return curl


def decay(vorticity, viscosity, steps, dt=0.05):
    """Two-dimensional turbulence, by Heun's method with an integrating factor."""
    n, m = vorticity.shape
    kx, ky = np.meshgrid(np.fft.fftfreq(n) * n, np.fft.rfftfreq(m) * m, indexing="ij", sparse=True)
    k2 = kx**2 + ky**2
    with np.errstate(divide="ignore"):
        inverse = np.where(k2 > 0, 1 / k2, 0)
    resolved = (abs(kx) < n / 3) & (abs(ky) < m / 3)
    damping = np.exp(-viscosity * k2 * dt)

    def advection(w):
        psi = w * inverse
        u, v, wx, wy = np.fft.irfft2(1j * np.stack([ky * psi, -kx * psi, kx * w, ky * w]), s=(n, m))
        return -np.fft.rfft2(u * wx + v * wy) * resolved

    w = np.fft.rfft2(vorticity)
    for _ in range(steps):
        slope = advection(w)
        guess = damping * (w + dt * slope)
        w = damping * (w + dt / 2 * slope) + dt / 2 * advection(guess)
    shells = np.rint(np.sqrt(k2)).astype(np.intp)
    energy = np.bincount(shells.ravel(), (inverse * (w * w.conj()).real).ravel()) / (n * m) ** 2
    return np.fft.irfft2(w, s=(n, m)), energy


def two_streams(ripple, speed):
    x = np.linspace(0, 2 * np.pi, ripple.size, endpoint=False) + 0.1 * ripple.ravel()
    v = np.full(x.shape, speed)
    v[1::2] *= -1
    return Plasma(x, v)


def start(n=8):
    return np.random.default_rng(1).standard_normal((n + 2, n))


def parameters():
    return np.array([0.08, 0.7, 0.3])


def objective(p, noise):
    """A sum of energies, for an inflow speed, a relaxation time and a beam speed."""
    channel = Channel(1 + 0.01 * noise, inflow=p[0], tau=p[1])
    channel.step()
    plasma = two_streams(noise, p[2])
    plasma.step(0.2)
    _, energy = decay(noise, p[1] / 10, steps=1)
    return np.nansum(channel.vorticity() ** 2) + plasma.v.var() + energy[1:4].sum()


def main(n=12):
    noise = start(n)
    channel = Channel(np.ones(noise.shape), 0.05, 0.6)
    plasma = two_streams(noise, 0.5)
    for _ in range(4):
        channel.step()
        plasma.step(0.1)
    vorticity, energy = decay(noise, 0.01, steps=3)
    return {
        "curl": channel.vorticity(),
        "mass": channel.f.sum(),
        "phase space": np.histogram2d(plasma.x, plasma.v, bins=(4, 3))[0],
        "particles": np.column_stack((plasma.x, plasma.v)),
        "vorticity": vorticity,
        "energy": energy,
    }
