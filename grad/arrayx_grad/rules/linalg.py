"""Derivatives of matrix functions and factorisations."""

from __future__ import annotations

from typing import Any

import numpy

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.primitives import scale, unscale

from .declare import forward_only, rule


def _h(a: Any) -> Any:
    return a.mT.conj()


def _diagonal(a: Any) -> Any:
    return a.diagonal(0, -2, -1)


def _eye(a: Any) -> Any:
    return ax.eye(a.shape[-1], dtype=bool, device=a.device)


def _rounding(values: Any) -> Any:
    """How far rounding may have moved each of a matrix's eigenvalues or singular values."""
    largest = abs(ax.snapshot(values)).max(-1, keepdims=True, initial=0)
    return 16 * numpy.finfo(values.dtype).eps * largest


def _gaps(values: Any) -> Any:
    """values[j] - values[i]: one on the diagonal, and zero where only rounding parts them."""
    gaps = values[..., None, :] - values[..., :, None]
    return ax.where(_eye(gaps), 1, ax.where(abs(gaps) <= _rounding(values)[..., None], 0, gaps))


def _over(a: Any, gaps: Any) -> Any:
    """a / gaps, and zero on the diagonal.

    Where values repeat, only their own columns are infinite, and a zero cotangent stays zero.
    """
    return unscale(ax.where(_eye(a), 0, a), gaps)


def _repeats(values: Any) -> Any:
    return (_gaps(ax.snapshot(values)) == 0).any(-1)


def _pull_values(g: Any, left: Any, right: Any, is_unsteady: Any) -> Any:
    """left @ diag(g) @ right^H, for vectors of which some have no derivative.

    Those that the loss does not use are held still, or their NaNs would spread through the
    product. That is wrong if `g` is only passing through zero, which then gives NaN.
    """
    is_held = is_unsteady & (g == 0)
    left, right = (ax.where(is_held[..., None, :], ax.snapshot(x), x) for x in (left, right))
    g = scale(g, ax.where(is_held, numpy.nan, ax.ones_like(g)))
    return (left * g[..., None, :]) @ _h(right)


def _with_complement(tangent: Any, basis: Any) -> Any:
    """Extend the tangent of the leading columns of a unitary matrix to all of them.

    The rest are not unique. They move as little as they can while staying orthogonal.
    """
    count = tangent.shape[-1]
    if count == basis.shape[-1]:
        return tangent
    return ax.concatenate([tangent, -basis[..., :count] @ (_h(tangent) @ basis[..., count:])], -1)


# Solves and determinants

rule(
    ax.matrix_solve,
    push={
        "a": lambda t, a, out: -ax.matrix_solve(a, t @ out),
        "b": lambda t, a: ax.matrix_solve(a, t),
    },
    pull={
        "a": lambda g, a, out: -ax.matrix_solve(_h(a), g) @ _h(out),
        "b": lambda g, a: ax.matrix_solve(_h(a), g),
    },
)


def _triangle(a: Any, lower: bool) -> Any:
    return ax.tril(a) if lower else ax.triu(a)


def _back_substitute(g: Any, a: Any, lower: bool) -> Any:
    return ax.triangular_solve(_h(a), g, lower=not lower)


rule(
    ax.triangular_solve,
    push={
        "a": lambda t, a, out, lower: (
            -ax.triangular_solve(a, _triangle(t, lower) @ out, lower=lower)
        ),
        "b": lambda t, a, lower: ax.triangular_solve(a, t, lower=lower),
    },
    pull={
        "a": lambda g, a, out, lower: -_triangle(_back_substitute(g, a, lower) @ _h(out), lower),
        "b": _back_substitute,
    },
)
rule(
    ax.matrix_inverse,
    push={"a": lambda t, out: -out @ t @ out},
    pull={"a": lambda g, out: -_h(out) @ g @ _h(out)},
)
rule(
    ax.determinant,
    push={"a": lambda t, a: (ax.adjugate(a).mT * t).sum((-2, -1))},
    pull={"a": lambda g, a: ax.asarray(g)[..., None, None] * _h(ax.adjugate(a))},
)


