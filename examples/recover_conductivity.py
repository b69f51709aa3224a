"""Recovers a rod's conductivity from its temperatures: `recover_conductivity.py [PLOT.png]`."""

import sys
from typing import Any

import scipy.optimize
from matplotlib.figure import Figure

import arrayx as np

CELLS, STEPS = 60, 200
FACES = np.linspace(0, 1, CELLS - 1)
TRUE_CONDUCTIVITY = 0.2 + 0.15 * np.exp(-(((FACES - 0.6) / 0.12) ** 2)) - 0.08 * FACES


def temperatures(conductivity: Any) -> Any:
    """An explicit heat solver as anyone would write it, with a buffer and slice assignment."""
    u = np.sin(np.linspace(0, 1, CELLS) * np.array([[7.0], [12.0]]))
    history = np.empty((STEPS // 20, *u.shape))
    for step in range(STEPS):
        flux = conductivity * (u[:, 1:] - u[:, :-1])
        u[:, 1:-1] += flux[:, 1:] - flux[:, :-1]
        if step % 20 == 19:
            history[step // 20] = u
    return history


def misfit(conductivity: Any, readings: Any) -> Any:
    roughness = np.sum(np.diff(conductivity, 2) ** 2)
    return np.sum((temperatures(conductivity) - readings) ** 2) + roughness


def main(plot: str = "conductivity.png") -> None:
    readings = temperatures(TRUE_CONDUCTIVITY)
    readings += np.random.default_rng(0).normal(0, 0.002, readings.shape)
    guess = np.full(CELLS - 1, 0.2)
    stable = scipy.optimize.Bounds(0.01, 0.49)
    fit = scipy.optimize.minimize(
        np.value_and_grad(misfit), guess, args=(readings,), jac=True, bounds=stable
    )
    print(f"largest error: {np.abs(fit.x - TRUE_CONDUCTIVITY).max():.4f}; plot in {plot}")

    figure = Figure(layout="constrained")
    axes = figure.subplots()
    axes.plot(FACES, TRUE_CONDUCTIVITY, label="true")
    axes.plot(FACES, guess, ":", label="first guess")
    axes.plot(FACES, fit.x, "o", markersize=3, label="recovered")
    axes.set(xlabel="position", ylabel="conductivity")
    axes.legend()
    figure.savefig(plot)


if __name__ == "__main__":
    main(*sys.argv[1:])
