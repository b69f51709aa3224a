"""Programs on millions of elements, written so that every peer can run them."""

from typing import Any

import numpy

from workload import Namespace, Run, assign, normal, workload


@workload("large")
def heat_plate(np: Namespace) -> Run:
    start = normal(np, 1500, 1500)
    inside = (slice(1, -1), slice(1, -1))

    def run() -> Any:
        u = start * 1.0
        for _ in range(5):
            around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
            u = assign(u, inside, u[inside] + 0.2 * (around - 4.0 * u[inside]))
        return u

    return run


@workload("large")
def pairwise_distances(np: Namespace) -> Run:
    points = normal(np, 1500, 3)

    def run() -> Any:
        apart = points[:, None, :] - points[None, :, :]
        return np.mean(np.sqrt(np.sum(apart**2, axis=-1)), axis=1)

    return run


@workload("large", rtol=1e-3)
def layer_norm_softmax(np: Namespace) -> Run:
    x = normal(np, 4096, 1024, dtype=numpy.float32)
    scale = normal(np, 1024, seed=1, dtype=numpy.float32)

    def run() -> Any:
        centred = x - np.mean(x, axis=-1, keepdims=True)
        spread = np.sqrt(np.mean(centred * centred, axis=-1, keepdims=True) + 1e-5)
        y = centred / spread * scale
        weights = np.exp(y - np.max(y, axis=-1, keepdims=True))
        return weights / np.sum(weights, axis=-1, keepdims=True)

    return run


@workload("large")
def pendulum_ensemble(np: Namespace) -> Run:
    start, push = normal(np, 2_000_000), normal(np, 2_000_000, seed=1)

    def run() -> Any:
        angle, speed = start, push
        for _ in range(3):
            speed = speed - 0.01 * (np.sin(angle) + 0.1 * speed)
            angle = angle + 0.01 * speed
        return 0.5 * speed**2 - np.cos(angle)

    return run


@workload("large")
def option_payoffs(np: Namespace) -> Run:
    shocks = normal(np, 4_000_000)

    def run() -> Any:
        price = 100.0 * np.exp(0.03 + 0.2 * shocks)
        payoff = np.where(price < 140.0, np.clip(price - 100.0, 0.0, None), 0.0)
        return np.stack([np.mean(payoff), np.std(payoff)])

    return run


@workload("large", rtol=1e-3)
def image_edges(np: Namespace) -> Run:
    image = normal(np, 1200, 1600, 3, dtype=numpy.float32)
    luminance = np.asarray(numpy.array([0.3, 0.59, 0.11], dtype=numpy.float32))

    def run() -> Any:
        grey = np.sum(image * luminance, axis=-1)
        rows = grey[:-2] + 2 * grey[1:-1] + grey[2:]
        columns = grey[:, :-2] + 2 * grey[:, 1:-1] + grey[:, 2:]
        across, down = rows[:, 2:] - rows[:, :-2], columns[2:] - columns[:-2]
        strength = np.sqrt(across**2 + down**2)
        return strength / np.max(strength)

    return run


@workload("large")
def kmeans_step(np: Namespace) -> Run:
    points, centres = normal(np, 200_000, 4), normal(np, 8, 4, seed=1)

    def run() -> Any:
        squared = np.sum((points[:, None, :] - centres) ** 2, axis=2)
        member = np.argmin(squared, axis=1)[:, None] == np.arange(8)
        weights = np.astype(member, np.float64)
        return weights.T @ points / np.sum(weights, axis=0)[:, None]

    return run


@workload("large", rtol=1e-3)
def network_step(np: Namespace) -> Run:
    x = normal(np, 20_000, 32, dtype=numpy.float32)
    target = normal(np, 20_000, 8, seed=1, dtype=numpy.float32)
    w1 = 0.2 * normal(np, 32, 128, seed=2, dtype=numpy.float32)
    w2 = 0.1 * normal(np, 128, 8, seed=3, dtype=numpy.float32)

    def run() -> Any:
        hidden = np.tanh(x @ w1 + 0.1)
        error = (hidden @ w2 - target) / 20_000
        back = (error @ w2.T) * (1 - hidden**2)
        return w1 - 0.1 * (x.T @ back + np.sum(back, axis=0))

    return run
