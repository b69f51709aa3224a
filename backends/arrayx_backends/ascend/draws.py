"""The NPU's own random numbers. It promises nothing of how offsets overlap, so only seeds vary."""

from __future__ import annotations

from .kernels import BOOL, SINGLE, bind
from .operators import Operator, Tensor

LEAST = 2.0**-32
"""In place of zero, which a float32 draw would give often enough to make its logarithm matter."""

_bernoulli = Operator("InplaceBernoulli", "tensor scalar int64_t int64_t")


def _uniform(op: Operator, out: Tensor, seed: int, threshold: float | None) -> None:
    if threshold is None:
        op(out, LEAST, 1.0, seed, 0)
    else:
        _bernoulli(out, 1 - threshold, seed, 0)


bind("uniform", "InplaceUniform", "tensor double double uint64_t uint64_t", BOOL | SINGLE, _uniform)
