"""Gradients of the small and large workloads, in the spelling that each library allows."""

from typing import Any

import numpy

from workload import Namespace, Run, gradient_of, normal, with_interior, workload


@workload("small_gradient", rtol=1e-7)
def lorenz_gradient(np: Namespace) -> Run:
    def slope(s: Any) -> Any:
        x, y, z = s
        return np.stack([10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z])

    def loss(state: Any) -> Any:
        dt = 0.002
        for _ in range(500):
            k1 = slope(state)
            k2 = slope(state + 0.5 * dt * k1)
            k3 = slope(state + 0.5 * dt * k2)
            k4 = slope(state + dt * k3)
            state = state + dt / 6.0 * (k1 + 2 * k2 + 2 * k3 + k4)
        return np.sum(state**2)

    gradient, start = gradient_of(np, loss), normal(np, 3)
    return lambda: gradient(start)


@workload("small_gradient", rtol=1e-7)
def kalman_gradient(np: Namespace) -> Run:
    readings = normal(np, 300, 2)
    identity, sensor = np.asarray(numpy.eye(4)), np.asarray(numpy.eye(2, 4))
    drift, noise = 0.01 * identity, np.asarray(0.5 * numpy.eye(2))

    def surprise(motion: Any) -> Any:
        mean, cov, total = 0.0 * identity[0], identity, 0.0
        for reading in readings:
            mean = motion @ mean
            cov = motion @ cov @ motion.T + drift
            gain = cov @ sensor.T @ np.linalg.inv(sensor @ cov @ sensor.T + noise)
            miss = reading - sensor @ mean
            mean = mean + gain @ miss
            cov = (identity - gain @ sensor) @ cov
            total = total + miss @ miss
        return total

    gradient = gradient_of(np, surprise)
    start = np.asarray(numpy.eye(4) + 0.1 * numpy.eye(4, k=2))
    return lambda: gradient(start)


@workload("small_gradient", rtol=1e-7)
def nbody_gradient(np: Namespace) -> Run:
    start, mass = normal(np, 8, 3), np.abs(normal(np, 8, seed=1))

    def spread(position: Any) -> Any:
        velocity = 0.0 * start
        for _ in range(500):
            apart = position[None, :, :] - position[:, None, :]
            squared = np.sum(apart**2, axis=-1) + 0.1
            pull = mass / (squared * np.sqrt(squared))
            velocity = velocity + 0.001 * np.sum(apart * pull[:, :, None], axis=1)
            position = position + 0.001 * velocity
        return np.sum(position**2)

    gradient = gradient_of(np, spread)
    return lambda: gradient(start)


@workload("small_gradient")
def heat_rod_gradient(np: Namespace) -> Run:
    start = normal(np, 100)

    def energy(conductivity: Any) -> Any:
        u = start * 1.0
        for _ in range(1000):
            flow = conductivity * (u[2:] - 2 * u[1:-1] + u[:-2])
            u = with_interior(np, u, u[1:-1] + flow)
        return np.sum(u**2)

    gradient, conductivity = gradient_of(np, energy), 0.2 + 0.01 * normal(np, 98, seed=1)
    return lambda: gradient(conductivity)


@workload("small_gradient")
def tiny_network_gradient(np: Namespace) -> Run:
    x, rows = normal(np, 16, 8), np.arange(16)
    labels = rows % 4
    start = 0.3 * normal(np, 8, 16, seed=1), 0.3 * normal(np, 16, 4, seed=2), 0.1 * normal(np, 16)

    def loss(w1: Any, w2: Any, bias: Any) -> Any:
        logits = np.tanh(x @ w1 + bias) @ w2
        logits = logits - np.max(logits, axis=1, keepdims=True)
        return np.sum(np.log(np.sum(np.exp(logits), axis=1)) - logits[rows, labels])

    gradient = gradient_of(np, loss, arguments=3)

    def run() -> Any:
        weights = start
        for _ in range(200):
            weights = tuple(w - 0.01 * g for w, g in zip(weights, gradient(*weights), strict=True))
        return weights[0]

    return run


@workload("small_gradient")
def langevin_gradient(np: Namespace) -> Run:
    data, kicks = normal(np, 50) + 2.0, normal(np, 500, 2, seed=1)

    def log_density(theta: Any) -> Any:
        return -0.5 * np.mean((data - theta[0]) ** 2) * np.exp(-theta[1]) - 0.5 * theta[1]

    gradient = gradient_of(np, log_density)

    def run() -> Any:
        theta = kicks[0]
        for kick in kicks:
            theta = theta + 0.005 * gradient(theta) + 0.1 * kick
        return theta

    return run


@workload("small_gradient", rtol=1e-6)
def solver_gradient(np: Namespace) -> Run:
    root, sides = normal(np, 30, 30), normal(np, 20, 30, seed=1)
    start = root @ root.T + np.asarray(30 * numpy.eye(30))

    def solve(matrix: Any, b: Any) -> Any:
        x, residual, direction = 0.0 * b, b, b
        for _ in range(20):
            image, before = matrix @ direction, residual @ residual
            step = before / (direction @ image)
            x = x + step * direction
            residual = residual - step * image
            direction = residual + residual @ residual / before * direction
        return x

    gradient = gradient_of(np, lambda matrix: sum(np.sum(solve(matrix, b) ** 2) for b in sides))
    return lambda: gradient(start)


