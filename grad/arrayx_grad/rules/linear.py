"""Derivatives of indexing, products and Fourier transforms, which are all linear."""

from __future__ import annotations

from typing import Any

import numpy

from arrayx_signatures.core.rows import ax
from arrayx_signatures.core.windows import overhang
from arrayx_signatures.table.fft import OPPOSITE_NORM
from arrayx_signatures.table.helpers import conjugated, counting, matmul_as

from .._tape import Scattered
from .declare import linear, rule

rule(
    ax.gather,
    push={"a": lambda t, indices: ax.gather(t, *indices)},
    pull={"a": lambda g, indices: Scattered(indices, g)},
)


def _pull_left(multiply: Any, g: Any, x2: Any, shape: tuple[int, ...]) -> Any:
    x2 = conjugated(x2)
    if x2.ndim == 1:
        return ax.multiply(g if len(shape) == 1 else g[..., None], x2)
    if len(shape) == 1:
        return multiply(x2, g) if x2.ndim == 2 else multiply(x2, g[..., None])[..., 0]
    return multiply(g, x2.mT)


def _pull_right(
    multiply: Any, g: Any, x1: Any, shape: tuple[int, ...], strides: tuple[int, ...]
) -> Any:
    x1 = conjugated(x1)
    if x1.ndim == 1:
        return ax.multiply(x1, g) if len(shape) == 1 else ax.multiply(x1[:, None], g[..., None, :])
    if x1.ndim > 2 and len(shape) <= 2 and x1.size:
        # One tall product, in place of a stack of them that would then be summed.
        x1 = x1.reshape(-1, shape[0])
        g = g.reshape(len(x1), *shape[1:])
    if len(shape) == 1:
        return multiply(g, x1) if x1.ndim == 2 else multiply(g[..., None, :], x1)[..., 0, :]
    if strides[-2] < strides[-1]:
        return multiply(g.mT, x1).mT  # in the order of its memory, as for `x @ weight.T`
    return multiply(x1.mT, g)


def _bilinear(op: Any, multiply: Any) -> None:
    linear(
        op,
        x1=lambda g, x2, shape: _pull_left(multiply, g, x2, shape),
        x2=lambda g, x1, shape, strides: _pull_right(multiply, g, x1, shape, strides),
    )


_bilinear(ax.matmul, ax.matmul)
_bilinear(ax.cast_product, lambda a, b: matmul_as(a, b, a.dtype) if a.dtype == b.dtype else a @ b)


def _pull_correlate_to_signal(g: Any, v: Any, shape: tuple[int], mode: str) -> Any:
    return ax.convolve(g, v.conj())[overhang(len(v), mode)[0] :][: shape[0]]


def _pull_correlate_to_kernel(g: Any, a: Any, shape: tuple[int], mode: str) -> Any:
    return ax.prims.correlate(ax.pad(a.conj(), overhang(shape[0], mode)), g, mode="valid")


linear(ax.prims.correlate, a=_pull_correlate_to_signal, v=_pull_correlate_to_kernel)

linear(ax.dft, a=lambda g, axis, norm: ax.inverse_dft(g, axis=axis, norm=OPPOSITE_NORM[norm]))
linear(ax.inverse_dft, a=lambda g, axis, norm: ax.dft(g, axis=axis, norm=OPPOSITE_NORM[norm]))
linear(
    ax.real_dft,
    a=lambda g, shape, axis, norm: ax.fft.ifft(g, shape[axis], axis, OPPOSITE_NORM[norm]),
)


def _pull_inverse_real_dft(g: Any, n: int, axis: int, norm: str) -> Any:
    # Each frequency stands for its negative too, except zero and the highest of an even length.
    frequencies = counting(n // 2 + 1, g.device).reshape(-1, *[1] * (g.ndim - 1 - axis))
    weights = numpy.where(2 * frequencies % n == 0, 1, 2).astype(g.dtype)
    return ax.real_dft(g, axis=axis, norm=OPPOSITE_NORM[norm]) * weights


linear(ax.inverse_real_dft, a=_pull_inverse_real_dft)
