"""Sliding windows, and filters on small matrices, with no allocation inside a loop."""

import math
from typing import Any

import numpy as np
from numba import prange

from loops.numba_ports import fast, inline, parallel


@parallel
def rolling_zscore(prices: Any, width: int) -> Any:
    z = np.zeros(len(prices))
    for t in prange(len(prices) - width):
        total = squares = 0.0
        for k in range(width):
            total += prices[np.uint64(t + k)]
        mean = total / width
        for k in range(width):
            squares += (prices[np.uint64(t + k)] - mean) ** 2
        z[t + width] = (prices[t + width] - mean) / math.sqrt(squares / width)
    return z


@parallel
def template_match(image: Any, template: Any) -> Any:
    h, w = template.shape
    cost = np.zeros((image.shape[0] - h + 1, image.shape[1] - w + 1))
    for i in prange(cost.shape[0]):
        for di in range(h):
            for dj in range(w):
                # The long loop is innermost, so that it vectorises.
                value = template[di, dj]
                for j in range(cost.shape[1]):
                    cost[i, j] += (image[i + di, j + dj] - value) ** 2
    return cost


@inline
def product(a: Any, b: Any, out: Any, rows: int, inner: int, columns: int) -> None:
    """With constant sizes this unrolls, and beats a call to BLAS."""
    for i in range(rows):
        for j in range(columns):
            total = 0.0
            for k in range(inner):
                total += a[i, k] * b[k, j]
            out[i, j] = total


@fast
def extended_kalman(readings: Any, motion: Any, drift: Any, noise: Any, guess: Any) -> Any:
    track = np.empty((len(readings), 4))
    x, ahead, cov, work = guess.copy().reshape(4, 1), np.empty((4, 1)), np.eye(4), np.empty((4, 4))
    sensor, seen, cross, s = np.zeros((2, 4)), np.empty((2, 4)), np.empty((4, 2)), np.empty((2, 2))
    motion_t, sensor_t = motion.T, sensor.T
    for k in range(len(readings)):
        product(motion, x, ahead, 4, 4, 1)
        product(motion, cov, work, 4, 4, 4)
        product(work, motion_t, cov, 4, 4, 4)
        for i in range(4):
            for j in range(4):
                cov[i, j] += drift[i, j]
        east, north = ahead[0, 0], ahead[1, 0]
        r = math.sqrt(east * east + north * north)
        sensor[0, 0], sensor[0, 1] = east / r, north / r
        sensor[1, 0], sensor[1, 1] = -north / (r * r), east / (r * r)
        product(cov, sensor_t, cross, 4, 2, 2)
        product(sensor, cov, seen, 2, 2, 4)
        product(sensor, cross, s, 2, 2, 2)
        a, b = s[0, 0] + noise[0, 0], s[0, 1] + noise[0, 1]
        c, d = s[1, 0] + noise[1, 0], s[1, 1] + noise[1, 1]
        scale = 1 / (a * d - b * c)
        miss, turn = readings[k, 0] - r, readings[k, 1] - math.atan2(north, east)
        for i in range(4):
            first = (cross[i, 0] * d - cross[i, 1] * c) * scale
            second = (cross[i, 1] * a - cross[i, 0] * b) * scale
            track[k, i] = x[i, 0] = ahead[i, 0] + first * miss + second * turn
            for j in range(4):
                cov[i, j] -= first * seen[0, j] + second * seen[1, j]
    return track


TAPS = 8  # a constant, so that the loops unroll


@fast
def rls_filter(signal: Any, desired: Any, forget: float) -> Any:
    w, p, errors = np.zeros(TAPS), 100.0 * np.eye(TAPS), np.zeros(len(signal))
    x, px, xp = np.empty(TAPS), np.empty(TAPS), np.empty(TAPS)
    for n in range(TAPS - 1, len(signal)):
        for i in range(TAPS):
            x[i] = signal[n - i]
        power, error = forget, desired[n]
        for i in range(TAPS):
            row = column = 0.0
            for j in range(TAPS):
                row += p[i, j] * x[j]
                column += x[j] * p[j, i]
            px[i], xp[i] = row, column
            power += x[i] * row
            error -= w[i] * x[i]
        errors[n] = error
        for i in range(TAPS):
            gain = px[i] / power
            w[i] += gain * error
            for j in range(TAPS):
                p[i, j] = (p[i, j] - gain * xp[j]) / forget
    return errors
