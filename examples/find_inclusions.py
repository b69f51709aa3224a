"""Finds stiff and soft spots in a membrane from how it bends: `find_inclusions.py [PLOT.png]`.

The finite-element code in membrane.py is differentiated as it is, sparse solve included.
"""

import sys
from typing import Any

import numpy
import scipy.optimize
from matplotlib.figure import Figure
from membrane import deflections, square_mesh

import arrayx


def main(plot: str = "inclusions.png", cells: int = 24) -> None:
    points, triangles = square_mesh(cells)

    def bump(x: float, y: float, width: float) -> Any:
        return numpy.exp(-numpy.sum((points - (x, y)) ** 2, axis=1) / width**2)

    true = bump(0.35, 0.65, 0.15) - bump(0.68, 0.35, 0.18)  # the logarithm of the stiffness
    forces = numpy.column_stack([bump(x, y, 0.2) for x in (0.2, 0.8) for y in (0.2, 0.8)])
    readings = deflections(points, triangles, numpy.exp(true), forces)
    noise = 0.002 * readings.max()
    readings += numpy.random.default_rng(0).normal(0, noise, readings.shape)

    def misfit(guess: Any) -> Any:
        errors = (deflections(points, triangles, numpy.exp(guess), forces) - readings) / noise
        roughness = numpy.sum(numpy.diff(guess[triangles]) ** 2)
        return numpy.sum(errors**2) + 30 * roughness

    fit = scipy.optimize.minimize(
        arrayx.value_and_grad(misfit), 0 * true, jac=True, method="L-BFGS-B", tol=1e-4
    )
    error = numpy.linalg.norm(fit.x - true) / numpy.linalg.norm(true)
    print(
        f"{len(true)} unknowns, {fit.nfev} gradients; relative error: {error:.3f}; plot in {plot}"
    )

    figure = Figure(figsize=(8, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, field, title in zip(panels, (true, fit.x), ("true", "recovered"), strict=True):
        colours = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1, "shading": "gouraud"}
        image = axes.tripcolor(*points.T, field, triangles=triangles, **colours)
        axes.set(title=title, aspect="equal", xlim=(0, 1), ylim=(0, 1))
    figure.colorbar(image, ax=panels, label="log stiffness")
    figure.savefig(plot)


if __name__ == "__main__":
    main(*sys.argv[1:])