@forward_only(ax.log_determinant)
def _log_determinant(t: Any, a: Any, out: Any) -> Any:
    try:
        inverse = ax.matrix_inverse(a)
    except numpy.linalg.LinAlgError:
        is_singular = ax.asarray(out[0] == 0)[..., None, None]
        inverse = ax.matrix_inverse(ax.where(is_singular, _eye(a), a))
        inverse = ax.where(is_singular, numpy.nan, inverse)
    slope = scale(inverse.mT, t).sum((-2, -1))
    return (1j * slope.imag * out[0] if a.dtype.kind == "c" else None), slope.real


@forward_only(ax.adjugate)
def _adjugate(t: Any, a: Any, out: Any) -> Any:
    # The inverse is smooth where singular values repeat, but loses digits if some are small.
    values = ax.linalg.svdvals(ax.snapshot(a))
    least = numpy.finfo(a.dtype).eps ** 0.25 * values[..., :1]
    is_regular = (values > least).all(-1, keepdims=True)[..., None]
    harmless = ax.diag(ax.arange(1, a.shape[-1] + 1, dtype=a.dtype, device=a.device))
    change = t @ ax.matrix_inverse(ax.where(is_regular, a, harmless))
    regular = out * _diagonal(change).sum(-1, keepdims=True)[..., None] - out @ change
    # Repeated singular vectors have no derivative, even in directions where they stand still.
    repeats = _repeats(values).any(-1, keepdims=True)[..., None]
    a = a + scale(a - ax.snapshot(a), ax.where(repeats, numpy.nan, 0).astype(a.dtype))
    return ax.where(is_regular, regular, _adjugate_slope(t, ax.where(is_regular, harmless, a)))


def _adjugate_slope(t: Any, a: Any) -> Any:
    # In the singular bases the matrix is diagonal, and its minors are plain products.
    u, s, vh = ax.svd_factors(a, full=False)
    rotated, eye = _h(u) @ t @ _h(vh), _eye(a)
    left_out = eye[:, None, :] | eye[None, :, :]
    minors = ax.where(eye, 0, ax.where(left_out, 1, s[..., None, None, :]).prod(-1))
    slope = ax.where(eye, minors @ _diagonal(rotated)[..., None], -minors * rotated)
    return ax.asarray(ax.determinant(u) * ax.determinant(vh))[..., None, None] * (
        _h(vh) @ slope @ _h(u)
    )


@forward_only(ax.pseudo_inverse)
def _pseudo_inverse(t: Any, a: Any, cutoff: Any, out: Any) -> Any:
    rows, columns = out @ _h(out) @ _h(t), _h(t) @ _h(out) @ out
    slope = -out @ t @ out + rows - rows @ a @ out + columns - out @ a @ columns
    noise = max(*a.shape[-2:], 16) * numpy.finfo(a.dtype).eps
    if not ax.any(cutoff > noise):
        return slope
    # That took the dropped singular values for zero. If they are not, they pull on the rest.
    u, s, vh = ax.svd_factors(a, full=False)
    is_kept = s > cutoff[..., 0] * s[..., :1]
    if ax.all(is_kept | (s <= noise * s[..., :1])):
        return slope
    down, across = s[..., :, None], s[..., None, :]
    is_mixed = is_kept[..., :, None] != is_kept[..., None, :]
    kept = ax.where(is_mixed, ax.maximum(down, across), 1)
    dropped = ax.where(is_mixed, ax.minimum(down, across), 0)
    inner, ratio = _h(u) @ t @ _h(vh), dropped / kept
    coupling = (inner + _h(inner) * ratio) * ratio / ((kept - dropped) * (kept + dropped))
    return slope + _h(vh) @ coupling @ _h(u)


def _exponential_slope(t: Any, a: Any) -> Any:
    """The exponential of [[a, t], [0, a]] has the derivative in its corner."""
    size = a.shape[-1]
    block = ax.concatenate(
        [ax.concatenate([a, t], -1), ax.concatenate([ax.zeros_like(a), a], -1)], -2
    )
    return ax.matrix_exponential(block)[..., :size, size:]


