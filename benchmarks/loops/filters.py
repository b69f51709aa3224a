"""Sliding windows, and filters on small matrices."""

import math
from typing import Any

from workload import Namespace, Run, normal, workload


@workload("loops")
def rolling_zscore(np: Namespace) -> Run:
    prices, width = 100 + np.cumsum(0.1 * normal(np, 8000)), 60

    def run() -> Any:
        z = np.zeros(len(prices))
        for t in range(width, len(prices)):
            window = prices[t - width : t]
            z[t] = (prices[t] - window.mean()) / window.std()
        return z

    return run


@workload("loops")
def template_match(np: Namespace) -> Run:
    image, template = normal(np, 140, 140), normal(np, 11, 11, seed=1)

    def run() -> Any:
        h, w = template.shape
        cost = np.zeros((image.shape[0] - h + 1, image.shape[1] - w + 1))
        for i in range(cost.shape[0]):
            for j in range(cost.shape[1]):
                patch = image[i : i + h, j : j + w]
                cost[i, j] = np.sum((patch - template) ** 2)
        return cost

    return run


@workload("loops", rtol=1e-7)
def extended_kalman(np: Namespace) -> Run:
    """Tracks position and velocity in a plane from ranges and bearings."""
    t = 0.1 * np.arange(2000)
    east, north = 30 + 10 * np.cos(0.1 * t), 20 + 10 * np.sin(0.1 * t)
    readings = np.stack([np.hypot(east, north), np.arctan2(north, east)], axis=1)
    readings += normal(np, 2000, 2) * np.array([0.5, 0.02])
    motion, drift = np.eye(4) + 0.1 * np.eye(4, k=2), 0.01 * np.eye(4)
    noise, guess = np.diag(np.array([0.25, 4e-4])), np.array([40.0, 20.0, 0.0, 0.0])

    def observe(x: Any) -> tuple[Any, Any]:
        r = math.hypot(x[0], x[1])
        jacobian = np.array([[x[0] / r, x[1] / r, 0, 0], [-x[1] / r**2, x[0] / r**2, 0, 0]])
        return np.array([r, math.atan2(x[1], x[0])]), jacobian

    def run() -> Any:
        x, cov = guess.copy(), np.eye(4)
        track = np.empty((len(readings), 4))
        for k, z in enumerate(readings):
            x = motion @ x
            cov = motion @ cov @ motion.T + drift
            expected, sensor = observe(x)
            gain = cov @ sensor.T @ np.linalg.inv(sensor @ cov @ sensor.T + noise)
            x = x + gain @ (z - expected)
            cov = (np.eye(4) - gain @ sensor) @ cov
            track[k] = x
        return track

    return run


@workload("loops", rtol=1e-7)
def rls_filter(np: Namespace) -> Run:
    """Recursive least squares, which learns an echo."""
    signal, taps, forget = normal(np, 5000), 8, 0.999
    desired = 0.7 * signal - 0.3 * np.roll(signal, 3) + 0.05 * normal(np, 5000, seed=1)

    def run() -> Any:
        w, p = np.zeros(taps), 100.0 * np.eye(taps)
        errors = np.zeros(len(signal))
        for n in range(taps - 1, len(signal)):
            x = signal[n - taps + 1 : n + 1][::-1]
            px = p @ x
            gain = px / (forget + x @ px)
            errors[n] = desired[n] - w @ x
            w += gain * errors[n]
            p = (p - np.outer(gain, x @ p)) / forget
        return errors

    return run
