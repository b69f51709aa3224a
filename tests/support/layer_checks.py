"""Comparing a call of `arrayx.nn` with the same call of `torch.nn.functional`."""

import warnings

import numpy
from hypothesis import settings
from hypothesis import strategies as st

import arrayx as ax

few = settings(max_examples=max(settings.default.max_examples // 15, 8))
generators = st.integers(0, 2**16).map(numpy.random.default_rng)
reductions = st.sampled_from(["none", "mean", "sum"])


def shapes(low=0, high=3, shortest=1):
    return st.lists(st.integers(shortest, 4), min_size=low, max_size=high).map(tuple)


def is_array(x):
    return isinstance(x, numpy.ndarray | numpy.generic)


def same_as_pytorch(name, *args, **kwargs):
    """Values, writes to arguments, and the gradients of the floating arrays given by position."""
    import torch

    free = [k for k, x in enumerate(args) if is_array(x) and x.dtype.kind == "f"]

    def call(function, convert, values):
        given = [convert(x) if is_array(x) else x for x in args]
        for k, value in zip(free, values, strict=True):
            given[k] = value * 1
        named = {key: convert(x) if is_array(x) else x for key, x in kwargs.items()}
        result = function(*given, **named)
        return result, [x for x in (*given, *named.values()) if hasattr(x, "shape")]

    def agree(got, want):
        want = want.numpy(force=True)
        numpy.testing.assert_allclose(numpy.asarray(got), want, 1e-8, 1e-10, strict=True)

    leaves = [torch.tensor(args[k], requires_grad=True) for k in free]
    with warnings.catch_warnings(action="ignore"):
        want, theirs = call(getattr(torch.nn.functional, name), torch.tensor, leaves)

    def ours(*values):
        return call(getattr(ax.nn, name), ax.array, [ax.asarray(x) for x in values])

    point = [ax.array(args[k]) for k in free]
    got, arrays = ours(*point)
    for pair in zip([got, *arrays], [want, *theirs], strict=True):
        agree(*pair)
    if free and want.isfinite().all():
        g = numpy.cos(numpy.arange(want.numel())).reshape(want.shape)
        slopes = torch.autograd.grad(want, leaves, torch.tensor(g), materialize_grads=True)
        for pair in zip(ax.vjp(lambda *x: ours(*x)[0], *point)[1](g), slopes, strict=True):
            agree(*pair)
