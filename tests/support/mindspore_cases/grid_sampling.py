"""Sampling at the points of a grid."""

import itertools

import numpy

from ._declaring import F, array, cases, refuses, uniform
from ._images import SPATIAL, gradient, masked


def gradients(grad, x, grid, mode, padding, corners, output_mask):
    found = gradient(lambda *args: F.grid_sample(*args, mode, padding, corners), grad, x, grid)
    return masked(found, output_mask)


# The ends of the image, points between two elements, and points outside.
BOUNDS = array([-1, 1, 0, -0.5, 0.5, 0.25, -0.75, 2, -3, 1.5, 0, -1])
OPTIONS = [*itertools.product(("zeros", "border", "reflection"), (False, True))]

for rank, x in (2, SPATIAL["image"]), (3, SPATIAL["volume"]):
    points = (1,) * (rank - 1) + (12 // rank,)
    samples = {
        "x": x,
        "grid": uniform(1, *points, rank, low=-1.4, high=1.4),
        "bounds": BOUNDS.reshape(1, *points, rank),
        "dy": uniform(1, 2, *points),
    }
    samples["both"] = numpy.concatenate([samples["grid"], samples["bounds"]], 1)
    cases(
        f"GridSampler{rank}D",
        "f(x, grid); f(x.astype('f8'), grid.astype('f8'), 'nearest')\n"
        + "\n".join(f"f(x, both, 'bilinear', *{options})" for options in OPTIONS),
        **samples,
    )
    cases(
        f"GridSampler{rank}D",
        "\n".join(f"f(x, both, 'nearest', *{options})" for options in OPTIONS),
        differentiate=rank == 3,  # see the fault below
        **samples,
    )
    cases(
        f"GridSampler{rank}DGrad",
        """f(dy, x, grid); f(dy, x, grid, 'nearest', 'border')
        f(dy, x, bounds, 'bilinear', 'reflection', True)""",
        differentiate=False,
        **samples,
    )
    cases(
        f"GridSampler{rank}DGrad",
        "f(dy, x, grid, output_mask=(0, 1)); f(dy, x, grid, output_mask=(1, 0))",
        pytorch=gradients,
        fault="On a CPU it ignores `output_mask`.",
        differentiate=False,
        **samples,
    )
    refuses(f"GridSampler{rank}D", "grid", "f(x, grid[..., :1]); f(x, grid[[0, 0]])", **samples)
    refuses(f"GridSampler{rank}D", "interpolation_mode", "f(x, grid, 'bicubic')", **samples)

ROW = {"x": SPATIAL["image"][:, :, :1]}
cases(
    "GridSampler2D",
    "f(x, uniform(1, 1, 3, 2), 'bilinear', 'reflection', True)",
    pytorch=lambda *arguments: F.grid_sample(*arguments),
    fault="It gives a NaN gradient, or crashes, if `align_corners` reflects an axis of length 1.",
    **ROW,
)
cases(
    "GridSampler2D",
    "f(x, array([[[[-0.75, 0], [0.25, 0]]]]), 'nearest', 'zeros', True)",
    pytorch=lambda x, grid, *options: F.grid_sample(x, grid + 1e-3, *options),
    fault="It may read one of two elements that tie for 'nearest', and differentiate the other.",
    **ROW,
)
cases(
    "GridSampler2D",
    "f(image, array([[[[np.inf, 0], [0, -np.inf]]]]))",
    differentiate=False,
    **SPATIAL,
)
