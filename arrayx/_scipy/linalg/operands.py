"""Preparing the arguments of `scipy.linalg`'s functions."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy

import arrayx as ax
from arrayx_grad.scipy_rules.constants import device_of
from arrayx_grad.scipy_rules.linear_systems import adjoint_bands
from arrayx_signatures.core._native import is_arrayx
from arrayx_signatures.table.helpers import adjoint


def as_arrays(*values: Any) -> list[Any]:
    """Numbers and NumPy's arrays join the others on their device. None stays None."""
    device = device_of([value for value in values if is_arrayx(value)])
    return [x if x is None or is_arrayx(x) else ax.asarray(x, device=device) for x in values]


def promoted(*values: Any) -> list[Any]:
    """Arrays of the one dtype in which LAPACK would work on them."""
    arrays = as_arrays(*values)
    dtype = numpy.result_type(numpy.float32, *(x.dtype for x in arrays if x is not None))
    return [x if x is None or x.dtype == dtype else x.astype(dtype) for x in arrays]


def doubled(*values: Any) -> list[Any]:
    """For the functions that SciPy computes in double precision, whatever it is given."""
    return promoted(*values, 0.0)[:-1]


def batched(*ranks: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Loop, as SciPy does, over the axes that the first arguments have beyond these ranks."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        names = list(inspect.signature(function).parameters)

        @functools.wraps(function)
        def loop(*args: Any, **options: Any) -> Any:
            options.update(zip(names, args, strict=False))
            given = zip(
                names, as_arrays(*map(options.get, names[: len(ranks)])), ranks, strict=False
            )
            arrays = {name: (x, rank) for name, x, rank in given if x is not None}
            batch = numpy.broadcast_shapes(*(x.shape[:-rank] for x, rank in arrays.values()))
            if not batch:
                return function(**options | {name: x for name, (x, _) in arrays.items()})
            if 0 in batch:
                raise ValueError(f"{function.__name__} does not take an empty batch")
            full = {
                k: ax.broadcast_to(x, batch + x.shape[-rank:]) for k, (x, rank) in arrays.items()
            }
            results = [
                function(**options | {name: x[index] for name, x in full.items()})
                for index in numpy.ndindex(batch)
            ]
            return ax.tree.map(lambda *xs: ax.stack(xs).reshape(batch + ax.shape(xs[0])), *results)

        return loop

    return decorate


def square(a: Any) -> Any:
    a = ax.atleast_2d(a)
    if a.shape[-1] != a.shape[-2]:
        raise numpy.linalg.LinAlgError(f"expected a square matrix, but its shape is {a.shape}")
    return a


def mirrored(a: Any, lower: bool, conjugates: bool = True) -> Any:
    """The matrix that one triangle stands for."""
    a = square(a)
    half = ax.tril(a, -1) if lower else ax.triu(a, 1)
    diagonal = ax.tril(ax.triu(a.real if conjugates else a))
    return half + diagonal + (half.conj() if conjugates else half).mT


def mirrored_bands(half: Any, lower: bool) -> Any:
    """All the bands of the Hermitian matrix that those of one triangle stand for."""
    width = len(half) - 1
    below = adjoint_bands(adjoint_bands(half, 0) if lower else half, width)
    return ax.concatenate([adjoint_bands(below, 0)[:-1], below[:1].real, below[1:]])


def in_basis(vectors: Any, scipys: Any, first: int = 0) -> Any:
    """Orthonormal columns, turned to be SciPy's, which begin with column `first`.

    Its driver may choose other signs than NumPy's, or another basis for a repeated value.
    """
    turn = adjoint(ax.stop_gradient(vectors)) @ scipys
    turn = ax.where(abs(turn) < numpy.finfo(turn.dtype).eps ** 0.75, 0, turn)
    signs = turn.diagonal(-first, -2, -1)[..., None, :]
    # A product would spread the NaN tangents of repeated values' vectors to the others.
    is_alone = ((turn != 0).sum(-2, keepdims=True) == 1) & (signs != 0)
    return ax.where(is_alone, vectors[..., first : first + turn.shape[-1]] * signs, vectors @ turn)
