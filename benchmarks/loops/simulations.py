"""Complex iteration with masks, and simulations that are classes."""

import math
from typing import Any

from loops.inputs import integers, uniform
from workload import Namespace, Run, normal, workload


@workload("loops", rtol=0)
def mandelbrot(np: Namespace) -> Run:
    xs, ys, limit = np.linspace(-1.99, 0.6, 320), np.linspace(-1.2, 1.2, 240), 60

    def run() -> Any:
        c = xs[None, :] + 1j * ys[:, None]
        z = np.zeros_like(c)
        counts = np.zeros(c.shape, dtype=int)
        for _ in range(limit):
            inside = np.abs(z) < 2.0
            z[inside] = z[inside] ** 2 + c[inside]
            counts[inside] += 1
        return counts

    return run


@workload("loops", rtol=1e-7)
def newton_fractal(np: Namespace) -> Run:
    """The cube root of one that Newton's method finds from each point."""
    xs, ys = np.linspace(-1.5, 1.5, 300), np.linspace(-1.5, 1.5, 300)
    limit, tol = 80, 1e-8

    def run() -> Any:
        x, y = np.meshgrid(xs, ys)
        z = x + 1j * y
        active = np.ones(z.shape, dtype=bool)
        for _ in range(limit):
            step = (z[active] ** 3 - 1) / (3 * z[active] ** 2)
            z[active] -= step
            active[active] = np.abs(step) > tol
            if not active.any():
                break
        return np.angle(z)

    return run


@workload("loops", rtol=1e-7)
def lennard_jones(np: Namespace) -> Run:
    lattice = 1.2 * np.array([[i // 16, i // 4 % 4, i % 4] for i in range(64)])
    kicks, box, dt, steps = 0.5 * normal(np, 64, 3), 4.8, 0.004, 60

    class Gas:
        def __init__(self, position: Any, velocity: Any, box: float, dt: float) -> None:
            self.position, self.velocity = position.copy(), velocity.copy()
            self.box, self.dt = box, dt
            self.force = self.forces()

        def forces(self) -> Any:
            force = np.zeros_like(self.position)
            for i in range(len(force) - 1):
                apart = self.position[i] - self.position[i + 1 :]
                apart -= self.box * np.round(apart / self.box)
                r2 = np.sum(apart**2, axis=1)
                inverse6 = 1.0 / r2**3
                size = np.where(r2 < 2.3**2, 24 * inverse6 * (2 * inverse6 - 1) / r2, 0.0)
                pair = size[:, None] * apart
                force[i] += pair.sum(axis=0)
                force[i + 1 :] -= pair
            return force

        def step(self) -> None:
            self.velocity += 0.5 * self.dt * self.force
            self.position += self.dt * self.velocity
            self.force = self.forces()
            self.velocity += 0.5 * self.dt * self.force

        def kinetic_energy(self) -> Any:
            return 0.5 * np.sum(self.velocity**2)

    def run() -> Any:
        gas = Gas(lattice, kicks, box, dt)
        energies = []
        for _ in range(steps):
            gas.step()
            energies.append(gas.kinetic_energy())
        return np.array(energies)

    return run


@workload("loops")
def ising_model(np: Namespace) -> Run:
    start, beta, sweeps, seed = 2 * integers(np, 0, 2, (32, 32)) - 1, 0.42, 60, 1

    class Ising:
        def __init__(self, spins: Any, beta: float, seed: int) -> None:
            self.spins, self.n, self.beta = spins.copy(), len(spins), beta
            self.rng = np.random.default_rng(seed)

        def flip_cost(self, i: int, j: int) -> Any:
            s, n = self.spins, self.n
            around = s[(i + 1) % n, j] + s[i - 1, j] + s[i, (j + 1) % n] + s[i, j - 1]
            return 2 * s[i, j] * around

        def sweep(self) -> None:
            for i in range(self.n):
                for j in range(self.n):
                    cost = self.flip_cost(i, j)
                    if cost <= 0 or self.rng.random() < math.exp(-self.beta * cost):
                        self.spins[i, j] *= -1

    def run() -> Any:
        model = Ising(start, beta, seed)
        magnetisation = np.zeros(sweeps)
        for t in range(sweeps):
            model.sweep()
            magnetisation[t] = model.spins.mean()
        return magnetisation

    return run


@workload("loops")
def spiking_neurons(np: Namespace) -> Run:
    """Leaky integrate-and-fire neurons that inhibit each other through one shared synapse."""
    currents, dt, steps = uniform(np, 14.0, 26.0, 200), 0.1, 5000

    class Population:
        tau, tau_synapse = 10.0, 5.0
        v_rest, v_threshold, v_reset = -65.0, -50.0, -70.0

        def __init__(self, size: int, dt: float) -> None:
            self.v = np.full(size, self.v_rest)
            self.inhibition = 0.0
            self.dt = dt

        def step(self, current: Any) -> Any:
            self.v += self.dt / self.tau * (self.v_rest - self.v + current - self.inhibition)
            fired = self.v >= self.v_threshold
            self.v[fired] = self.v_reset
            count = np.count_nonzero(fired)
            self.inhibition += 0.05 * count - self.dt / self.tau_synapse * self.inhibition
            return count

    def run() -> Any:
        neurons = Population(len(currents), dt)
        return np.array([neurons.step(currents) for _ in range(steps)])

    return run
