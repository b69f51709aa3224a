"""Programs on small arrays, where the cost of each call decides the speed."""

from typing import Any

from workload import Namespace, Run, normal, workload


@workload("small")
def lorenz_rk4(np: Namespace) -> Run:
    def slope(s: Any) -> Any:
        x, y, z = s
        return np.array([10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z])

    def run() -> Any:
        state, dt = np.array([1.0, 1.0, 1.0]), 0.002
        path = np.empty((2000, 3))
        for step in range(2000):
            k1 = slope(state)
            k2 = slope(state + 0.5 * dt * k1)
            k3 = slope(state + 0.5 * dt * k2)
            k4 = slope(state + dt * k3)
            state = state + dt / 6.0 * (k1 + 2 * k2 + 2 * k3 + k4)
            path[step] = state
        return path

    return run


@workload("small")
def kalman_filter(np: Namespace) -> Run:
    readings = normal(np, 1000, 2)
    motion = np.eye(4) + 0.1 * np.eye(4, k=2)
    sensor = np.eye(2, 4)
    drift, noise = 0.01 * np.eye(4), 0.5 * np.eye(2)

    def run() -> Any:
        mean, cov = np.zeros(4), np.eye(4)
        for reading in readings:
            mean = motion @ mean
            cov = motion @ cov @ motion.T + drift
            gain = cov @ sensor.T @ np.linalg.inv(sensor @ cov @ sensor.T + noise)
            mean = mean + gain @ (reading - sensor @ mean)
            cov = (np.eye(4) - gain @ sensor) @ cov
        return mean

    return run


@workload("small")
def nbody_leapfrog(np: Namespace) -> Run:
    start, mass = normal(np, 8, 3), np.abs(normal(np, 8, seed=1))

    def run() -> Any:
        position, velocity = start.copy(), np.zeros((8, 3))
        for _ in range(1000):
            apart = position[None, :, :] - position[:, None, :]
            squared = np.sum(apart**2, axis=-1) + 0.1
            pull = mass / (squared * np.sqrt(squared))
            velocity += 0.001 * np.sum(apart * pull[:, :, None], axis=1)
            position += 0.001 * velocity
        return position

    return run


@workload("small")
def heat_rod(np: Namespace) -> Run:
    def run() -> Any:
        u = np.sin(np.linspace(0.0, 3.0, 100))
        for _ in range(5000):
            u[1:-1] += 0.2 * (u[2:] - 2 * u[1:-1] + u[:-2])
            u[0], u[-1] = u[1], 0.0
        return u

    return run


@workload("small")
def tiny_network(np: Namespace) -> Run:
    x, labels = normal(np, 16, 8), np.arange(16) % 4
    first, second = 0.3 * normal(np, 8, 16, seed=1), 0.3 * normal(np, 16, 4, seed=2)

    def run() -> Any:
        w1, w2, bias = first.copy(), second.copy(), np.zeros(16)
        for _ in range(500):
            hidden = np.maximum(x @ w1 + bias, 0)
            logits = hidden @ w2
            p = np.exp(logits - logits.max(axis=1, keepdims=True))
            p /= p.sum(axis=1, keepdims=True)
            p[np.arange(16), labels] -= 1
            back = (p @ w2.T) * (hidden > 0)
            w2 -= 0.01 * hidden.T @ p
            w1 -= 0.01 * x.T @ back
            bias -= 0.01 * back.sum(axis=0)
        return w1

    return run


@workload("small")
def metropolis(np: Namespace) -> Run:
    data = normal(np, 50) + 2.0

    def log_density(theta: Any) -> Any:
        return -0.5 * np.mean((data - theta[0]) ** 2) * np.exp(-theta[1]) - 0.5 * theta[1]

    def run() -> Any:
        rng = np.random.default_rng(0)
        theta = np.zeros(2)
        level, chain = log_density(theta), []
        for _ in range(2000):
            proposal = theta + 0.5 * rng.standard_normal(2)
            candidate = log_density(proposal)
            if np.log(rng.random()) < candidate - level:
                theta, level = proposal, candidate
            chain.append(theta)
        return np.array(chain)

    return run


@workload("small", rtol=1e-6)
def conjugate_gradient(np: Namespace) -> Run:
    root = normal(np, 30, 30)
    matrix, sides = root @ root.T + 30 * np.eye(30), normal(np, 100, 30, seed=1)

    def solve(b: Any) -> Any:
        x, residual = np.zeros_like(b), b.copy()
        direction = residual.copy()
        while np.linalg.norm(residual) > 1e-9:
            image, before = matrix @ direction, np.dot(residual, residual)
            step = before / np.dot(direction, image)
            x += step * direction
            residual -= step * image
            direction = residual + np.dot(residual, residual) / before * direction
        return x

    return lambda: np.stack([solve(b) for b in sides])


@workload("small")
def edit_distance(np: Namespace) -> Run:
    """Element reads and writes alone, with no whole-array operation to win time back."""
    a, b = np.arange(150) * 7 % 11, np.arange(150) * 5 % 13

    def run() -> Any:
        cost = np.zeros((151, 151))
        cost[0], cost[:, 0] = np.arange(151), np.arange(151)
        for i in range(1, 151):
            for j in range(1, 151):
                swap = cost[i - 1, j - 1] + (0.0 if a[i - 1] == b[j - 1] else 1.0)
                cost[i, j] = min(cost[i - 1, j] + 1.0, cost[i, j - 1] + 1.0, swap)
        return cost

    return run


@workload("scalar")
def scalar_loop(np: Namespace) -> Run:
    """100,000 operations on a reduction's result and on elements, beside one large array."""
    x = normal(np, 200_000)

    def run() -> Any:
        level = np.mean(x * x)
        for i in range(25_000):
            level = np.tanh(0.5 * level + x[i])
        return level

    return run
