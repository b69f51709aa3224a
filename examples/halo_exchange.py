"""Heat flows along a rod that is split among the ranks. The gradient flows back through the halos.

mpiexec -n 3 python examples/halo_exchange.py
"""

from typing import Any

import arrayx as np
from arrayx import distributed as dist

CELLS, STEPS, RATE = 60, 100, 0.2


def with_halo(u: Any) -> Any:
    """This rank's cells between one from each neighbour. Beyond the ends of the rod it is 0."""
    padded = np.pad(u, 1)
    sides = [(0, dist.rank() - 1), (-1, dist.rank() + 1)]
    sides = [(end, neighbour) for end, neighbour in sides if neighbour in dist.world()]
    sending = [dist.isend(u[end], neighbour) for end, neighbour in sides]
    for end, neighbour in sides:
        padded[end] = dist.recv(u[end], neighbour)
    for handle in sending:
        handle.wait()
    return padded


def energy(u: Any, steps: int) -> Any:
    """The energy that ends up in this rank's cells."""
    for _ in range(steps):
        padded = with_halo(u)
        u = u + RATE * (padded[2:] - 2 * u + padded[:-2])
    return np.sum(u**2)


gradient = np.grad(energy)
"""Of the whole rod's energy, by this rank's first temperatures."""


if __name__ == "__main__":
    pieces = np.array_split(np.linspace(0, 1, CELLS), dist.size())
    slopes = dist.gather(gradient(pieces[dist.rank()], STEPS), sizes=[*map(len, pieces)])
    if slopes is not None:
        print(f"ranks: {dist.size()}; every tenth slope: {slopes[::10].round(6)}")
