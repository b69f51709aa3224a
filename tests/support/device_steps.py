"""Two whole programs that must stay on a device, with their answers worked out in NumPy."""

import numpy

import arrayx as ax
from checks import differences

RNG = numpy.random.default_rng(0)
INPUTS, LABELS = RNG.normal(size=(6, 4)), RNG.integers(0, 3, 6)
WEIGHTS = [RNG.normal(size=(4, 5)), RNG.normal(size=5), RNG.normal(size=(5, 3))]
FIELD = RNG.normal(size=(5, 6))


def cross_entropy(np, weights, x, targets):
    logits = np.maximum(x @ weights[0] + weights[1], 0) @ weights[2]
    logits = logits - logits.max(axis=1, keepdims=True)
    return np.mean(np.log(np.exp(logits).sum(axis=1)) - (logits * targets).sum(axis=1))


def diffused(np, start):
    u = start.copy()
    for _ in range(2):
        u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[1:-1, :-2] - 2 * u[1:-1, 1:-1])
    return np.sum(u**2)


def training(device):
    """A step that updates the weights and gives one of them, and what the first step gives."""
    targets = numpy.eye(3)[LABELS]
    *weights, x, y = (ax.array(a, "f", device=device) for a in (*WEIGHTS, INPUTS, targets))
    gradient = ax.grad(lambda weights: cross_entropy(ax, weights, x, y))

    def step():
        for weight, slope in zip(weights, gradient(weights), strict=True):
            weight -= 0.1 * slope
        return weights[0]

    slope = differences(
        lambda w: cross_entropy(numpy, [w, *WEIGHTS[1:]], INPUTS, targets), WEIGHTS[0]
    )
    return step, WEIGHTS[0] - 0.1 * slope


def stencil(device):
    start, gradient = ax.array(FIELD, "f", device=device), ax.grad(lambda u: diffused(ax, u))
    return lambda: gradient(start), differences(lambda u: diffused(numpy, u), FIELD)