rule(
    ax.matrix_exponential,
    push={"a": _exponential_slope},
    pull={"a": lambda g, a: _exponential_slope(g, _h(a))},
)

# Factorisations


@forward_only(ax.lower_cholesky)
def _cholesky(t: Any, out: Any) -> Any:
    whitened = _h(ax.matrix_solve(out, _h(ax.matrix_solve(out, t))))
    return out @ ax.where(_eye(t), whitened / 2, ax.tril(whitened))


@forward_only(ax.qr_factors)
def _qr(t: Any, a: Any, out: Any) -> Any:
    rank = min(a.shape[-2:])
    q, r = out[0][..., :rank], out[1][..., :rank, :rank]
    scaled = ax.matrix_solve(r.mT, t[..., :rank].mT).mT
    inner = _h(q) @ scaled
    turn = ax.tril(inner, -1) - _h(ax.tril(inner, -1)) + ax.where(_eye(r), inner - inner.real, 0)
    dq, dr = scaled + q @ (turn - inner), ax.triu((inner - turn) @ r)
    if a.shape[-1] > rank:
        dr = ax.concatenate([dr, _h(dq) @ a[..., rank:] + _h(q) @ t[..., rank:]], -1)
    if out[1].shape[-2] > rank:
        dr = ax.concatenate([dr, ax.zeros_like(out[1][..., rank:, :])], -2)
    return _with_complement(dq, out[0]), dr


def _pull_singular_values(g: Any, out: Any) -> Any:
    if g[0] is not None or g[2] is not None:
        return None
    values = out[1]
    u, v = out[0][..., : values.shape[-1]], _h(out[2][..., : values.shape[-1], :])
    is_unsteady = _repeats(values)
    if u.shape != v.shape or u.dtype.kind == "c":
        is_unsteady = is_unsteady | (values <= _rounding(values))
    return _pull_values(g[1], u, v, is_unsteady)


@forward_only(ax.svd_factors, _pull_singular_values)
def _svd(t: Any, out: Any) -> Any:
    rank = out[1].shape[-1]
    u, v = out[0][..., :rank], _h(out[2][..., :rank, :])
    across, down = out[1][..., None, :], out[1][..., :, None]
    inner = _h(u) @ t @ v
    gaps = _gaps(out[1]) * ax.where(_eye(inner), 1, across + down)
    left = _over(inner * across + down * _h(inner), gaps)
    right = _over(down * inner + _h(inner) * across, gaps)
    if t.dtype.kind == "c":
        left = left + unscale(ax.where(_eye(inner), inner - inner.real, 0), across)
    du, dv = u @ left, v @ right
    if t.shape[-2] > rank:
        du = du + unscale(t @ v - u @ inner, across)
    if t.shape[-1] > rank:
        dv = dv + unscale(_h(t) @ u - v @ _h(inner), across)
    return _with_complement(du, out[0]), _diagonal(inner).real, _h(_with_complement(dv, _h(out[2])))


def _pull_eigenvalues(g: Any, out: Any) -> Any:
    return _pull_values(g[0], out[1], out[1], _repeats(out[0])) if g[1] is None else None


@forward_only(ax.hermitian_eigen, _pull_eigenvalues)
def _eigh(t: Any, out: Any) -> Any:
    values, vectors = out
    inner = _h(vectors) @ t @ vectors
    return _diagonal(inner).real, vectors @ _over(inner, _gaps(values))


@forward_only(ax.eigen)
def _eig(t: Any, out: Any) -> Any:
    values, vectors = out
    inner = ax.matrix_solve(vectors, t @ vectors)
    moved = vectors @ _over(inner, _gaps(values))
    # LAPACK keeps each vector of unit length, with its largest element real.
    stretch = (vectors.conj() * moved).real.sum(-2, keepdims=True)
    largest = abs(vectors).argmax(-2, keepdims=True)
    twist = (ax.take_along_axis(moved, largest, -2) / ax.take_along_axis(vectors, largest, -2)).imag
    return _diagonal(inner), moved - vectors * (stretch + 1j * twist)
