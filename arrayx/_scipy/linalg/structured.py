"""Banded, Toeplitz and circulant matrices, none of which is made dense."""

from __future__ import annotations

import functools
from typing import Any

import numpy
import scipy.linalg

import arrayx as ax
from arrayx_grad.scipy_rules.linear_systems import (
    Banded,
    Toeplitz,
    adjoint_bands,
    columns,
    convolved,
    solution,
)
from arrayx_signatures.table.helpers import adjoint

from ..twins import twin
from .operands import batched, doubled, mirrored_bands, promoted


@twin("linalg.solve_banded")
def solve_banded(l_and_u: Any, ab: Any, b: Any) -> Any:
    below, above = map(int, l_and_u)
    kind = Banded(below, above, functools.partial(scipy.linalg.solve_banded, check_finite=False))
    return batched(2, 2)(lambda ab, b: solution(kind, *promoted(b, ab)))(ab, b)


def _solve_definite(widths: tuple[int, int], bands: Any, b: Any) -> Any:
    return scipy.linalg.solveh_banded(bands[: widths[1] + 1], b, check_finite=False)


@twin("linalg.solveh_banded")
@batched(2, 2)
def solveh_banded(ab: Any, b: Any, lower: bool = False) -> Any:
    kind = Banded(len(ab) - 1, len(ab) - 1, _solve_definite)
    return solution(kind, *promoted(b, mirrored_bands(ab, lower)))


def _substitute(widths: tuple[int, int], bands: Any, b: Any) -> Any:
    routine = scipy.linalg.get_lapack_funcs("tbtrs", (bands, b))
    x, zero_pivot = routine(bands, columns(b), uplo="L" if widths[0] else "U")
    if zero_pivot:
        raise numpy.linalg.LinAlgError("scipy.linalg.cho_solve_banded: the factor is singular")
    return x.reshape(b.shape)


@twin("linalg.cho_solve_banded")
def cho_solve_banded(cb_and_lower: Any, b: Any) -> Any:
    factor, lower = cb_and_lower
    return _cho_solve_banded(*promoted(factor, b), lower)


@batched(2, 2)
def _cho_solve_banded(factor: Any, b: Any, lower: bool) -> Any:
    if factor.shape[1] != len(b):
        raise ValueError(f"cho_solve_banded: shapes {factor.shape} and {b.shape} are incompatible")
    width = len(factor) - 1
    other = adjoint_bands(factor, 0 if lower else width)
    half = solution(Banded(width, 0, _substitute), b, factor if lower else other)
    return solution(Banded(0, width, _substitute), half, other if lower else factor)


@twin("linalg.cholesky_banded")
@batched(2)
def cholesky_banded(ab: Any, lower: bool = False) -> Any:
    (ab,), width, size = promoted(ab), len(ab) - 1, ab.shape[1]
    bands = _factor_in_blocks(ab if lower else adjoint_bands(ab, width))
    is_used = numpy.add.outer(numpy.arange(width + 1), numpy.arange(size)) < size
    if lower:
        return ax.where(is_used, bands, ab)
    return ax.where(is_used[::-1, ::-1], adjoint_bands(bands, 0), ab)


def _factor_in_blocks(bands: Any) -> Any:
    """The lower bands of the factor, from dense blocks on the diagonal, which have derivatives.

    Each block overlaps the next by the width, and takes from that corner what it accounts for.
    """
    width, size = len(bands) - 1, bands.shape[1]
    step = min(max(width, 32), size)
    starts = numpy.arange(0, size, step)[:, None, None]
    rows, across = numpy.indices((step + width, step + width))
    is_stored = (across <= rows) & (rows <= across + width) & (starts + rows < size)
    entries = bands[(rows - across).clip(0, width), (starts + across).clip(max=size - 1)]
    factors, taken = [], 0
    for block in ax.where(is_stored, entries, rows == across):  # the identity pads the last
        block = block.copy()
        block[:width, :width] -= taken
        factors.append(ax.linalg.cholesky(block))
        overlap = factors[-1][step:, :step]
        taken = overlap @ adjoint(overlap)
    blocks, places = divmod(numpy.arange(size), step)
    return ax.stack(factors)[blocks, places + numpy.arange(width + 1)[:, None], places]


def _column_and_row(c_or_cr: Any) -> Any:
    return c_or_cr if isinstance(c_or_cr, tuple) else (c_or_cr, ax.conj(c_or_cr))


@twin("linalg.solve_toeplitz")
def solve_toeplitz(c_or_cr: Any, b: Any) -> Any:
    @batched(1, 1, 2)
    def solve(c: Any, r: Any, b: Any) -> Any:
        if not len(c) == len(r) == len(b):
            raise ValueError("solve_toeplitz: c, r and b must have one length")
        return solution(Toeplitz(), *doubled(b, ax.concatenate([r[:0:-1], c])))

    return solve(*_column_and_row(c_or_cr), b)


@twin("linalg.matmul_toeplitz")
def matmul_toeplitz(c_or_cr: Any, x: Any) -> Any:
    @batched(1, 1, 2)
    def multiply(c: Any, r: Any, x: Any) -> Any:
        if len(r) != len(x):
            raise ValueError("matmul_toeplitz: r and x must have one length")
        x, diagonals = doubled(x, ax.concatenate([r[:0:-1], c]))
        product = convolved(diagonals[:, None], columns(x))[len(r) - 1 : len(diagonals)]
        return product.reshape(len(c), *x.shape[1:])

    return multiply(*_column_and_row(c_or_cr), x)


@twin(
    "linalg.solve_circulant", limits="With `singular='lstsq'`, the rank is taken to stay the same."
)
def solve_circulant(
    c: Any, b: Any, singular: str, tol: Any, caxis: int, baxis: int, outaxis: int
) -> Any:
    c, b = ax.moveaxis(ax.atleast_1d(c), caxis, -1), ax.moveaxis(ax.atleast_1d(b), baxis, -1)
    if c.shape[-1] != b.shape[-1]:
        raise ValueError("solve_circulant: c and b must have one length")
    spectrum = ax.fft.fft(c)
    sizes = abs(ax.stop_gradient(spectrum))
    if tol is None:
        tol = sizes.max(-1, keepdims=True) * c.shape[-1] * numpy.finfo(float).eps
    is_zero = sizes <= tol
    if singular == "raise" and is_zero.any():
        raise numpy.linalg.LinAlgError("solve_circulant: the matrix is nearly singular")
    x = ax.fft.ifft(ax.where(is_zero, 0, ax.fft.fft(b) / ax.where(is_zero, 1, spectrum)))
    return ax.moveaxis(x.real if ax.isrealobj(c) and ax.isrealobj(b) else x, -1, outaxis)