@workload("small_gradient")
def warping_gradient(np: Namespace) -> Run:
    """Edit distance between real sequences: element reads, scalar arithmetic and branches."""
    start, other = normal(np, 50), normal(np, 50, seed=1)

    def distance(a: Any) -> Any:
        above = [0.0] + [numpy.inf] * 50
        for i in range(50):
            row = [numpy.inf]
            for j in range(50):
                row.append((a[i] - other[j]) ** 2 + min(above[j], above[j + 1], row[j]))
            above = row
        return above[-1]

    gradient = gradient_of(np, distance)
    return lambda: gradient(start)


@workload("large_gradient")
def heat_plate_gradient(np: Namespace) -> Run:
    def energy(start: Any) -> Any:
        u = start * 1.0
        for _ in range(5):
            around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
            u = with_interior(np, u, u[1:-1, 1:-1] + 0.2 * (around - 4.0 * u[1:-1, 1:-1]))
        return np.sum(u**2)

    gradient, start = gradient_of(np, energy), normal(np, 1500, 1500)
    return lambda: gradient(start)


@workload("large_gradient")
def pairwise_gradient(np: Namespace) -> Run:
    def mean_distance(points: Any) -> Any:
        apart = points[:, None, :] - points[None, :, :]
        return np.mean(np.sqrt(np.sum(apart**2, axis=-1) + 1e-6))

    gradient, points = gradient_of(np, mean_distance), normal(np, 1500, 3)
    return lambda: gradient(points)


@workload("large_gradient", rtol=1e-3)
def layer_norm_gradient(np: Namespace) -> Run:
    x = normal(np, 4096, 1024, dtype=numpy.float32)
    scale = normal(np, 1024, seed=1, dtype=numpy.float32)
    costs = normal(np, 1024, seed=2, dtype=numpy.float32)

    def loss(x: Any, scale: Any) -> Any:
        centred = x - np.mean(x, axis=-1, keepdims=True)
        spread = np.sqrt(np.mean(centred * centred, axis=-1, keepdims=True) + 1e-5)
        y = centred / spread * scale
        weights = np.exp(y - np.max(y, axis=-1, keepdims=True))
        return np.sum(weights / np.sum(weights, axis=-1, keepdims=True) * costs)

    gradient = gradient_of(np, loss, arguments=2)
    return lambda: gradient(x, scale)[0]


@workload("large_gradient")
def pendulum_gradient(np: Namespace) -> Run:
    start, push = normal(np, 2_000_000), normal(np, 2_000_000, seed=1)

    def energy(angle: Any) -> Any:
        speed = push
        for _ in range(3):
            speed = speed - 0.01 * (np.sin(angle) + 0.1 * speed)
            angle = angle + 0.01 * speed
        return np.sum(0.5 * speed**2 - np.cos(angle))

    gradient = gradient_of(np, energy)
    return lambda: gradient(start)


@workload("large_gradient")
def option_gradient(np: Namespace) -> Run:
    shocks = normal(np, 4_000_000)

    def value(market: Any) -> Any:
        price = market[0] * np.exp(market[1] + market[2] * shocks)
        return np.mean(np.where(price < 140.0, np.clip(price - 100.0, 0.0, 1e9), 0.0))

    gradient, market = gradient_of(np, value), np.asarray(numpy.array([100.0, 0.03, 0.2]))
    return lambda: gradient(market)


@workload("large_gradient", rtol=1e-2)
def image_gradient(np: Namespace) -> Run:
    luminance = np.asarray(numpy.array([0.3, 0.59, 0.11], dtype=numpy.float32))

    def variation(image: Any) -> Any:
        grey = np.sum(image * luminance, axis=-1)
        rows = grey[:-2] + 2 * grey[1:-1] + grey[2:]
        columns = grey[:, :-2] + 2 * grey[:, 1:-1] + grey[:, 2:]
        across, down = rows[:, 2:] - rows[:, :-2], columns[2:] - columns[:-2]
        return np.sum(np.sqrt(across**2 + down**2 + 1e-2))

    gradient, image = gradient_of(np, variation), normal(np, 1200, 1600, 3, dtype=numpy.float32)
    return lambda: gradient(image)


@workload("large_gradient")
def kmeans_gradient(np: Namespace) -> Run:
    points, centres = normal(np, 200_000, 4), normal(np, 8, 4, seed=1)

    def inertia(centres: Any) -> Any:
        return np.sum(np.min(np.sum((points[:, None, :] - centres) ** 2, axis=2), axis=1))

    gradient = gradient_of(np, inertia)
    return lambda: gradient(centres)


@workload("large_gradient", rtol=1e-3)
def network_gradient(np: Namespace) -> Run:
    x = normal(np, 20_000, 32, dtype=numpy.float32)
    target = normal(np, 20_000, 8, seed=1, dtype=numpy.float32)
    w1 = 0.2 * normal(np, 32, 128, seed=2, dtype=numpy.float32)
    w2 = 0.1 * normal(np, 128, 8, seed=3, dtype=numpy.float32)

    def loss(w1: Any, w2: Any) -> Any:
        return np.mean((np.tanh(x @ w1 + 0.1) @ w2 - target) ** 2)

    gradient = gradient_of(np, loss, arguments=2)
    return lambda: gradient(w1, w2)[0]
