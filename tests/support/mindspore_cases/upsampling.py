"""Resizing by PyTorch's rules."""

import numpy

from ._declaring import F, cases, refuses, torch
from ._images import SPATIAL, gradient


def declare(kind, x, size, scales):
    """`scales` must give `size`, though not exactly."""
    name, mode = f"Upsample{kind}{len(size)}D", kind.lower()

    def forward(x, size, scales, corners=None):
        return F.interpolate(x, size, scales, mode, corners)

    def backward(dy, shape, *options):
        return gradient(lambda x: forward(x, *options), dy, torch.zeros(shape))

    options = [f"{size}", f"None, {scales}"]
    if kind != "Nearest":
        options += [f"{size}, None, True", f"None, {scales}, True"]
    calls = [f"f(x, {each})" for each in (*options, (1,) * len(size))]
    cases(name, "; ".join([*calls, f"f(x.astype('f8'), {size})"]), pytorch=forward, x=x)
    calls = [f"f(normal{x.shape[:2] + size}, {x.shape}, {each})" for each in options]
    cases(f"{name}Grad", "; ".join(calls), pytorch=backward, differentiate=False)
    refuses(name, "output_size", f"f(x); f(x, {size}, {scales}); f(x, {size * 2})", x=x)
    refuses(name, "scales", f"f(x, None, {(0.0,) * len(size)})", x=x)
    refuses(f"{name}Grad", "dy", f"f(x, x.shape, {size})", x=x)
    refuses(f"{name}Grad", "input_size", f"f(x, x.shape[2:], {size})", x=x)


for kind in "Nearest", "Linear":
    declare(kind, SPATIAL["signal"], (8,), (1.7,))
for kind in "Nearest", "Bilinear", "Bicubic":
    declare(kind, SPATIAL["image"], (6, 3), (1.7, 0.7))
for kind in "Nearest", "Trilinear":
    declare(kind, SPATIAL["volume"], (5, 2, 4), (1.9, 0.7, 1.5))

cases("UpsampleNearest2D", "f(flat.astype('u1'), (3, 7)); f(image.astype('f2'), (8, 5))", **SPATIAL)
cases("UpsampleNearest3D", "f(volume, None, (0.1, 1.0, 1.0))", differentiate=False, **SPATIAL)
cases(
    "UpsampleNearest1D",
    "f(ramp, None, (0.7,)); f(ramp[..., :30], None, (2.1,)); f(ramp[..., :20], None, (1.7,))",
    ramp=numpy.arange(90, dtype="f4")[None, None],
)
