"""Trains a small network with each batch split among the ranks.

mpiexec -n 2 python examples/data_parallel.py
"""

from typing import Any

import arrayx as np
from arrayx import distributed as dist

BATCH, FEATURES, HIDDEN = 240, 8, 32


def loss(layers: Any, x: Any, y: Any) -> Any:
    """This rank's share of the mean squared error, scaled so that the ranks' mean is the whole."""
    (w1, b1), (w2, b2) = layers
    return np.sum((np.tanh(x @ w1 + b1) @ w2 + b2 - y) ** 2) * dist.size() / BATCH


def train(steps: int = 300) -> tuple[float, float]:
    """The first and the last loss, which do not depend on the number of ranks."""
    rng = np.random.default_rng(0)  # one seed, so every rank starts from the same weights
    layers = [
        (rng.normal(0, rows**-0.5, (rows, columns)), np.zeros(columns))
        for rows, columns in [(FEATURES, HIDDEN), (HIDDEN, 1)]
    ]
    losses = []
    for _ in range(steps):
        x = rng.normal(size=(BATCH, FEATURES))[dist.rank() :: dist.size()]
        y = np.sin(x[:, :1]) + x[:, 1:2] / 2
        value, gradients = dist.average_gradients(np.value_and_grad(loss)(layers, x, y))
        layers = np.tree.map(lambda weight, slope: weight - 0.05 * slope, layers, gradients)
        losses.append(float(value))
    return losses[0], losses[-1]


if __name__ == "__main__":
    first, last = train()
    if dist.rank() == 0:
        print(f"ranks: {dist.size()}; the loss fell from {first:.6f} to {last:.6f}")
