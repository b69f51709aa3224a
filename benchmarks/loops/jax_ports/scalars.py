"""Scalar recurrences, dynamic programming and bit twiddling."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from loops.jax_ports import jit, recomputed

HEAVIEST = 100


@jit("omega", "alpha", "beta")
def garch_likelihood(returns: Any, omega: float, alpha: float, beta: float) -> Any:
    def step(sigma2: Any, r: Any) -> Any:
        return omega + alpha * r * r + beta * sigma2, sigma2

    sigma2 = lax.scan(step, jnp.var(returns), returns, unroll=4)[1]
    return -0.5 * jnp.sum(jnp.log(2 * jnp.pi * sigma2) + returns**2 / sigma2)


@jit("e")
def kepler_orbit(mean_anomalies: Any, e: float) -> Any:
    def newton(state: Any) -> Any:
        anomaly = state[0]
        step = (anomaly - e * jnp.sin(anomaly) - mean_anomalies) / (1 - e * jnp.cos(anomaly))
        return anomaly - step, jnp.abs(step).max()

    anomaly = lax.while_loop(lambda s: s[1] > 1e-12, newton, (mean_anomalies, 1.0))[0]
    return 1 - e * jnp.cos(anomaly)


@jit("match", "mismatch", "gap")
def sequence_alignment(a: Any, b: Any, match: int, mismatch: int, gap: int) -> Any:
    def cell(left: Any, candidate: Any) -> Any:
        left = jnp.maximum(candidate, left + gap)
        return left, left

    def row(above: Any, letter: Any) -> Any:
        diagonal = above[:-1] + jnp.where(b == letter, match, mismatch)
        candidates = jnp.concatenate([above[:1] + gap, jnp.maximum(diagonal, above[1:] + gap)])
        new = lax.scan(cell, above[0], candidates)[1]
        return new, new

    top = gap * jnp.arange(len(b) + 1)
    return jnp.vstack([top, lax.scan(row, top, a)[1]])


@jit("capacity")
def knapsack(weights: Any, values: Any, capacity: int) -> Any:
    # A slice cannot vary in length, so it slides over padding that is never chosen.
    def add(padded: Any, item: Any) -> Any:
        shifted = lax.dynamic_slice(padded, (HEAVIEST - item[0],), (capacity + 1,))
        shifted = lax.optimization_barrier(shifted)  # fused, it does not vectorise
        best = jnp.maximum(padded[HEAVIEST:], shifted + item[1])
        return jnp.concatenate([padded[:HEAVIEST], best]), None

    start = jnp.pad(jnp.zeros(capacity + 1), (HEAVIEST, 0), constant_values=-jnp.inf)
    return lax.scan(recomputed(add), start, (weights, values))[0][HEAVIEST:]


@jit()
def viterbi(log_move: Any, log_emit: Any, observed: Any) -> Any:
    def forward(delta: Any, emitted: Any) -> Any:
        return jnp.max(delta[:, None] + log_move, axis=0) + emitted, delta

    def backward(state: Any, delta: Any) -> Any:
        state = jnp.argmax(delta + log_move.T[state])
        return state, state

    emitted = log_emit.T[observed]
    delta, deltas = lax.scan(forward, emitted[0], emitted[1:])
    last = jnp.argmax(delta)
    return jnp.append(lax.scan(backward, last, deltas, reverse=True)[1], last)


@jit()
def crc32(message: Any) -> Any:
    def feed(crc: Any, byte: Any) -> Any:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ ((crc & 1) * jnp.uint32(0xEDB88320))
        return crc, None

    return ~lax.scan(feed, jnp.uint32(0xFFFFFFFF), message)[0]


@jit("draws")
def xorshift_weights(seed: int, draws: int) -> Any:
    def draw(_: Any, state: Any) -> Any:
        x, histogram = state
        x ^= x << 13
        x ^= x >> 17
        x ^= x << 5
        return x, histogram.at[lax.population_count(x)].add(1)

    return lax.fori_loop(0, draws, draw, (jnp.uint32(seed), jnp.zeros(33, int)))[1]
