"""The NPU's own random numbers, and dropout with a mask."""

from __future__ import annotations

import numpy

from .elementwise import subtract
from .kernels import BOOL, NARROW, SINGLE, bind, constant, run
from .operators import Operator, Tensor

LEAST = 2.0**-32
"""In place of zero, which a float32 draw would give often enough to make its logarithm matter."""

_bernoulli = Operator("InplaceBernoulli", "tensor scalar int64_t int64_t")


def _uniform(op: Operator, out: Tensor, seed: int, threshold: float | None) -> None:
    # CANN promises nothing of how the numbers at two offsets overlap, so only the seed varies.
    if threshold is None:
        op(out, LEAST, 1.0, seed, 0)
    else:
        _bernoulli(out, 1 - threshold, seed, 0)


def _masked(
    op: Operator,
    x: Tensor,
    kept: Tensor,
    out: Tensor,
    fill: float | None,
    shift: float,
    factor: float,
) -> None:
    # DropoutDoMask would round the factor to the dtype of `x`. Beside a float32 tensor, these
    # operators compute a half in float32.
    def single(value: float) -> Tensor:
        return constant(numpy.float32(value), out)

    if shift:
        x, given = out.new(dtype=numpy.float32), x
        subtract(given, single(shift), 1.0, x)
    step = out.new()
    if fill is None:
        run("multiply", x, kept, out=step)
        op(step, single(factor), out)
    else:
        op(x, single(factor), step)
        dropped = out.dtype.type((numpy.float32(fill) - shift) * factor)
        run("where", kept, step, dropped, out=out)


bind("nn.masked", "Mul", "tensor tensor tensor", NARROW, _masked)
bind("uniform", "InplaceUniform", "tensor double double uint64_t uint64_t", BOOL | SINGLE, _uniform)
