"""Sliding windows as sums of shifted arrays, and filters as scans."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from loops.jax_ports import jit


@jit("width")
def rolling_zscore(prices: Any, width: int) -> Any:
    shifted = [prices[k : k - width] for k in range(width)]
    mean = sum(shifted) / width
    variance = sum((part - mean) ** 2 for part in shifted) / width
    return jnp.pad((prices[width:] - mean) / jnp.sqrt(variance), (width, 0))


@jit()
def template_match(image: Any, template: Any) -> Any:
    h, w = template.shape
    rows, columns = image.shape[0] - h + 1, image.shape[1] - w + 1

    def add_row(i: Any, cost: Any) -> Any:
        band = lax.dynamic_slice_in_dim(image, i, rows)
        return cost + sum((band[:, j : j + columns] - template[i, j]) ** 2 for j in range(w))

    return lax.fori_loop(0, h, add_row, jnp.zeros((rows, columns)), unroll=4)


def product(a: Any, b: Any) -> Any:
    """`a @ b` in a form that XLA fuses."""
    return (a[:, :, None] * b).sum(axis=1)


@jit()
def extended_kalman(readings: Any, motion: Any, drift: Any, noise: Any, guess: Any) -> Any:
    def step(state: Any, z: Any) -> Any:
        x, cov = state
        x, cov = (motion * x).sum(axis=1), product(product(motion, cov), motion.T) + drift
        r = jnp.sqrt(x[0] ** 2 + x[1] ** 2)
        sensor = jnp.array([[x[0] / r, x[1] / r], [-x[1] / r**2, x[0] / r**2]])
        cross = product(cov[:, :2], sensor.T)
        (a, b), (c, d) = product(sensor, cross[:2]) + noise
        gain = product(cross, jnp.array([[d, -b], [-c, a]]) / (a * d - b * c))
        x += gain[:, 0] * (z[0] - r) + gain[:, 1] * (z[1] - jnp.arctan2(x[1], x[0]))
        return (x, cov - product(gain, product(sensor, cov[:2]))), x

    return lax.scan(step, (guess, jnp.eye(4)), readings, unroll=4)[1]


@jit("taps", "forget")
def rls_filter(signal: Any, desired: Any, taps: int, forget: float) -> Any:
    def step(state: Any, sample: Any) -> Any:
        (w, p), (x, target) = state, sample
        px, error = (p * x).sum(axis=1), target - (w * x).sum()
        gain = px / (forget + (x * px).sum())
        return (w + gain * error, (p - jnp.outer(gain, (p.T * x).sum(axis=1))) / forget), error

    windows = jnp.stack([signal[taps - 1 - k : len(signal) - k] for k in range(taps)], axis=1)
    start = jnp.zeros(taps), 100.0 * jnp.eye(taps)
    errors = lax.scan(step, start, (windows, desired[taps - 1 :]), unroll=4)[1]
    return jnp.pad(errors, (taps - 1, 0))
