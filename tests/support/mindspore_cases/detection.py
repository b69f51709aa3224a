"""Deformable attention, and the overlap of rotated boxes."""

import math

import numpy

from arrayx_signatures import lazy

from ._declaring import F, array, cases, normal, refuses, torch, uniform

spatial = lazy.Module("scipy.spatial")


def deformable(value, shapes, starts, locations, weights):
    batch, _, heads, size = value.shape
    total = 0
    for level, ((height, width), start) in enumerate(zip(shapes, starts, strict=True)):
        pixels = value[:, start : start + height * width].float()
        images = pixels.permute(0, 2, 3, 1).reshape(batch * heads, size, height, width)
        grid = 2 * locations[:, :, :, level].float().transpose(1, 2).flatten(0, 1) - 1
        samples = F.grid_sample(images, grid, align_corners=False).unflatten(0, (batch, heads))
        total += torch.einsum("bhsqp,bqhp->bqhs", samples, weights[:, :, :, level].float())
    return total.flatten(2).to(value.dtype)


def deformable_grad(value, shapes, starts, locations, weights, dy):
    def forward(value, locations, weights):
        return deformable(value, shapes, starts, locations, weights)

    return torch.func.vjp(forward, value, locations, weights)[1](dy)


LEVELS = {
    "value": normal(2, 8, 2, 2),
    "sides": array([[2, 3], [2, 1]], "i4"),
    "starts": array([0, 6], "i4"),
    "points": uniform(2, 1, 2, 2, 2, 2, low=-0.3, high=1.3),
    "shares": uniform(2, 1, 2, 2, 2),
    "dy": normal(2, 1, 4),
}
cases(
    "MultiScaleDeformableAttn",
    """f(value, sides, starts, points, shares)
    f(value.astype('f2'), sides.astype('i8'), array([2, 0], 'i8'), points, shares)""",
    pytorch=deformable,
    **LEVELS,
)
cases(
    "MultiScaleDeformableAttnGrad",
    """f(value, sides, starts, points, shares, dy)
    f(value.astype('f2'), sides, starts, points, shares.astype('f2'), dy.astype('f2'))""",
    pytorch=deformable_grad,
    differentiate=False,  # PyTorch has no second derivative of `grid_sample`
    **LEVELS,
)
refuses(
    "MultiScaleDeformableAttn", "offset", "f(value, sides, starts + 1, points, shares)", **LEVELS
)


def overlap(one, other, has_corners, mode):
    """For two boxes that overlap, from their eight half-planes."""
    planes, centres, areas = [], [], []
    for *numbers, degrees in (one, other):
        first, second = numpy.reshape(numbers, (2, 2))
        centre, sides = ((first + second) / 2, second - first) if has_corners else (first, second)
        centres.append(centre)
        areas.append(sides.prod())
        for quarter, length in enumerate([*sides] * 2):
            angle = math.radians(degrees + 90 * quarter)
            outwards = numpy.array([math.cos(angle), math.sin(angle)])
            planes.append([*outwards, -outwards @ centre - length / 2])
    corners = spatial.HalfspaceIntersection(numpy.array(planes), sum(centres) / 2).intersections
    shared = spatial.ConvexHull(corners).volume
    return shared / (areas[0] if mode else sum(areas) - shared)


def rotated_iou(boxes, others, has_corners, mode, is_cross, *_):
    result = numpy.zeros((len(boxes), boxes.shape[2], others.shape[2]), boxes.dtype)
    for b, n, k in numpy.ndindex(result.shape):
        if is_cross or n == k:
            pair = boxes[b, :, n].astype("f8"), others[b, :, k].astype("f8")
            result[b, n, k] = overlap(*pair, has_corners, mode)
    return result


BOXES = {
    "a": array([[[0.1, 0.2, 2.0, 3.0, 20.0], [0.4, -0.3, 4.0, 1.5, -70.0]]]).mT,
    "b": array([[[0.5, 0.1, 2.5, 1.8, 55.0], [-0.2, 0.0, 1.3, 3.3, 130.0]]]).mT,
}
cases(
    "RotatedIou",
    """f(a, b); f(a, b[..., :1], True); f(a, b, mode=1); f(a, b, is_cross=False)
    f(a.astype('f2'), b.astype('f2'))""",
    formula=rotated_iou,
    **BOXES,
)
refuses("RotatedIou", "boxes", "f(a.mT, b)", **BOXES)
refuses("RotatedIou", "query_boxes", "f(a, b[..., :1], is_cross=False)", **BOXES)
refuses("RotatedIou", "v_threshold", "f(a, b, v_threshold=0.1)", **BOXES)
refuses("RotatedIou", "e_threshold", "f(a, b, e_threshold=0.1)", **BOXES)
