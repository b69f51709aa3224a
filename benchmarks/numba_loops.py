"""The large workloads as Numba's users would write them: explicit loops, fused by hand."""

import math
from typing import Any

import numba
import numpy as np
from numba import prange

from workload import Run, normal

parallel = numba.njit(parallel=True, error_model="numpy")


def heat_plate() -> Run:
    @parallel
    def steps(start: Any) -> Any:
        u, new = start.copy(), start.copy()
        for _ in range(5):
            for i in prange(1, u.shape[0] - 1):
                for j in range(1, u.shape[1] - 1):
                    around = u[i + 1, j] + u[i - 1, j] + u[i, j + 1] + u[i, j - 1]
                    new[i, j] = u[i, j] + 0.2 * (around - 4.0 * u[i, j])
            u, new = new, u
        return u

    start = normal(np, 1500, 1500)
    return lambda: steps(start)


def pairwise_distances() -> Run:
    @parallel
    def means(p: Any) -> Any:
        out = np.empty(len(p))
        for i in prange(len(p)):
            total = 0.0
            for j in range(len(p)):
                x, y, z = p[i, 0] - p[j, 0], p[i, 1] - p[j, 1], p[i, 2] - p[j, 2]
                total += math.sqrt(x * x + y * y + z * z)
            out[i] = total / len(p)
        return out

    points = normal(np, 1500, 3)
    return lambda: means(points)


def layer_norm_softmax() -> Run:
    @parallel
    def rows(x: Any, scale: Any) -> Any:
        out = np.empty_like(x)
        for i in prange(len(x)):
            centred = x[i] - np.float32(x[i].mean())
            y = centred / np.float32(math.sqrt((centred * centred).mean() + 1e-5)) * scale
            weights = np.exp(y - y.max())
            out[i] = weights / weights.sum()
        return out

    x = normal(np, 4096, 1024, dtype=np.float32)
    scale = normal(np, 1024, seed=1, dtype=np.float32)
    return lambda: rows(x, scale)


def pendulum_ensemble() -> Run:
    @parallel
    def energies(start: Any, push: Any) -> Any:
        out = np.empty_like(start)
        for i in prange(len(start)):
            angle, speed = start[i], push[i]
            for _ in range(3):
                speed = speed - 0.01 * (math.sin(angle) + 0.1 * speed)
                angle = angle + 0.01 * speed
            out[i] = 0.5 * speed**2 - math.cos(angle)
        return out

    start, push = normal(np, 2_000_000), normal(np, 2_000_000, seed=1)
    return lambda: energies(start, push)


def option_payoffs() -> Run:
    @parallel
    def moments(shocks: Any) -> Any:
        payoff = np.empty_like(shocks)
        for i in prange(len(shocks)):
            price = 100.0 * math.exp(0.03 + 0.2 * shocks[i])
            payoff[i] = max(price - 100.0, 0.0) if price < 140.0 else 0.0
        return np.array([payoff.mean(), payoff.std()])

    shocks = normal(np, 4_000_000)
    return lambda: moments(shocks)
