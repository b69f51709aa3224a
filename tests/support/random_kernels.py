"""Random programs of reductions on random views. Whole numbers make every order exact."""

import ml_dtypes
import numpy

import arrayx as ax

DTYPES = ["f4", "f4", "f8", "f2", ml_dtypes.bfloat16, "i1", "i2", "i4", "u8"]
LENGTHS = [
    1,
    2,
    3,
    4,
    5,
    8,
    9,
    12,
    16,
    31,
    32,
    33,
    64,
    100,
    256,
    257,
    1000,
    1024,
    2052,
    9000,
    20_001,
]
MAX_SIZE = 60_000


def _view(rng, shape):
    """The shape of an array, and a function that takes from it a view of `shape`."""
    if rng.random() < 0.5:
        return shape, lambda x: x
    order = rng.permutation(len(shape)) if rng.random() < 0.3 else numpy.arange(len(shape))
    steps = rng.choice([1, 1, 1, 1, 2, -1], len(shape)).tolist()
    starts = rng.choice([0, 0, 1, 8], len(shape)).tolist()
    whole = [
        start + shape[k] * abs(step) for k, start, step in zip(order, starts, steps, strict=True)
    ]
    cut, stepped = (*[slice(k, None) for k in starts],), (*[slice(None, None, k) for k in steps],)
    return whole, lambda x: x[cut][stepped].transpose(numpy.argsort(order).tolist())


def _reduce(x, name, axes, keepdims=False):
    if type(x) is numpy.ndarray and x.itemsize == 2 and x.dtype.kind != "i":  # it rounds each step
        return getattr(x.astype("f4"), name)(axes, keepdims=keepdims).astype(x.dtype)
    return getattr(x, name)(axes, keepdims=keepdims)


def check(seed, device):
    rng = numpy.random.default_rng(seed)
    shape, rank = [MAX_SIZE + 1], rng.integers(1, 5)
    while numpy.prod(shape) > MAX_SIZE:
        shape = rng.choice(LENGTHS, rank).tolist()
    dtype, is_in_place, is_centred = DTYPES[rng.integers(len(DTYPES))], *(rng.random(2) < 0.4)
    centred = int(rng.choice([-1, rng.integers(rank)]))
    views = [_view(rng, x) for x in (shape, [n if rng.random() < 0.6 else 1 for n in shape])]
    reductions = [
        (
            rng.choice(["sum", "sum", "max", "min"]),
            (*numpy.flatnonzero(rng.random(rank) < 0.5).tolist(),),
        )
        for _ in range(rng.integers(0, 4))
    ]

    def program(*arrays):
        x, y = (view(array) for array, (_, view) in zip(arrays, views, strict=True))
        z = x * y + 1
        if is_centred:
            z = _reduce(z, "max", centred, keepdims=True) - z
        if is_in_place:
            x += z
        totals = [_reduce(z, *reduction) for reduction in reductions]
        return [arrays[0], z > 2, *totals[1:], *[total * 2 for total in totals[:1]]]

    arrays = [rng.integers(0, 4, whole).astype(dtype) for whole, _ in views]
    got = ax.jit(program)(*[ax.array(x, device=device) for x in arrays])
    with numpy.errstate(over="ignore"):
        want = program(*arrays)
    for ours, theirs in zip(got, want, strict=True):
        ours = numpy.asarray(ax.asarray(ours).to_device("cpu"))
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert (ours == theirs).all(), (seed, shape, dtype, reductions)
