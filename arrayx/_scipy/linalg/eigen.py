"""Eigenvalues and eigenvectors."""

from __future__ import annotations

import functools
from typing import Any

import numpy
import scipy.linalg

import arrayx as ax
from arrayx_grad.scipy_rules.constants import plain
from arrayx_grad.scipy_rules.eigenpairs import (
    banded_eigenpairs,
    banded_eigenvalues,
    pencil_eigenpairs,
)
from arrayx_grad.scipy_rules.linear_systems import on_host
from arrayx_signatures.table.helpers import adjoint

from ..twins import NoRule, twin
from .operands import batched, in_basis, mirrored, mirrored_bands, promoted

_SUBSETS = "`subset_by_value` takes no batch."


@twin("linalg.eigh", limits=_SUBSETS)
def eigh(
    a: Any,
    b: Any = None,
    lower: bool = True,
    eigvals_only: bool = False,
    type: int = 1,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> Any:
    if type not in (1, 2, 3):
        raise ValueError(f"eigh: type must be 1, 2 or 3, not {type!r}")
    a, b = promoted(a, b)
    reduced, substitute = mirrored(a, lower), ax.linalg.solve_triangular
    if b is not None:
        factor = ax.linalg.cholesky(mirrored(b, lower))
        if type == 1:
            half = substitute(factor, reduced, lower=True)
            reduced = substitute(factor, adjoint(half), lower=True)
        else:
            reduced = adjoint(factor) @ reduced @ factor
    values, vectors = ax.linalg.eigh(reduced)
    if eigvals_only and subset_by_value is None:
        first, last = (0, a.shape[-1] - 1) if subset_by_index is None else subset_by_index
        if not 0 <= first <= last < a.shape[-1]:
            raise ValueError(f"eigh: subset_by_index={subset_by_index} is out of range")
        return values[..., first : last + 1]
    options = {"subset_by_index": subset_by_index, "subset_by_value": subset_by_value}
    options = plain(options) | {"lower": lower, "type": type, "driver": driver}
    chosen, scipys = on_host(functools.partial(scipy.linalg.eigh, **options), a, b)
    first = 0 if subset_by_index is None else int(subset_by_index[0])
    if subset_by_value is not None:
        first = _place_of(plain(chosen), plain(values))
    values = values[..., first : first + chosen.shape[-1]]
    if eigvals_only:
        return values
    if b is None:
        vectors = in_basis(vectors, scipys, first)
    elif type == 3:
        scipys = substitute(ax.stop_gradient(factor), scipys, lower=True)
        vectors = factor @ in_basis(vectors, scipys, first)
    else:
        scipys = adjoint(ax.stop_gradient(factor)) @ scipys
        vectors = substitute(factor, in_basis(vectors, scipys, first), "C", lower=True)
    return values, vectors


def _place_of(chosen: Any, values: Any) -> int:
    """Where a run of values starts. A comparison with the bounds could round the other way."""
    if values.ndim > 1:
        raise NoRule("subset_by_value for a batch")
    runs = numpy.lib.stride_tricks.sliding_window_view(values, len(chosen))
    return int(abs(runs - chosen).sum(-1).argmin())


twin("linalg.eigvalsh", limits=_SUBSETS)(functools.partial(eigh, eigvals_only=True))

_SIMPLE = "The vector of a repeated eigenvalue raises an error; ask for the values alone."
_PENCILS = (
    "`homogeneous_eigvals` is refused. If `b` is singular, only first derivatives of the finite"
    " eigenvalues are given, and the rest are NaN."
)


@twin("linalg.eig", limits=_PENCILS)
def eig(a: Any, b: Any = None, left: bool = False, right: bool = True) -> Any:
    if b is not None or left:
        values, lefts, rights = batched(2, 2)(lambda a, b: pencil_eigenpairs(a, b))(*promoted(a, b))
    else:
        (values, rights), lefts = ax.linalg.eig(a), None
        if right and ax.isrealobj(a) and not values.imag.any():
            rights = rights.real
    values = values.astype(numpy.result_type(values.dtype, numpy.complex64))
    return (values, *[lefts] * left, *[rights] * right) if left or right else values


@twin("linalg.eigvals", limits=_PENCILS)
def eigvals(a: Any, b: Any = None) -> Any:
    return eig(a, b, right=False)


@twin("linalg.eig_banded", limits=_SIMPLE)
@batched(2)
def eig_banded(a_band: Any, lower: bool = False, eigvals_only: bool = False, **options: Any) -> Any:
    width, options = len(a_band) - 1, plain(options) | {"overwrite_a_band": False}

    def solve(bands: Any) -> Any:
        half = bands[width:] if lower else bands[: width + 1]
        return scipy.linalg.eig_banded(half, lower, **options)

    rule = banded_eigenvalues if eigvals_only else banded_eigenpairs
    return rule("eig_banded", solve, mirrored_bands(promoted(a_band)[0], lower))


@twin("linalg.eigh_tridiagonal", limits=_SIMPLE)
@batched(1, 1)
def eigh_tridiagonal(d: Any, e: Any, eigvals_only: bool = False, **options: Any) -> Any:
    (d, e), options = promoted(d, e), plain(options)
    if ax.iscomplexobj(d):
        raise TypeError("eigh_tridiagonal: d and e must be real")
    if len(d) != len(e) + 1:
        raise ValueError("eigh_tridiagonal: d must have one more element than e")
    if eigvals_only and options.get("lapack_driver") == "sterf":  # the slopes need vectors
        del options["lapack_driver"]

    def solve(bands: Any) -> Any:
        return scipy.linalg.eigh_tridiagonal(bands[1], bands[2, :-1], **options)

    rule = banded_eigenvalues if eigvals_only else banded_eigenpairs
    return rule("eigh_tridiagonal", solve, ax.stack([ax.pad(e, (1, 0)), d, ax.pad(e, (0, 1))]))


twin("linalg.eigvals_banded")(functools.partial(eig_banded, eigvals_only=True))
twin("linalg.eigvalsh_tridiagonal")(functools.partial(eigh_tridiagonal, eigvals_only=True))
