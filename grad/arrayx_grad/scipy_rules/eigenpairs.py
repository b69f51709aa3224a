"""Eigenvalues and eigenvectors of pencils, and of Hermitian matrices that are stored as bands."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy
import scipy.linalg

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.helpers import adjoint
from arrayx_signatures.table.primitives import scale, unscale

from ..custom import custom_jvp
from .linear_systems import Banded, on_host, shifts, solution


@custom_jvp
def pencil_eigenpairs(a: Any, b: Any) -> Any:
    """The values, left vectors and right vectors. `b` may be None."""
    return on_host(functools.partial(scipy.linalg.eig, left=True, check_finite=False), a, b)


@pencil_eigenpairs.defjvp
def _(primals: Any, tangents: Any) -> tuple[Any, Any]:
    values, left, right = out = pencil_eigenpairs(*primals)
    (a, b), (da, db) = primals, tangents
    b, db = (ax.eye(len(a), dtype=a.dtype, device=a.device), 0 * a) if b is None else (b, db)
    d_values, d_right = _push_pencil(values, left, right, a, b, da, db)
    d_left = _push_pencil(values.conj(), right, left, *map(adjoint, (a, b, da, db)))[1]
    return out, (d_values, d_left, d_right)


def _push_pencil(values: Any, left: Any, right: Any, a: Any, b: Any, da: Any, db: Any) -> Any:
    eye, eps = numpy.eye(len(a), dtype=bool), numpy.finfo(a.dtype).eps
    typical = abs(ax.snapshot(a)).max() / abs(ax.snapshot(b)).max()
    is_finite = abs(values) * eps <= typical
    values = ax.where(is_finite, values, 0)
    gaps = values - values[:, None]
    repeats = (abs(gaps) <= eps**0.75 * abs(values) + 16 * eps * typical) & is_finite
    # Left and right vectors are orthogonal through `b`, unless they share a value.
    gram = ax.where(repeats & is_finite[:, None], adjoint(left) @ b @ right, eye)
    inner = ax.linalg.solve(gram, adjoint(left) @ (da @ right - db @ right * values))
    moved = right @ unscale(ax.where(eye, 0, inner), ax.where(repeats, eye, gaps))
    # Each vector keeps its length, and the phase of its largest element.
    largest = abs(right).argmax(0)[None]
    twist = ax.take_along_axis(moved, largest, 0) / ax.take_along_axis(right, largest, 0)
    moved = moved - right * ((right.conj() * moved).real.sum(0) + 1j * twist.imag)
    # The vectors of a singular `b` need not span the space in which they move.
    is_regular = ax.linalg.matrix_rank(ax.snapshot(b)) == len(b)
    moved = scale(moved, ax.where(is_regular, 1, numpy.nan))
    d_values = scale(inner.diagonal(), ax.where(is_finite, 1, numpy.nan))
    return d_values, moved.real if ax.isrealobj(right) else moved


with_solver = functools.partial(custom_jvp, nondiff_argnums=(0, 1))
"""For a function of a name for errors, SciPy's function from bands to eigenpairs, and all bands."""


@with_solver
def banded_eigenpairs(name: str, solve: Callable[..., Any], bands: Any) -> Any:
    return on_host(solve, bands)


@with_solver
def banded_eigenvalues(name: str, solve: Callable[..., Any], bands: Any) -> Any:
    return on_host(solve, bands)[0]


def _push_values(t: Any, vectors: Any) -> tuple[Any, Any]:
    """The tangent of the values, and the product of the matrix's tangent with the vectors."""
    rows = shifts(vectors, len(t) // 2, len(t) // 2)
    product = sum(band[:, None] * row for band, row in zip(t.conj(), rows, strict=True))
    return (vectors.conj() * product).real.sum(0), product


@banded_eigenvalues.defjvp
def _(name: str, solve: Callable[..., Any], primals: Any, tangents: Any) -> tuple[Any, Any]:
    values, vectors = banded_eigenpairs(name, solve, *primals)
    return values, _push_values(tangents[0], vectors)[0]


@banded_eigenpairs.defjvp
def _(name: str, solve: Callable[..., Any], primals: Any, tangents: Any) -> tuple[Any, Any]:
    (bands,), width = primals, len(primals[0]) // 2
    values, vectors = banded_eigenpairs(name, solve, bands)
    d_values, product = _push_values(tangents[0], vectors)
    # Nelson's method: A - value is singular, but not once the largest element is held still.
    kind = Banded(width, width, functools.partial(_solve_unless_repeated, name))
    places, offsets = numpy.arange(len(vectors)), numpy.arange(-width, width + 1)[:, None]
    eye, size = (offsets == 0).astype(values.dtype), abs(ax.snapshot(bands)).max()
    moved = []
    for value, vector, force in zip(
        values, vectors.T, (vectors * d_values - product).T, strict=True
    ):
        held = abs(vector).argmax()
        is_held = (places == held) | (places + offsets == held)
        shifted = ax.where(is_held, size * eye, bands - value * eye)
        x = solution(kind, ax.where(places == held, 0, force), shifted)
        moved.append(x - vector * ax.vdot(vector, x))
    return (values, vectors), (d_values, ax.stack(moved, 1) if moved else None)


def _solve_unless_repeated(name: str, widths: tuple[int, int], bands: Any, b: Any) -> Any:
    if not b.any():  # as for a vector that the loss does not use
        return numpy.zeros_like(b)
    try:
        x = scipy.linalg.solve_banded(widths, bands, b)
        if 100 * numpy.finfo(x.dtype).eps * abs(bands).max() * abs(x).max() < abs(b).max():
            return x
    except numpy.linalg.LinAlgError:
        pass
    raise numpy.linalg.LinAlgError(
        f"scipy.linalg.{name}: the eigenvector of a repeated eigenvalue has no derivative"
    )
