"""The Resize operators."""

import numpy

from ._declaring import F, cases, refuses, torch
from ._images import SPATIAL, gradient

SIZES = "f(image, (7, 3)); f(image, (1, 1)); f(image, (4, 10)); f(image.astype('f2'), (3, 6))"
CORNERS = "f(image, (7, 3), True); f(image, (1, 9), True); f(image.astype('f8'), (3, 7), True)"
CENTERS = "f(image, (7, 3), False, True); f(image, (1, 2), half_pixel_centers=True)"
cases(
    "ResizeBicubic ResizeBilinearV2 ResizeNearestNeighborV2",
    f"{SIZES}; {CORNERS}; {CENTERS}",
    **SPATIAL,
)
cases("ResizeNearestNeighbor", f"{SIZES}; {CORNERS}; f(flat.astype('i4'), (3, 7))", **SPATIAL)
cases("ResizeNearestNeighborV2", "f(flat.astype('u1'), array([3, 7], 'i4'))", **SPATIAL)
cases(
    "ResizeBicubicGrad ResizeBilinearGrad",
    """f(normal(1, 2, 7, 3), image); f(normal(1, 2, 7, 3), image, True)
    f(normal(1, 2, 7, 3), image, False, True); f(normal(1, 2, 1, 6), image.astype('f8'))""",
    differentiate=False,
    **SPATIAL,
)
cases(
    "ResizeNearestNeighborGrad ResizeNearestNeighborV2Grad",
    "f(image, (3, 7)); f(image, (3, 2), True); f(image.astype('f2'), (1, 1))",
    differentiate=False,
    **SPATIAL,
)
cases("ResizeNearestNeighborGrad", "f(flat.astype('i4'), (2, 3))", **SPATIAL)
cases(
    "ResizeNearestNeighborV2Grad", "f(image, (3, 7), False, True)", differentiate=False, **SPATIAL
)


def at_centres(x, size, *options):
    return F.interpolate(x, size, mode="nearest-exact")


IGNORED = "On a CPU it ignores `half_pixel_centers`."
cases("ResizeNearestNeighbor", CENTERS, pytorch=at_centres, fault=IGNORED, **SPATIAL)
cases(
    "ResizeNearestNeighborGrad",
    "f(image, (3, 7), False, True)",
    pytorch=lambda dy, size, *options: gradient(
        lambda x: at_centres(x, dy.shape[2:]), dy, torch.zeros(*dy.shape[:2], *size)
    ),
    fault=IGNORED,
    **SPATIAL,
)
RESIZES = "ResizeBicubic ResizeBilinearV2 ResizeNearestNeighbor ResizeNearestNeighborV2"
refuses(RESIZES, "half_pixel_centers", "f(image, (2, 2), True, True)", **SPATIAL)
refuses(RESIZES, "size", "f(image, (0, 2)); f(image, (2,))", **SPATIAL)

cases(
    "ResizeLinear1D",
    """f(signal, (8,)); f(signal, (1,)); f(signal, (8,), 'half_pixel')
    f(signal, (1,), 'half_pixel')
    f(signal.astype('f2'), (3,), 'half_pixel'); f(signal.astype('f8'), array([7], 'i8'))""",
    **SPATIAL,
)
cases(
    "ResizeLinear1DGrad",
    """f(normal(2, 2, 8), signal); f(normal(2, 2, 3), signal, 'half_pixel')
    f(normal(2, 2, 1), signal, 'half_pixel')""",
    differentiate=False,
    **SPATIAL,
)
refuses("ResizeLinear1D", "coordinate_transformation_mode", "f(t, (3,), 'asymmetric')")


def resized_rows(x, sizes, scales, mode):
    spacing = {"size": sizes} if mode == "align_corners" else {"scale_factor": scales}
    rows = F.interpolate(x[:, :, 0], mode="linear", align_corners="size" in spacing, **spacing)
    return rows[:, :, None]


ROWS = numpy.expand_dims(SPATIAL["signal"], 2)
cases(
    "ResizeD",
    "f(x, (8,), (1.6,)); f(x, (8,), (1.6,), 'half_pixel'); f(x, (3,), (0.7,), 'half_pixel')",
    pytorch=resized_rows,
    x=ROWS,
)
refuses("ResizeD", "x", "f(image, (8,), (1.6,))", **SPATIAL)
refuses("ResizeD", "scales", "f(x, (8,), (0.0,))", x=ROWS)
