"""Samples and oracles that the cases on images share."""

import numpy

from ._declaring import integers, normal, torch

SPATIAL = {
    "signal": normal(2, 2, 5),
    "image": normal(1, 2, 4, 5),
    "volume": normal(1, 2, 3, 4, 3),
    "flat": integers(0, 2, 1, 2, 4, 5, dtype="f4"),  # full of ties
}


def gradient(forward, cotangent, *primals):
    """PyTorch's, in a form that it can differentiate again."""
    leaves = [x if x.requires_grad else x.clone().requires_grad_() for x in primals]
    found = torch.autograd.grad(
        forward(*leaves), leaves, cotangent, create_graph=True, materialize_grads=True
    )
    return found if len(found) > 1 else found[0]


def masked(gradients, output_mask):
    pairs = zip(gradients, output_mask or numpy.ones(len(gradients)), strict=True)
    return tuple(x if is_wanted else torch.zeros_like(x) for x, is_wanted in pairs)
