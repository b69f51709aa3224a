"""An ordinary NumPy program. Run it with `python`, then with `arrayx run`."""

import time

import numpy as np


def orbits() -> float:
    """Many steps on small arrays: the final kinetic energy of six gravitating bodies."""
    position = np.random.default_rng(0).normal(size=(6, 3))
    velocity = np.zeros((6, 3))
    for _ in range(10_000):
        apart = position[None] - position[:, None]
        squared = np.sum(apart**2, axis=-1, keepdims=True) + 0.1
        velocity += 1e-4 * np.sum(apart / (squared * np.sqrt(squared)), axis=1)
        position += 1e-4 * velocity
    return float(0.5 * np.sum(velocity**2))


def neighbours() -> float:
    """A few steps on large arrays: the mean distance from a point to its nearest neighbour."""
    points = np.random.default_rng(1).random((2000, 3))
    distances = np.sqrt(np.sum((points[:, None] - points[None]) ** 2, axis=-1))
    np.fill_diagonal(distances, np.inf)
    return float(distances.min(axis=1).mean())


if __name__ == "__main__":
    print(f"Running on {np.__name__}")
    for task in (orbits, neighbours):
        start = time.perf_counter()
        answer = task()
        print(f"  {task.__name__:<12}{answer:.15f}  [{time.perf_counter() - start:.3f} s]")
