"""Gradients of statistical and physical models on large arrays, as NumPy's users write them."""

import math
from typing import Any

import numpy

from workload import Namespace, Run, gradient_of, normal, workload

SINGLE = numpy.float32


def integers(np: Namespace, limit: int, count: int) -> Any:
    return np.asarray(numpy.random.default_rng(0).integers(0, limit, count))


def joined(np: Namespace, gradients: tuple[Any, ...]) -> Any:
    """One result, so that no compiler can drop a gradient as unused."""
    return np.concatenate([np.reshape(gradient, (-1,)) for gradient in gradients])


def log_sum_exp(np: Namespace, x: Any, axis: int) -> Any:
    top = np.max(x, axis=axis, keepdims=True)
    return top + np.log(np.sum(np.exp(x - top), axis=axis, keepdims=True))


@workload("large_gradient", rtol=1e-3)
def classifier_gradient(np: Namespace) -> Run:
    x, labels, rows = (
        normal(np, 16_000, 64, dtype=SINGLE),
        integers(np, 100, 16_000),
        np.arange(16_000),
    )
    weights = 0.1 * normal(np, 64, 100, seed=1, dtype=SINGLE)
    bias = normal(np, 100, seed=2, dtype=SINGLE)

    def loss(weights: Any, bias: Any) -> Any:
        logits = x @ weights + bias
        shifted = logits - np.max(logits, axis=1, keepdims=True)
        logs = shifted - np.log(np.sum(np.exp(shifted), axis=1, keepdims=True))
        return -np.mean(logs[rows, labels]) + 1e-4 * np.sum(weights**2)

    gradient = gradient_of(np, loss, arguments=2)
    return lambda: joined(np, gradient(weights, bias))


@workload("large_gradient", rtol=1e-2)
def batch_norm_gradient(np: Namespace) -> Run:
    x, target = (normal(np, 8192, 384, seed=seed, dtype=SINGLE) for seed in (0, 1))
    scale, shift = (normal(np, 384, seed=seed, dtype=SINGLE) for seed in (2, 3))

    def loss(x: Any, scale: Any, shift: Any) -> Any:
        mean = np.mean(x, axis=0)
        variance = np.mean((x - mean) ** 2, axis=0)
        y = (x - mean) / np.sqrt(variance + 1e-5) * scale + shift
        gelu = 0.5 * y * (1 + np.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3)))
        return np.mean((gelu - target) ** 2)

    gradient = gradient_of(np, loss, arguments=3)
    return lambda: joined(np, gradient(x, scale, shift))


@workload("large_gradient")
def mixture_gradient(np: Namespace) -> Run:
    points, means = normal(np, 20_000, 16), normal(np, 24, 16, seed=1)
    log_widths, shares = 0.1 * normal(np, 24, 16, seed=2), normal(np, 24, seed=3)

    def surprise(means: Any, log_widths: Any, shares: Any) -> Any:
        scaled = (points[:, None, :] - means) * np.exp(-log_widths)
        logs = -0.5 * np.sum(scaled**2, axis=2) - np.sum(log_widths, axis=1)
        return -np.mean(log_sum_exp(np, logs + shares - log_sum_exp(np, shares, 0), 1))

    gradient = gradient_of(np, surprise, arguments=3)
    return lambda: joined(np, gradient(means, log_widths, shares))


@workload("large_gradient", rtol=1e-2)
def attention_gradient(np: Namespace) -> Run:
    q, k, v, target = (normal(np, 12, 384, 48, seed=seed, dtype=SINGLE) for seed in range(4))
    is_past = np.asarray(numpy.tri(384, dtype=bool))

    def loss(q: Any, k: Any, v: Any) -> Any:
        scores = np.where(is_past, q @ np.swapaxes(k, 1, 2) / math.sqrt(48), -1e9)
        weights = np.exp(scores - np.max(scores, axis=-1, keepdims=True))
        mixed = weights / np.sum(weights, axis=-1, keepdims=True) @ v
        return np.mean((mixed - target) ** 2)

    gradient = gradient_of(np, loss, arguments=3)
    return lambda: joined(np, gradient(q, k, v))


@workload("large_gradient")
def factorisation_gradient(np: Namespace) -> Run:
    ratings, is_rated = normal(np, 2000, 1200), normal(np, 2000, 1200, seed=1) > 0.5
    users, items = 0.3 * normal(np, 2000, 20, seed=2), 0.3 * normal(np, 1200, 20, seed=3)
    moods, merits = normal(np, 2000, seed=4), normal(np, 1200, seed=5)

    def loss(users: Any, items: Any, moods: Any, merits: Any) -> Any:
        error = is_rated * (users @ items.T + moods[:, None] + merits - ratings)
        return np.sum(error**2) + 0.1 * (np.sum(users**2) + np.sum(items**2))

    gradient = gradient_of(np, loss, arguments=4)
    return lambda: joined(np, gradient(users, items, moods, merits))


@workload("large_gradient")
def logistic_gradient(np: Namespace) -> Run:
    x, y = normal(np, 200_000, 30), 1.0 * integers(np, 2, 200_000)

    def loss(weights: Any, bias: Any) -> Any:
        p = 1 / (1 + np.exp(-(x @ weights + bias)))
        return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)) + 0.01 * np.sum(np.abs(weights))

    gradient = gradient_of(np, loss, arguments=2)
    weights, bias = 0.2 * normal(np, 30, seed=1), normal(np, 1, seed=2)
    return lambda: joined(np, gradient(weights, bias))


@workload("large_gradient", rtol=1e-7)
def molecule_gradient(np: Namespace) -> Run:
    """Lennard-Jones and Coulomb energies in a periodic box."""
    sites = numpy.indices((10, 10, 10)).reshape(3, -1).T.copy()
    start, charges = np.asarray(1.1 * sites) + 0.05 * normal(np, 1000, 3), normal(np, 1000, seed=1)
    itself = np.asarray(numpy.eye(1000))

    def energy(positions: Any) -> Any:
        apart = positions[:, None] - positions
        apart = apart - 11.0 * np.floor(apart / 11.0 + 0.5)
        squared = np.sum(apart * apart, axis=-1) + itself
        pairs = 4 * (squared**-6 - squared**-3) + charges[:, None] * charges / np.sqrt(squared)
        return 0.5 * np.sum(pairs * (1 - itself))

    gradient = gradient_of(np, energy)
    return lambda: gradient(start)


@workload("large_gradient", rtol=1e-2)
def sinkhorn_gradient(np: Namespace) -> Run:
    sources, sinks = normal(np, 900, 2, dtype=SINGLE), normal(np, 1100, 2, seed=1, dtype=SINGLE)

    def distance(sources: Any) -> Any:
        cost = np.sum((sources[:, None, :] - sinks[None, :, :]) ** 2, axis=-1)
        g = 0.0
        for _ in range(5):
            f = -0.5 * (log_sum_exp(np, (g - cost) / 0.5, 1) + math.log(900))
            g = -0.5 * (log_sum_exp(np, (f - cost) / 0.5, 0) + math.log(1100))
        return np.sum(np.exp((f + g - cost) / 0.5) * cost)

    gradient = gradient_of(np, distance)
    return lambda: gradient(sources)
