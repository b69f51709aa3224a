"""Scalar recurrences, dynamic programming and bit twiddling."""

import math
from typing import Any

from loops.inputs import integers, uniform
from workload import Namespace, Run, normal, workload


@workload("loops")
def garch_likelihood(np: Namespace) -> Run:
    returns = 0.01 * normal(np, 60_000)
    omega, alpha, beta = 2e-6, 0.08, 0.9

    def run() -> Any:
        n = len(returns)
        sigma2 = np.empty(n)
        sigma2[0] = np.var(returns)
        for t in range(1, n):
            sigma2[t] = omega + alpha * returns[t - 1] ** 2 + beta * sigma2[t - 1]
        return -0.5 * np.sum(np.log(2 * np.pi * sigma2) + returns**2 / sigma2)

    return run


@workload("loops")
def kepler_orbit(np: Namespace) -> Run:
    mean_anomalies, e = uniform(np, 0.0, 2 * math.pi, 25_000), 0.6

    def eccentric_anomaly(m: float, e: float, tol: float = 1e-12) -> float:
        anomaly, step = m, 1.0
        while abs(step) > tol:
            step = (anomaly - e * math.sin(anomaly) - m) / (1 - e * math.cos(anomaly))
            anomaly -= step
        return anomaly

    def run() -> Any:
        radii = []
        for m in mean_anomalies:
            radii.append(1 - e * math.cos(eccentric_anomaly(m, e)))
        return np.array(radii)

    return run


@workload("loops", rtol=0)
def sequence_alignment(np: Namespace) -> Run:
    """The Needleman-Wunsch table."""
    a, b = integers(np, 0, 4, 400), integers(np, 0, 4, 360, seed=1)
    match, mismatch, gap = 2, -1, -2

    def run() -> Any:
        n, m = len(a), len(b)
        score = np.zeros((n + 1, m + 1), dtype=np.int64)
        score[:, 0] = gap * np.arange(n + 1)
        score[0, :] = gap * np.arange(m + 1)
        for i in range(1, n + 1):
            for j in range(1, m + 1):
                diagonal = score[i - 1, j - 1] + (match if a[i - 1] == b[j - 1] else mismatch)
                score[i, j] = max(diagonal, score[i - 1, j] + gap, score[i, j - 1] + gap)
        return score

    return run


@workload("loops")
def knapsack(np: Namespace) -> Run:
    weights, values = integers(np, 1, 100, 3000), uniform(np, 1.0, 50.0, 3000, seed=1)
    capacity = 10_000

    def run() -> Any:
        best = np.zeros(capacity + 1)
        for weight, value in zip(weights, values, strict=True):
            best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
        return best

    return run


@workload("loops", rtol=0)
def viterbi(np: Namespace) -> Run:
    log_move = np.log(uniform(np, 0.01, 0.15, (12, 12)))
    log_emit = np.log(uniform(np, 0.01, 0.1, (12, 20), seed=1))
    observed = integers(np, 0, 20, 6000, seed=2)

    def run() -> Any:
        steps, states = len(observed), len(log_move)
        back = np.zeros((steps, states), dtype=int)
        delta = log_emit[:, observed[0]]
        for t in range(1, steps):
            scores = delta[:, None] + log_move
            back[t] = np.argmax(scores, axis=0)
            delta = np.max(scores, axis=0) + log_emit[:, observed[t]]
        path = np.zeros(steps, dtype=int)
        path[-1] = np.argmax(delta)
        for t in range(steps - 2, -1, -1):
            path[t] = back[t + 1, path[t + 1]]
        return path

    return run


@workload("loops", rtol=0)
def crc32(np: Namespace) -> Run:
    message = integers(np, 0, 256, 60_000).astype(np.uint8)

    def run() -> Any:
        crc = 0xFFFFFFFF
        for byte in message:
            crc ^= int(byte)
            for _ in range(8):
                if crc & 1:
                    crc = (crc >> 1) ^ 0xEDB88320
                else:
                    crc >>= 1
        return crc ^ 0xFFFFFFFF

    return run


@workload("loops", rtol=0)
def xorshift_weights(np: Namespace) -> Run:
    """A test of a generator: the histogram of the number of bits set in its words."""
    seed, draws = 2463534242, 70_000

    def xorshift32(x: int) -> int:
        x ^= (x << 13) & 0xFFFFFFFF
        x ^= x >> 17
        x ^= (x << 5) & 0xFFFFFFFF
        return x

    def popcount(x: int) -> int:
        count = 0
        while x:
            x &= x - 1
            count += 1
        return count

    def run() -> Any:
        histogram = np.zeros(33, dtype=np.int64)
        state = seed
        for _ in range(draws):
            state = xorshift32(state)
            histogram[popcount(state)] += 1
        return histogram

    return run
