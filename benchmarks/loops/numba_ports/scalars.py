"""Scalar recurrences, dynamic programming and bit twiddling."""

import math
from typing import Any

import numpy as np
from numba import prange
from numba.extending import intrinsic

from loops.numba_ports import fast, parallel, serial


@fast
def garch_likelihood(returns: Any, omega: float, alpha: float, beta: float) -> float:
    sigma2, total = np.var(returns), 0.0
    for t in range(len(returns)):
        square = returns[t] * returns[t]
        total += math.log(2 * math.pi * sigma2) + square / sigma2
        sigma2 = omega + alpha * square + beta * sigma2
    return -0.5 * total


@parallel
def kepler_orbit(mean_anomalies: Any, e: float) -> Any:
    radii = np.empty_like(mean_anomalies)
    for i in prange(len(radii)):
        m = mean_anomalies[i]
        anomaly, step = m, 1.0
        while abs(step) > 1e-12:
            step = (anomaly - e * math.sin(anomaly) - m) / (1 - e * math.cos(anomaly))
            anomaly -= step
        radii[i] = 1 - e * math.cos(anomaly)
    return radii


@fast
def sequence_alignment(a: Any, b: Any, match: int, mismatch: int, gap: int) -> Any:
    score = np.empty((len(a) + 1, len(b) + 1), np.int64)
    for j in range(len(b) + 1):
        score[0, j] = gap * j
    for i in range(len(a)):
        letter, left = a[i], gap * (i + 1)
        score[i + 1, 0] = left
        for j in range(len(b)):
            diagonal = score[i, j] + (match if letter == b[j] else mismatch)
            left = max(max(diagonal, score[i, j + 1] + gap), left + gap)
            score[i + 1, j + 1] = left
    return score


@fast
def knapsack(weights: Any, values: Any, capacity: int) -> Any:
    best, new = np.zeros(capacity + 1), np.zeros(capacity + 1)
    for item in range(len(weights)):
        weight, value = weights[item], values[item]
        for c in range(weight):
            new[c] = best[c]
        # Views and a second buffer let the loop vectorise.
        without, out = best[weight:], new[weight:]
        for c in range(len(out)):
            out[c] = max(without[c], best[c] + value)
        best, new = new, best
    return best


@serial
def viterbi(log_move: Any, log_emit: Any, observed: Any) -> Any:
    steps, states = len(observed), len(log_move)
    back, arrive = np.empty((steps, states), np.int32), log_move.T.copy()
    delta, new = log_emit[:, observed[0]].copy(), np.empty(states)
    for t in range(1, steps):
        for j in range(states):
            best, origin = -np.inf, 0
            for i in range(states):
                score = delta[i] + arrive[j, i]
                if score > best:
                    best, origin = score, i
            new[j], back[t, j] = best + log_emit[j, observed[t]], origin
        for j in range(states):
            delta[j] = new[j]
    path = np.empty(steps, np.int64)
    path[-1] = np.argmax(delta)
    for t in range(steps - 2, -1, -1):
        path[t] = back[t + 1, path[t + 1]]
    return path


@serial
def crc32(message: Any) -> int:
    crc = 0xFFFFFFFF
    for i in range(len(message)):
        crc ^= message[i]
        for _ in range(8):
            crc = (crc >> 1) ^ (0xEDB88320 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@serial
def xorshift_weights(seed: int, draws: int) -> Any:
    histogram, state = np.zeros(33, np.int64), seed
    for _ in range(draws):
        state ^= (state << 13) & 0xFFFFFFFF
        state ^= state >> 17
        state ^= (state << 5) & 0xFFFFFFFF
        histogram[popcount(state)] += 1
    return histogram
