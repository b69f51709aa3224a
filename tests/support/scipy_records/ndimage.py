from functools import partial

import numpy
from scipy import ndimage

from ._declaring import case, normal, record

IMAGE, KERNEL, LINE = normal(4, 5), normal(2, 3), normal(4)
COMPLEX = IMAGE + 1j * normal(4, 5, seed=1)
MODES = "reflect constant nearest mirror wrap grid-wrap grid-constant".split()


def calls(name, *args, options=(), more=(), order=1):
    """The defaults, each set of options, and single precision."""
    function = getattr(ndimage, name)
    record(
        f"ndimage.{name}",
        case(function, IMAGE, *args, order=order),
        *(case(partial(function, **each), IMAGE, *args) for each in options),
        *more,
        case(lambda x: function(x, *args), IMAGE.astype(numpy.float32), rtol=1e-5),
    )


for name in ("correlate", "convolve"):
    function = getattr(ndimage, name)
    more = [
        case(function, COMPLEX, KERNEL * (1 + 2j), None, "constant", 0.7, (-1, 1)),
        case(function, KERNEL, IMAGE),
        case(function, numpy.arange(6), LINE, numpy.float64),
        case(
            partial(function, axes=(2, 0), origin=(1, 0)), normal(3, 2, 3), KERNEL, since="1.15.0"
        ),
    ]
    calls(name, KERNEL, options=[{"mode": mode} for mode in MODES], more=more, order=2)
    function = getattr(ndimage, f"{name}1d")
    more = [case(partial(function, mode=mode), KERNEL, normal(12) * 1j) for mode in MODES[:5]]
    calls(f"{name}1d", LINE, options=[{"axis": 0, "origin": 1}], more=more)

SIGMAS = numpy.array([0.8, 0.55])
BOUNDARIES = {"mode": ["constant", "wrap"], "cval": 0.7}
calls("uniform_filter1d", 4, options=[{"axis": 0, "mode": "nearest", "origin": -1}])
calls("uniform_filter", options=[{"size": (2, 7), **BOUNDARIES}, {"axes": 0, "origin": 1}])
calls("gaussian_filter1d", 0.8, options=[{"axis": 0, "order": 3, "radius": 2}, {"truncate": 2}])
calls(
    "gaussian_filter",
    SIGMAS,
    options=[{"order": (1, 2), **BOUNDARIES}, {"axes": (1, 0), "radius": 1}],
    more=[case(lambda s: ndimage.gaussian_filter(COMPLEX, (s, 0)), 1.3)],
    order=2,
)
for name in ("sobel", "prewitt"):
    calls(name, options=[{"axis": 0, **BOUNDARIES}])
calls("laplace", options=[BOUNDARIES])
for name in ("gaussian_laplace", "gaussian_gradient_magnitude"):
    calls(name, SIGMAS, options=[{"truncate": 2, **BOUNDARIES}])

LABELS = numpy.arange(20).reshape(4, 5) % 3
record(
    "ndimage.center_of_mass",
    *(case(ndimage.center_of_mass, 3 + IMAGE, *rest) for rest in ([], [LABELS], [LABELS, [2, 1]])),
)

LONG = [case(partial(ndimage.spline_filter1d, order=5, mode=mode), normal(70)) for mode in MODES]
calls("spline_filter1d", options=[{"order": 2, "axis": 0, "mode": "reflect"}], more=LONG)
calls("spline_filter", options=[{"order": 4, "mode": "grid-wrap"}])

POINTS = 2 + 4 * normal(2, 12)
EVERY_SPLINE = [
    case(ndimage.map_coordinates, LINE, 2 + 7 * normal(1, 30), None, order, mode, 0.7)
    for order in range(6)
    for mode in MODES
]
calls(
    "map_coordinates",
    POINTS,
    options=[{"prefilter": False, "mode": "nearest"}],
    more=[*EVERY_SPLINE, case(partial(ndimage.map_coordinates, order=1), COMPLEX, POINTS)],
    order=2,
)
calls("shift", numpy.array([0.3, -1.2]), options=[{"order": 1, "mode": "wrap"}])
calls("zoom", 2, options=[{"grid_mode": True, "mode": "nearest", "order": 2}])
calls(
    "affine_transform",
    numpy.eye(2) + normal(2, 2) / 5,
    numpy.array([0.3, 0.1]),
    options=[{"output_shape": (2, 3), "order": 1}],
    more=[
        case(ndimage.affine_transform, IMAGE, KERNEL),
        case(ndimage.affine_transform, IMAGE, 1 + LINE[:2] / 9, 0.2, since="1.17.0"),
    ],
)
calls(
    "rotate",
    20.0,
    more=[
        case(ndimage.rotate, IMAGE, 90),
        case(partial(ndimage.rotate, axes=(2, 0), reshape=False, order=2), normal(3, 2, 4), 50.0),
    ],
)
